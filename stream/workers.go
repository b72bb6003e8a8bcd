package stream

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/hot"
)

const (
	// runTime is how long a worker should be busy with one claim: several times
	// what it takes to wake the goroutine that brings the next.
	runTime = 400 * time.Microsecond
	maxRun  = 1024
	// runsAhead is how many runs for each worker may be on their way.
	runsAhead = 4
	maxAhead  = 8192
)

// A crew runs a stage on workers. They take turns to claim a run of items from
// the input, and leave a ticket for each. Each puts its results in a ring of
// its own, and the stage's lane collects them in the order of the tickets.
type crew[A, B any] struct {
	stage   *stage
	input   *pipe[A]
	workers []*worker[A, B]
	longest int           // the most items in a run
	turn    chan struct{} // full while a worker claims; not a mutex, as it may sleep for long
	tickets *hot.Ring[ticket]
	over    bool // the end has been ticketed; guarded by turn

	_       cacheLinePad
	runSize atomic.Int64
	_       cacheLinePad
	retired atomic.Int64 // items whose results have been collected
	_       cacheLinePad

	// The collector's.
	open    []ticket // runs whose results are due
	next    flow     // the barrier or end that follows them, if not flowing
	reject  func(A, error) bool
	hasWork func() bool
}

// A ticket stands for a run of items, or for a barrier or the end if kind is not flowing.
type ticket struct {
	worker int32
	size   int16
	kind   flow
}

type worker[A, B any] struct {
	lane    *lane
	results *hot.Ring[outcome[A, B]]
	// popped has the outcomes that the collector has taken from results and not yet used.
	popped, buf []outcome[A, B]
}

// An outcome is a result, unless it has a note.
type outcome[A, B any] struct {
	result B
	note   *note[A]
}

// A note is a failed item, or with no error the end of a run.
type note[A any] struct {
	item A
	err  error
}

func startCrew[A, B any](s *stage, work body[A, B], emit func(B) bool, reject func(A, error) bool) {
	longest := min(max(maxAhead/runsAhead/s.workers, 1), maxRun)
	ahead := runsAhead * s.workers * longest
	c := &crew[A, B]{
		stage: s, input: pipeInput[A](s, 0, ahead), longest: longest, reject: reject,
		turn: make(chan struct{}, 1), tickets: hot.NewRing[ticket](ahead + 2),
	}
	c.runSize.Store(1)
	c.hasWork = c.collectable
	c.input.consumer = s.newHelper() // whichever worker has the turn sleeps on this
	accept(s, c.admit(c.input.pusher()))
	if s.isSink() {
		s.handled = c.retired.Load
	}
	for i := range s.workers {
		w := &worker[A, B]{lane: s.newHelper(), results: hot.NewRing[outcome[A, B]](max(runsAhead*(longest+1), 16))}
		w.lane.main = func() { c.serve(i, work) }
		c.workers = append(c.workers, w)
	}
	pump(s, c, max(longest, 16), emit)
}

// admit bounds the items on their way by what keeps the workers busy, which is
// few if they are costly, and so probably large.
func (c *crew[A, B]) admit(push func(A) bool) func(A) bool {
	p, credit := c.input, int64(0)
	room := func() int64 {
		return c.retired.Load() + runsAhead*int64(len(c.workers))*c.runSize.Load() - p.meter.total()
	}
	hasRoom := func() bool { return room() > 0 }
	return func(item A) bool {
		for credit <= 0 {
			if p.stopped.Load() || p.producer.halted() {
				return false
			}
			if credit = room(); credit <= 0 {
				p.producer.park(forRetired, hasRoom)
			}
		}
		credit--
		return push(item)
	}
}

// serve is the life of a worker.
func (c *crew[A, B]) serve(index int, work body[A, B]) {
	s, w := c.stage, c.workers[index]
	l, collector, mine := w.lane, s.lane, uint32(forWorker+index)
	hasRoom := func() bool { return w.results.Len() < w.results.Cap() }
	put := func(o outcome[A, B]) bool {
		for !w.results.Push(o) {
			if l.halted() {
				return false
			}
			l.park(forRoom, hasRoom)
		}
		if reason := collector.parked.Load(); reason == mine || reason == forInput {
			collector.rouse()
		}
		return true
	}
	var reject func(A, error) bool
	if c.reject != nil {
		reject = func(item A, err error) bool { return put(outcome[A, B]{note: &note[A]{item, err}}) }
	}
	m := new(meter)
	m.attach(s, l)
	handle := work(m, func(result B) bool { return put(outcome[A, B]{result: result}) }, onFailure(s, reject))

	endOfRun, buf := outcome[A, B]{note: new(note[A])}, make([]A, c.longest)
	for {
		items := c.claim(index, buf)
		if len(items) == 0 {
			return
		}
		began := s.run.clock()
		for i := range items {
			if l.halted() || !handle(items[i]) {
				return
			}
		}
		c.adapt(len(items), s.run.clock()-began)
		clear(items)
		if !put(endOfRun) {
			return
		}
	}
}

