package hot

// taskQueue is a circular queue that grows, so that a pool's limits cost no
// memory until they are reached.
type taskQueue struct {
	tasks     []func() // a power of two long
	head, len int
}

func (q *taskQueue) push(task func()) {
	if q.len == len(q.tasks) {
		q.grow()
	}
	q.tasks[(q.head+q.len)&(len(q.tasks)-1)] = task
	q.len++
}

func (q *taskQueue) grow() {
	grown := make([]func(), max(2*q.len, 16))
	n := copy(grown, q.tasks[q.head:])
	copy(grown[n:], q.tasks[:q.head])
	q.tasks, q.head = grown, 0
}

func (q *taskQueue) pop() (task func()) {
	task, q.tasks[q.head] = q.tasks[q.head], nil
	q.head = (q.head + 1) & (len(q.tasks) - 1)
	q.len--
	return task
}

// waiter is a blocked call of Submit.
type waiter struct {
	task       func()
	answer     chan error // holds one
	prev, next *waiter
}

// waitList holds waiters in order of arrival, and keeps used ones for later.
type waitList struct {
	first, last, spare *waiter
	len                int
}

func (l *waitList) add(task func()) *waiter {
	w := l.spare
	if w == nil {
		w = &waiter{answer: make(chan error, 1)}
	}
	l.spare = w.next
	w.task, w.prev, w.next = task, l.last, nil
	if l.last == nil {
		l.first = w
	} else {
		l.last.next = w
	}
	l.last = w
	l.len++
	return w
}

// answer removes w and ends its wait.
func (l *waitList) answer(w *waiter, err error) {
	if w.prev == nil {
		l.first = w.next
	} else {
		w.prev.next = w.next
	}
	if w.next == nil {
		l.last = w.prev
	} else {
		w.next.prev = w.prev
	}
	l.len--
	w.answer <- err
}

func (l *waitList) recycle(w *waiter) {
	w.task, w.prev, w.next = nil, nil, l.spare
	l.spare = w
}
