package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/codec"
)

// Expand streams each item of s, its children, their children and so on, as in
// the walk of a tree or a crawl. It goes breadth first and finishes one item of
// s before the next; with [Unordered], its [Workers] take on several at once.
// [MaxDepth] bounds the walk, and [VisitOnce] keeps it out of cycles.
//
// An item is streamed when children has returned for it, which must not change
// it. So one that is skipped is left out with all below it. Expand takes
// [Encoding], for items and keys, and the options of [Map].
//
// A checkpoint saves the items that are yet to be streamed, and a resume calls
// children for those. Like a source, Expand waits while the job is paused. In a
// [Handle.Drain] without checkpoints it streams what it has found, and looks no further.
func Expand[T any](s Stream[T], children func(context.Context, T) ([]T, error), opts ...Option) Stream[T] {
	n := newNode("expand", opts, optCall|optFallback|optEncoding|optExpand, s.node)
	n.require(children != nil, nilFunction)
	n.springs = true
	if n.boundary == "" {
		n.boundary = "frontier"
	}
	return streamOf[T](n, func(s *stage) {
		x := &expander[T]{
			spring: s.newSpring(pipeInput[T](s, 0, pipeSize)), brake: &brakesOn(s)[0],
			arrived: newSlots[T](pipeSize), items: encodingFor[T](s), visits: visitsFor[T](s),
			failed: onFailure(s, rejecter[T](s)), ahead: 1,
		}
		children := guard(s, children)
		if s.workers <= 1 {
			x.call = x.caller(s.lane, children)
		} else {
			x.startWorkers(children)
		}
		x.hasWork = func() bool { return len(x.done) > 0 || x.inputMoved() }
		s.save, s.restore, s.holding = x.save, x.restore, x.busy
		s.pump(x, newSlots[T](1), output[T](s))
	})
}

// MaxDepth makes [Expand] go at most n levels below the items of its input. It
// streams the items of that level without asking for their children.
func MaxDepth(n int) Option {
	return Option{"MaxDepth", optExpand, func(s *settings) error {
		s.levels = uint64(n) + 1
		if n < 0 {
			return fmt.Errorf("MaxDepth needs a depth that is not negative, not %d", n)
		}
		return nil
	}}
}

// VisitOnce makes [Expand] leave out an item whose key it has met before. The
// keys stay in memory and are saved in checkpoints.
//
// With [MaxDepth], an item that is met again by a shorter way is asked for its
// children again, though not streamed again, so that nothing within reach is missed.
func VisitOnce[T any, K comparable](key func(T) K) Option {
	return Option{"VisitOnce", optExpand, func(s *settings) error {
		s.visitKey = key
		s.newVisits = func(s *stage) visits[T] {
			return &keyedVisits[T, K]{stage: s, key: key, keys: keyEncodingFor[K](s), depths: map[K]uint64{}}
		}
		if key == nil {
			return errors.New("the function given to VisitOnce is nil")
		}
		return nil
	}}
}

// visits are the items that an Expand has met, with the type of their keys hidden.
type visits[T any] interface {
	// visit reports whether to follow the item, and whether it has been met before.
	visit(item T, depth uint64) (follow, again bool)
	save(e *codec.Encoder, full bool)
	restore(d *codec.Decoder)
}

func visitsFor[T any](s *stage) visits[T] {
	if newVisits, ok := s.newVisits.(func(*stage) visits[T]); ok {
		return newVisits(s)
	}
	if s.newVisits != nil {
		s.refuseOption("VisitOnce", s.visitKey, "function that takes one "+pointeeType((*T)(nil)).String())
	}
	return nil
}

type keyedVisits[T any, K comparable] struct {
	stage   *stage
	key     func(T) K
	keys    encoding[K]
	depths  map[K]uint64 // the least at which each key was met
	unsaved []K
}

