package stream

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/hot"
)

const (
	// chunkTime is how long a worker should be busy with one claim: several times
	// what it takes to wake the goroutine that brings the next.
	chunkTime = 400 * time.Microsecond
	maxChunk  = 1024
	// chunksAhead is how many chunks for each worker may be on their way.
	chunksAhead = 4
	maxAhead    = 8192
)

// A workerPool runs a stage on workers. They take turns to claim a chunk of items from
// the input, and leave a ticket for each chunk. Each puts its results in a ring
// of its own, and the stage's lane collects them in the order of the tickets.
//
// Tickets are in the order of the input, and each chunk's results are followed
// by endOfChunk in its worker's ring.
type workerPool struct {
	stage   *stage
	input   *pipe
	workers []*worker
	longest int           // the most items in a chunk
	turn    chan struct{} // full while a worker claims; not a mutex, as it may sleep for long
	tickets *hot.Ring[ticket]
	over    bool // the end has been ticketed; guarded by turn

	_         cacheLinePad
	chunkSize atomic.Int64
	_         cacheLinePad
	retired   atomic.Int64 // items whose results have been collected
	_         cacheLinePad
	credit    int64 // how many more items the producer may put in without a look at retired
	_         cacheLinePad

	// The collector's.
	open      []ticket    // chunks whose results are due
	next      flow        // the barrier or end that follows them, if not flowing
	reject    func(*note) // nil if a failed item fails the job
	hasCredit func() bool
	hasWork   func() bool
}

// A ticket stands for a chunk of items, or for a barrier or the end if kind is not flowing.
type ticket struct {
	worker int32
	size   int16
	kind   flow
}

// A worker is one goroutine of a workerPool. Each position in its ring holds a
// result, or else a note at the same index of notes.
type worker struct {
	pool    *workerPool
	index   int
	lane    *lane
	notes   []*note
	hasRoom func() bool
	results ring
	arrived int // the positions that the collector has seen published and not yet used
	_       cacheLinePad
}

// A note is a failed item, or the end of a chunk.
type note struct {
	_    [0]func() // not comparable, which spares each type of item the code for that
	item any       // *A
	err  error
}

var endOfChunk = new(note)

// workerPoolFor puts a workerPool behind the input of s.
//
//go:noinline
func workerPoolFor[A any](s *stage, reject func(A, error) bool) *workerPool {
	p := s.newWorkerPool(slotType[A]())
	push := pipePusher[A](p.input)
	accept(s, func(item A) bool {
		if p.credit <= 0 && !p.awaitCredit() {
			return false
		}
		p.credit--
		return push(item)
	})
	if reject != nil {
		p.reject = func(n *note) { reject(*n.item.(*A), n.err) }
	}
	return p
}

func (s *stage) newWorkerPool(itemType slots) *workerPool {
	longest := min(max(maxAhead/chunksAhead/s.workers, 1), maxChunk)
	if s.run.tuning.LargeItems {
		longest = 1
	}
	ahead := chunksAhead * s.workers * longest
	p := &workerPool{
		stage: s, input: s.pipeOn(s.inputs[0], itemType, ahead), longest: longest,
		turn: make(chan struct{}, 1), tickets: hot.NewRing[ticket](ahead + 2),
	}
	p.chunkSize.Store(1)
	p.hasWork = p.collectable
	p.hasCredit = func() bool { return p.room() > 0 }
	p.input.consumer = s.newHelper() // whichever worker has the turn sleeps on this
	if s.isSink() {
		s.handled = p.retired.Load
	}
	return p
}

// start adds the workers, whose results go to emit, a func(B) bool. Each calls
// newHandler on its own goroutine for the func(A) bool that handles an item.
func (p *workerPool) start(resultType slots, emit any, newHandler func(*worker, *meter) any) {
	s := p.stage
	for i := range s.workers {
		w := &worker{pool: p, index: i, lane: s.newHelper()}
		w.results.init(resultType, max(chunksAhead*(p.longest+1), 16))
		w.notes = make([]*note, w.results.slots.len())
		w.hasRoom = w.results.hasRoom
		w.lane.main = func() { w.serve(newHandler(w, s.newMeter(w.lane))) }
		p.workers = append(p.workers, w)
	}
	s.pump(p, resultType.another(max(p.longest, 16)), emit)
}

// room bounds the items on their way by what keeps the workers busy, which is
// few if they are costly, and so probably large.
func (p *workerPool) room() int64 {
	return p.retired.Load() + chunksAhead*int64(len(p.workers))*p.chunkSize.Load() - p.input.meter.total()
}

