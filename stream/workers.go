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
type crew struct {
	stage   *stage
	input   *pipe
	workers []*worker
	longest int           // the most items in a run
	turn    chan struct{} // full while a worker claims; not a mutex, as it may sleep for long
	tickets *hot.Ring[ticket]
	over    bool // the end has been ticketed; guarded by turn

	_       cacheLinePad
	runSize atomic.Int64
	_       cacheLinePad
	retired atomic.Int64 // items whose results have been collected
	_       cacheLinePad
	credit  int64 // how many more items the producer may put in without a look at retired
	_       cacheLinePad

	// The collector's.
	open      []ticket    // runs whose results are due
	next      flow        // the barrier or end that follows them, if not flowing
	reject    func(*note) // nil if a failed item fails the job
	hasCredit func() bool
	hasWork   func() bool
}

// A ticket stands for a run of items, or for a barrier or the end if kind is not flowing.
type ticket struct {
	worker int32
	size   int16
	kind   flow
}

// A worker is one goroutine of a crew. Each position in its ring holds a
// result, or else a note at the same index of notes.
type worker struct {
	crew    *crew
	index   int
	lane    *lane
	notes   []*note
	hasRoom func() bool
	results ring
	arrived int // the positions that the collector has seen published and not yet used
	_       cacheLinePad
}

// A note is a failed item, or the end of a run.
type note struct {
	_    [0]func() // not comparable, which spares each type of item the code for that
	item any       // *A
	err  error
}

var endOfRun = new(note)

// crewFor puts a crew behind the input of s.
//
//go:noinline
func crewFor[A any](s *stage, reject func(A, error) bool) *crew {
	c := s.newCrew(slotType[A]())
	push := pipePusher[A](c.input)
	accept(s, func(item A) bool {
		if c.credit <= 0 && !c.awaitCredit() {
			return false
		}
		c.credit--
		return push(item)
	})
	if reject != nil {
		c.reject = func(n *note) { reject(*n.item.(*A), n.err) }
	}
	return c
}

func (s *stage) newCrew(itemType slots) *crew {
	longest := min(max(maxAhead/runsAhead/s.workers, 1), maxRun)
	ahead := runsAhead * s.workers * longest
	c := &crew{
		stage: s, input: s.pipeOn(s.inputs[0], itemType, ahead), longest: longest,
		turn: make(chan struct{}, 1), tickets: hot.NewRing[ticket](ahead + 2),
	}
	c.runSize.Store(1)
	c.hasWork = c.collectable
	c.hasCredit = func() bool { return c.room() > 0 }
	c.input.consumer = s.newHelper() // whichever worker has the turn sleeps on this
	if s.isSink() {
		s.handled = c.retired.Load
	}
	return c
}

// start adds the workers, whose results go to emit, a func(B) bool. Each calls
// newHandler on its own goroutine for the func(A) bool that handles an item.
func (c *crew) start(resultType slots, emit any, newHandler func(*worker, *meter) any) {
	s := c.stage
	for i := range s.workers {
		w := &worker{crew: c, index: i, lane: s.newHelper()}
		w.results.init(resultType, max(runsAhead*(c.longest+1), 16))
		w.notes = make([]*note, w.results.slots.len())
		w.hasRoom = w.results.hasRoom
		w.lane.main = func() { w.serve(newHandler(w, s.newMeter(w.lane))) }
		c.workers = append(c.workers, w)
	}
	s.pump(c, resultType.another(max(c.longest, 16)), emit)
}

// room bounds the items on their way by what keeps the workers busy, which is
// few if they are costly, and so probably large.
func (c *crew) room() int64 {
	return c.retired.Load() + runsAhead*int64(len(c.workers))*c.runSize.Load() - c.input.meter.total()
}

// awaitCredit parks the producer until there is room, and reports whether to go on.
func (c *crew) awaitCredit() bool {
	p := c.input
	for !p.stopped.Load() && !p.producer.halted() {
		c.credit = c.room()
		if c.credit > 0 {
			return true
		}
		p.producer.park(forRetired, c.hasCredit)
	}
	return false
}

// serve is the life of a worker.
func (w *worker) serve(handle any) {
	c, r := w.crew, w.crew.stage.run
	buf := c.input.ring.slots.another(c.longest)
	for {
		n := c.claim(w.index, buf)
		if n == 0 {
			return
		}
		began := r.clock()
		if !buf.deliver(w.lane, n, handle) {
			return
		}
		c.adapt(n, r.clock()-began)
		if !w.putNote(endOfRun) {
			return
		}
	}
}

