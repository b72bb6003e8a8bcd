package spill

import "strings"

// A merger is a heap of cursors.
type merger struct {
	heap    []*head
	started bool
	err     error
}

// A head is a cursor and the record that it is at.
type head struct {
	// prefix is the start of key, which settles most comparisons.
	prefix     [2]uint64
	key, value string
	cursor     Cursor
	number     int
}

// Merge gives the records of sorted cursors in order. Of equal keys, that of the earlier cursor comes first.
func Merge(all []Cursor) Cursor {
	if len(all) == 1 {
		return all[0]
	}
	m := new(merger)
	for number, cursor := range all {
		h := &head{cursor: cursor, number: number}
		if m.advance(h) {
			m.heap = append(m.heap, h)
		}
	}
	for i := len(m.heap)/2 - 1; i >= 0; i-- {
		m.sink(i)
	}
	return m
}

func (m *merger) Err() error { return m.err }

func (m *merger) Next() (key, value string, ok bool) {
	if m.started && len(m.heap) > 0 {
		if !m.advance(m.heap[0]) {
			last := len(m.heap) - 1
			m.heap[0], m.heap = m.heap[last], m.heap[:last]
		}
		m.sink(0)
	}
	m.started = true
	if len(m.heap) == 0 || m.err != nil {
		return "", "", false
	}
	return m.heap[0].key, m.heap[0].value, true
}

func (m *merger) advance(h *head) (ok bool) {
	h.key, h.value, ok = h.cursor.Next()
	h.prefix = [2]uint64{prefixAt(h.key, 0), prefixAt(h.key, 8)}
	if !ok && m.err == nil {
		m.err = h.cursor.Err()
	}
	return ok
}

func (m *merger) sink(i int) {
	heap := m.heap
	for child := 2*i + 1; child < len(heap); child = 2*i + 1 {
		if child+1 < len(heap) && heap[child+1].before(heap[child]) {
			child++
		}
		if heap[i].before(heap[child]) {
			return
		}
		heap[i], heap[child], i = heap[child], heap[i], child
	}
}

func (h *head) before(other *head) bool {
	switch {
	case h.prefix[0] != other.prefix[0]:
		return h.prefix[0] < other.prefix[0]
	case h.prefix[1] != other.prefix[1]:
		return h.prefix[1] < other.prefix[1]
	}
	order := strings.Compare(h.key, other.key)
	return order < 0 || order == 0 && h.number < other.number
}
