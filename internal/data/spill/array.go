package spill

import "unsafe"

// leastMapped is the size from which an array lies outside the heap.
const leastMapped = 64 << 10

// An Array is a slice for large state. Where it can, it lies outside the heap, so that it grows without a
// copy, and the collector neither waits for twice its size nor keeps its old ones. T must hold no pointer.
// A slice of its items must not be used after the next Grow or Free. The zero value is empty.
type Array[T any] struct {
	Items  []T
	mapped []byte
}

// Grow makes room for n more items. Those that have never been in use are zero.
func (a *Array[T]) Grow(n int) {
	if cap(a.Items)-len(a.Items) < n {
		a.reserve(len(a.Items) + n)
	}
}

func (a *Array[T]) reserve(items int) {
	var item T
	itemSize := int(unsafe.Sizeof(item))
	items = max(items, cap(a.Items)+cap(a.Items)/4+32)
	if items*itemSize >= leastMapped {
		if mapped := remap(a.mapped, items*itemSize); mapped != nil {
			moved := unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(mapped))), len(mapped)/itemSize)
			if a.mapped == nil {
				copy(moved, a.Items)
			}
			a.Items, a.mapped = moved[:len(a.Items)], mapped
			return
		}
	}
	moved := append(make([]T, 0, items), a.Items...)
	a.Free()
	a.Items = moved
}

// Size returns the bytes of its items.
func (a *Array[T]) Size() int {
	var item T
	return len(a.Items) * int(unsafe.Sizeof(item))
}

// Free empties the array and gives its memory back.
func (a *Array[T]) Free() {
	if a.mapped != nil {
		unmap(a.mapped)
	}
	*a = Array[T]{}
}