// resultPusher returns the function that hands a result of w to the collector.
//
//go:noinline
func resultPusher[B any](w *worker) func(B) bool {
	results, collector := itemsIn[B](w.results.slots), w.crew.stage.lane
	return func(result B) bool {
		if w.results.full() && !w.awaitRoom() {
			return false
		}
		results[w.results.nextSlot()] = result
		w.results.publish()
		w.wakeCollector(collector)
		return true
	}
}

// workerFailure is onFailure for a worker, which leaves the rejecting to the collector.
//
//go:noinline
func workerFailure[A any](w *worker) func(A, error) bool {
	s := w.crew.stage
	return func(item A, err error) bool {
		if w.crew.reject == nil || s.ending() {
			return s.fail(err)
		}
		failed := &struct { // one allocation for both
			note note
			item A
		}{item: item}
		failed.note = note{item: &failed.item, err: err}
		return w.putNote(&failed.note)
	}
}

func (w *worker) putNote(n *note) bool {
	if !w.awaitRoom() {
		return false
	}
	w.notes[w.results.nextSlot()] = n
	w.results.publish()
	w.wakeCollector(w.crew.stage.lane)
	return true
}

// awaitRoom parks the worker while its ring is full, and reports whether to go on.
func (w *worker) awaitRoom() bool {
	for w.results.full() {
		if w.lane.halted() {
			return false
		}
		w.lane.park(forRoom, w.hasRoom)
	}
	return true
}

func (w *worker) wakeCollector(collector *lane) {
	if reason := collector.parked.Load(); reason == uint32(forWorker+w.index) || reason == forInput {
		collector.rouse()
	}
}

// claim waits for a run of items and moves it to buf. It returns 0 when the worker should end.
func (c *crew) claim(index int, buf slots) int {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	for !c.over && !c.input.consumer.halted() {
		waiting, state := c.input.peek()
		switch state {
		case flowing:
			// A fair share at most, in case these items are costlier than the last.
			share := (waiting + len(c.workers) - 1) / len(c.workers)
			n, _ := c.input.pollUpTo(buf, min(share, int(c.runSize.Load())))
			c.tickets.Push(ticket{worker: int32(index), size: int16(n)})
			return n
		case dry:
			c.input.await()
		default:
			c.input.passBarrier()
			c.over = state == ended
			c.tickets.Push(ticket{kind: state})
			c.stage.lane.unpark(forInput)
		}
	}
	return 0
}

// adapt sizes runs from the cost of the last one: down at once, up by steps.
func (c *crew) adapt(items int, took time.Duration) {
	size := c.runSize.Load()
	fitting := int64(runTime) * int64(items) / int64(max(took, 1))
	if next := max(min(fitting, 2*size, int64(c.longest)), 1); next != size {
		c.runSize.Store(next)
	}
}

// poll collects results. In order, only the oldest run is open; unordered, all
// runs before the next barrier are.
func (c *crew) poll(buf slots) (int, flow) {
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

func (c *crew) wantsTicket() bool {
	return c.next == flowing && (len(c.open) == 0 || c.stage.unordered)
}

func (w *worker) hasOutcomes() bool { return w.arrived > 0 || w.results.len() > 0 }

// collect moves results into buf up to the next note, and reports whether that closed a run.
func (c *crew) collect(w *worker, buf slots) (n int, closed bool) {
	if w.arrived == 0 {
		w.arrived = w.results.len()
	}
	head := w.results.head.Load()
	first := int(head & w.results.mask)
	notes := w.notes[first:min(first+w.arrived, first+buf.len(), len(w.notes))]
	for n < len(notes) && notes[n] == nil {
		n++
	}
	w.results.slots.moveTo(buf, 0, first, n)

	var found *note
	used := n
	if n < len(notes) && (n == 0 || notes[n] == endOfRun) { // a failed item waits for the results before it
		found, notes[n] = notes[n], nil
		used++
	}
	w.arrived -= used
	w.results.head.Store(head + int64(used))
	w.lane.unpark(forRoom)
	if found != nil && found != endOfRun {
		c.reject(found)
	}
	return n, found == endOfRun
}

func (c *crew) collectable() bool {
	return c.wantsTicket() && c.tickets.Len() > 0 ||
		slices.ContainsFunc(c.open, func(t ticket) bool { return c.workers[t.worker].hasOutcomes() })
}

func (c *crew) await() {
	reason := uint32(forInput)
	if len(c.open) > 0 && !c.stage.unordered {
		reason = forWorker + uint32(c.open[0].worker)
	}
	c.stage.lane.park(reason, c.hasWork)
}

func (c *crew) passBarrier() { c.next = flowing }