func (v *keyedVisits[T, K]) visit(item T, depth uint64) (follow, again bool) {
	key := v.key(item)
	least, again := v.depths[key]
	if again && (least <= depth || v.stage.levels == 0) {
		return false, true
	}
	v.depths[key] = depth
	if v.stage.run.durable() {
		v.unsaved = append(v.unsaved, key)
	}
	return true, again
}

func (v *keyedVisits[T, K]) save(e *codec.Encoder, full bool) {
	write := func(key K) {
		v.keys.write(e, key)
		e.WriteUvarint(v.depths[key])
	}
	if full {
		for key := range v.depths {
			write(key)
		}
	} else {
		for _, key := range v.unsaved {
			write(key)
		}
	}
	v.unsaved = nil
}

func (v *keyedVisits[T, K]) restore(d *codec.Decoder) {
	for d.Remaining() > 0 && d.Err() == nil {
		key := v.keys.read(d)
		v.depths[key] = d.ReadUvarint()
	}
}

const (
	// callsAhead is how many items for each worker an Expand has under way.
	callsAhead = 4
	// maxRoots bounds what an Expand takes in to get at a barrier.
	maxRoots = 64 * pipeSize
)

// An expander is the inlet of an Expand. An item goes from roots or found to
// open, and leaves that in the same step in which it is streamed and its
// children are found. So a barrier need not wait for any call.
type expander[T any] struct {
	*spring
	brake   *brake
	arrived *slotsOf[T]
	items   encoding[T]
	visits  visits[T] // nil without VisitOnce
	failed  func(T, error) bool
	hasWork func() bool

	roots, found savedQueue[lead[T]]
	open         []*expansion[T]
	changed      bool // since the last checkpoint

	ahead, started int                 // the most of open that may be started, and how many are
	call           func(*expansion[T]) // set if there are no workers
	todo, done     chan *expansion[T]  // each has room for all that are started
}

// A lead is an item whose children are yet to be found.
type lead[T any] struct {
	item  T
	depth uint64
	again bool // the item is not to be streamed a second time
}

type expansion[T any] struct {
	lead[T]
	children []T
	err      error
	settled  bool
}

func (x *expander[T]) caller(l *lane, children call[T, []T]) func(*expansion[T]) {
	m := x.stage.newMeter(l)
	sampled := timedCall(m, children)
	return func(e *expansion[T]) {
		children := children
		if m.enter() {
			children = sampled
		}
		e.children, e.err = children(x.stage.ctx, e.item)
	}
}

func (x *expander[T]) startWorkers(children call[T, []T]) {
	s := x.stage
	x.ahead = callsAhead * s.workers
	x.todo, x.done = make(chan *expansion[T], x.ahead), make(chan *expansion[T], x.ahead)
	for range s.workers {
		l := s.newHelper()
		expand := x.caller(l, children)
		l.main = func() {
			for !l.halted() {
				select {
				case <-l.wake:
				case e := <-x.todo:
					expand(e)
					x.done <- e
					s.lane.unpark(forInput)
				}
			}
		}
	}
	s.haltHelpersOnFinish()
}

func (x *expander[T]) busy() bool { return len(x.open)+x.found.len()+x.roots.len() > 0 }

func (x *expander[T]) poll(buf slots) (int, flow) {
	for len(x.done) > 0 {
		(<-x.done).settled = true
	}
	x.stage.lane.current = x.stage.id
	state := x.look()
	switch {
	case state == atBarrier:
		return 0, atBarrier
	case state == flowing && (x.roots.len() == 0 || x.owed.Load() && x.roots.len() < maxRoots):
		x.takeRoots()
		return 0, flowing
	case state == ended && !x.busy():
		return 0, ended
	}
	// Each barrier empties the pipe, so without a brake the roots would pile up.
	x.brake.set(x.roots.len() > pipeSize)
	if x.mustWait() && !x.blocksBarrier(state) {
		return 0, dry
	}
	progressed := x.startCalls()
	if i := x.due(); i >= 0 {
		return x.retire(i, itemsIn[T](buf)), flowing
	}
	if progressed {
		return 0, flowing
	}
	return 0, dry
}

