package stream

// A queue is first in, first out, and grows as needed. The zero value is empty.
type queue[T any] struct {
	slots      []T // a power of two long
	head, size int
}

func (q *queue[T]) len() int { return q.size }

// at returns the slot of the i-th oldest item.
func (q *queue[T]) at(i int) *T { return &q.slots[(q.head+i)&(len(q.slots)-1)] }

func (q *queue[T]) push(item T) {
	if q.size == len(q.slots) {
		q.grow()
	}
	*q.at(q.size) = item
	q.size++
}

func (q *queue[T]) pop() (item T) {
	slot := q.at(0)
	item, *slot = *slot, item
	q.head++
	q.size--
	return item
}

func (q *queue[T]) grow() {
	slots := make([]T, max(2*len(q.slots), 8))
	for i := range q.size {
		slots[i] = *q.at(i)
	}
	q.slots, q.head = slots, 0
}

func (q *queue[T]) clear() {
	for q.size > 0 {
		q.pop()
	}
}
