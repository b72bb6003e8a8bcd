package stream

import (
	"errors"

	"github.com/millrace/millrace/codec"
)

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

// A savedQueue is a queue of which a frame has only the changes: how many items
// stay from the frame before, and the new ones.
type savedQueue[T any] struct {
	queue[T]
	staying int
}

func (q *savedQueue[T]) pop() T {
	q.staying = max(q.staying-1, 0)
	return q.queue.pop()
}

func (q *savedQueue[T]) save(e *codec.Encoder, full bool, write func(T)) {
	if full {
		q.staying = 0
	}
	e.WriteUvarint(uint64(q.staying))
	e.WriteLen(q.len() - q.staying)
	for ; q.staying < q.len(); q.staying++ {
		write(*q.at(q.staying))
	}
}

func (q *savedQueue[T]) restore(d *codec.Decoder, read func() T) {
	staying := d.ReadUvarint()
	if staying > uint64(q.len()) {
		d.Fail(errors.New("a part of it is missing"))
		return
	}
	for q.len() > int(staying) {
		q.pop()
	}
	for range d.ReadLen(1) {
		q.push(read())
	}
	q.staying = q.len()
}