// claim waits for a run of items, and returns none when the worker should end.
func (c *crew[A, B]) claim(index int, buf []A) []A {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	for !c.over && !c.input.consumer.halted() {
		waiting, state := c.input.peek()
		switch state {
		case flowing:
			// A fair share at most, in case these items are costlier than the last.
			share := (waiting + len(c.workers) - 1) / len(c.workers)
			n, _ := c.input.poll(buf[:min(share, int(c.runSize.Load()))])
			c.tickets.Push(ticket{worker: int32(index), size: int16(n)})
			return buf[:n]
		case dry:
			c.input.await()
		default:
			c.input.passBarrier()
			c.over = state == ended
			c.tickets.Push(ticket{kind: state})
			c.stage.lane.unpark(forInput)
		}
	}
	return nil
}

// adapt sizes runs from the cost of the last one: down at once, up by steps.
func (c *crew[A, B]) adapt(items int, took time.Duration) {
	size := c.runSize.Load()
	fitting := int64(runTime) * int64(items) / int64(max(took, 1))
	if next := max(min(fitting, 2*size, int64(c.longest)), 1); next != size {
		c.runSize.Store(next)
	}
}

// poll collects results. In order, only the oldest run is open; unordered, all
// runs before the next barrier are.
func (c *crew[A, B]) poll(buf []B) (int, flow) {
	for c.wantsTicket() {
		t, ok := c.tickets.Pop()
		if !ok {
			break
		}
		if c.next = t.kind; t.kind == flowing {
			c.open = append(c.open, t)
		}
	}
	if len(c.open) == 0 && c.next != flowing {
		return 0, c.next
	}
	for i, t := range c.open {
		if w := c.workers[t.worker]; w.hasOutcomes() {
			n, closed := c.collect(w, buf)
			if closed { // t is the worker's oldest open run, since it comes first
				c.open = slices.Delete(c.open, i, i+1)
				c.retired.Add(int64(t.size))
				c.input.producer.unpark(forRetired)
			}
			return n, flowing
		}
	}
	return 0, dry
}

func (c *crew[A, B]) wantsTicket() bool {
	return c.next == flowing && (len(c.open) == 0 || c.stage.unordered)
}

func (w *worker[A, B]) hasOutcomes() bool { return len(w.popped) > 0 || w.results.Len() > 0 }

// collect moves results into buf up to the next note, and reports whether that closed a run.
func (c *crew[A, B]) collect(w *worker[A, B], buf []B) (n int, closed bool) {
	if len(w.popped) == 0 {
		if w.buf == nil {
			w.buf = make([]outcome[A, B], len(buf))
		}
		w.popped = w.buf[:w.results.PopBatch(w.buf)]
		w.lane.unpark(forRoom)
	}
	popped := w.popped
	for n < len(popped) && popped[n].note == nil {
		buf[n] = popped[n].result
		n++
	}
	used := n
	if n < len(popped) {
		switch note := popped[n].note; {
		case note.err == nil:
			used, closed = n+1, true
		case n == 0: // otherwise the results before it go first
			used = 1
			c.reject(note.item, note.err)
		}
	}
	clear(popped[:used])
	w.popped = popped[used:]
	return n, closed
}

func (c *crew[A, B]) collectable() bool {
	return c.wantsTicket() && c.tickets.Len() > 0 ||
		slices.ContainsFunc(c.open, func(t ticket) bool { return c.workers[t.worker].hasOutcomes() })
}

func (c *crew[A, B]) await() {
	reason := uint32(forInput)
	if len(c.open) > 0 && !c.stage.unordered {
		reason = forWorker + uint32(c.open[0].worker)
	}
	c.stage.lane.park(reason, c.hasWork)
}

func (c *crew[A, B]) passBarrier() { c.next = flowing }