// blocksBarrier reports whether a barrier waits behind more roots than may be taken in.
func (x *expander[T]) blocksBarrier(input flow) bool { return input == flowing && x.owed.Load() }

func (x *expander[T]) takeRoots() {
	n, _ := x.input.poll(x.arrived)
	for _, item := range x.arrived.items[:n] {
		x.roots.push(lead[T]{item: item})
	}
	clear(x.arrived.items[:n])
	x.changed = true
}

// follow returns the lead for an item, unless it has been visited.
func (x *expander[T]) follow(item T, depth uint64) (_ lead[T], ok bool) {
	ok, again := true, false
	if x.visits != nil {
		ok, again = x.visits.visit(item, depth)
	}
	return lead[T]{item, depth, again}, ok
}

// startCalls reports whether it has done anything.
func (x *expander[T]) startCalls() (progressed bool) {
	for x.started < x.ahead {
		switch {
		case x.started < len(x.open):
			x.start(x.open[x.started])
			x.started++
		case x.found.len() > 0:
			x.open = append(x.open, &expansion[T]{lead: x.found.pop()})
		case x.roots.len() > 0 && (len(x.open) == 0 || x.stage.unordered):
			if root, ok := x.follow(x.roots.pop().item, 0); ok {
				x.open = append(x.open, &expansion[T]{lead: root})
			}
		default:
			return progressed
		}
		progressed, x.changed = true, true
	}
	return progressed
}

func (x *expander[T]) start(e *expansion[T]) {
	s := x.stage
	deepest := s.levels > 0 && e.depth+1 >= s.levels
	switch {
	case deepest || s.run.draining.Load() && !s.run.durable():
		e.settled = true
	case x.call != nil:
		x.call(e)
		e.settled = true
	default:
		x.todo <- e
	}
}

// due returns the index of an open item that may be streamed, or -1.
func (x *expander[T]) due() int {
	candidates := x.open[:x.started]
	if !x.stage.unordered {
		candidates = candidates[:min(x.started, 1)]
	}
	return slices.IndexFunc(candidates, func(e *expansion[T]) bool { return e.settled })
}

// retire takes an item out of open, and returns how many it has put in buf.
func (x *expander[T]) retire(i int, buf []T) int {
	e := x.open[i]
	x.open = slices.Delete(x.open, i, i+1)
	x.started--
	x.changed = true
	if e.err != nil {
		x.follow(e.item, 0) // no way is shorter, so it is not tried again
		x.failed(e.item, e.err)
		return 0
	}
	for _, child := range e.children {
		if found, ok := x.follow(child, e.depth+1); ok {
			x.found.push(found)
		}
	}
	if e.again {
		return 0
	}
	buf[0] = e.item
	return 1
}

func (x *expander[T]) await() { x.stage.lane.park(forInput, x.hasWork) }

func (x *expander[T]) save(e *codec.Encoder, full bool) {
	if !full && !x.changed {
		return
	}
	x.changed = false
	write := func(l lead[T]) {
		x.items.write(e, l.item)
		e.WriteUvarint(l.depth)
		e.WriteBool(l.again)
	}
	x.roots.save(e, full, write)
	x.found.save(e, full, write)
	e.WriteLen(len(x.open))
	for _, open := range x.open {
		write(open.lead)
	}
	if x.visits != nil {
		x.visits.save(e, full)
	}
}

func (x *expander[T]) restore(d *codec.Decoder) {
	read := func() lead[T] { return lead[T]{x.items.read(d), d.ReadUvarint(), d.ReadBool()} }
	x.roots.restore(d, read)
	x.found.restore(d, read)
	x.open = nil
	for range d.ReadLen(1) {
		x.open = append(x.open, &expansion[T]{lead: read()})
	}
	if x.visits != nil {
		x.visits.restore(d)
	} else if d.Remaining() > 0 {
		d.Fail(errors.New("the stage had VisitOnce and now has not; put it back, or remove the checkpoint to start again"))
	}
}