// awaitCredit parks the producer until there is room, and reports whether to go on.
func (p *workerPool) awaitCredit() bool {
	in := p.input
	for !in.stopped.Load() && !in.producer.halted() {
		p.credit = p.room()
		if p.credit > 0 {
			return true
		}
		in.producer.park(forRetired, p.hasCredit)
	}
	return false
}

// serve is the life of a worker.
func (w *worker) serve(handle any) {
	p, r := w.pool, w.pool.stage.run
	buf := p.input.ring.slots.another(p.longest)
	for {
		n := p.claim(w.index, buf)
		if n == 0 {
			return
		}
		began := r.clock()
		if !buf.deliver(w.lane, n, handle) {
			return
		}
		p.adapt(n, r.clock()-began)
		if !w.putNote(endOfChunk) {
			return
		}
	}
}

// resultPusher returns the function that hands a result of w to the collector.
//
//go:noinline
func resultPusher[B any](w *worker) func(B) bool {
	results, collector := itemsIn[B](w.results.slots), w.pool.stage.lane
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
	s := w.pool.stage
	return func(item A, err error) bool {
		if w.pool.reject == nil || s.ending() {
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
	w.wakeCollector(w.pool.stage.lane)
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
		collector.wakeUp()
	}
}

// claim waits for a chunk of items and moves it to buf. It returns 0 when the worker should end.
func (p *workerPool) claim(index int, buf slots) int {
	p.turn <- struct{}{}
	defer func() { <-p.turn }()
	for !p.over && !p.input.consumer.halted() {
		waiting, state := p.input.peek()
		switch state {
		case flowing:
			// A fair share at most, in case these items are costlier than the last.
			share := (waiting + len(p.workers) - 1) / len(p.workers)
			n, _ := p.input.pollUpTo(buf, min(share, int(p.chunkSize.Load())))
			p.tickets.Push(ticket{worker: int32(index), size: int16(n)})
			return n
		case dry:
			p.input.await()
		default:
			p.input.passBarrier()
			p.over = state == ended
			p.tickets.Push(ticket{kind: state})
			p.stage.lane.unpark(forInput)
		}
	}
	return 0
}

// adapt sizes chunks from the cost of the last one: down at once, up by steps.
func (p *workerPool) adapt(items int, took time.Duration) {
	size := p.chunkSize.Load()
	fitting := int64(chunkTime) * int64(items) / int64(max(took, 1))
	if next := max(min(fitting, 2*size, int64(p.longest)), 1); next != size {
		p.chunkSize.Store(next)
	}
}

// poll collects results. In order, only the oldest chunk is open; unordered, all
// chunks before the next barrier are.
func (p *workerPool) poll(buf slots) (int, flow) {
	for p.wantsTicket() {
		t, ok := p.tickets.Pop()
		if !ok {
			break
		}
		p.next = t.kind
		if t.kind == flowing {
			p.open = append(p.open, t)
		}
	}
	if len(p.open) == 0 && p.next != flowing {
		return 0, p.next
	}
	for i, t := range p.open {
		if w := p.workers[t.worker]; w.hasOutcomes() {
			n, closed := p.collect(w, buf)
			if closed { // t is the worker's oldest open chunk, since it comes first
				p.open = slices.Delete(p.open, i, i+1)
				p.retired.Add(int64(t.size))
				p.input.producer.unpark(forRetired)
			}
			return n, flowing
		}
	}
	return 0, dry
}

func (p *workerPool) wantsTicket() bool {
	return p.next == flowing && (len(p.open) == 0 || p.stage.unordered)
}

func (w *worker) hasOutcomes() bool { return w.arrived > 0 || w.results.len() > 0 }

// collect moves results into buf up to the next note, and reports whether that closed a chunk.
func (p *workerPool) collect(w *worker, buf slots) (n int, closed bool) {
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
	if n < len(notes) && (n == 0 || notes[n] == endOfChunk) { // a failed item waits for the results before it
		found, notes[n] = notes[n], nil
		used++
	}
	w.arrived -= used
	w.results.head.Store(head + int64(used))
	w.lane.unpark(forRoom)
	if found != nil && found != endOfChunk {
		p.reject(found)
	}
	return n, found == endOfChunk
}

func (p *workerPool) collectable() bool {
	return p.wantsTicket() && p.tickets.Len() > 0 ||
		slices.ContainsFunc(p.open, func(t ticket) bool { return p.workers[t.worker].hasOutcomes() })
}

func (p *workerPool) await() {
	reason := uint32(forInput)
	if len(p.open) > 0 && !p.stage.unordered {
		reason = forWorker + uint32(p.open[0].worker)
	}
	p.stage.lane.park(reason, p.hasWork)
}

func (p *workerPool) passBarrier() { p.next = flowing }
