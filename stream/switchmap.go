package stream

import (
	"context"
	"sync/atomic"

	"github.com/millrace/millrace/codec"
)

// SwitchMap is [FlatMap] for the latest item only. A newer item ends the context
// of the call under way, and what that call still yields or returns is ignored.
// Calls never overlap, and the last runs to its end. Items that are overtaken
// count in [Report.Dropped]. It takes [Encoding], and the options of FlatMap but [Workers].
//
// A checkpoint saves the item whose call is under way, and the number of its
// results that were passed on. A resume calls f with it again and passes over
// that many, so each comes exactly once if f yields the same each time.
func SwitchMap[A, B any](
	s Stream[A], f func(ctx context.Context, item A, yield func(B) bool) error, opts ...Option,
) Stream[B] {
	n := newNode("switchmap", opts, optAttempt|optReject|optEncoding, s.node)
	n.require(f != nil, nilFunction)
	n.boundary, n.springs = "call that may be overtaken", true
	return streamOf[B](n, func(s *stage) {
		w := &switcher[A, B]{
			spring: s.newSpring(pipeInput[A](s, 0, pipeSize)), arrived: newSlots[A](pipeSize),
			items: encodingFor[A](s), failed: onFailure(s, rejecter[A](s)), todo: make(chan *switchCall[A, B], 1),
		}
		f := f
		if s.guardsAttempts() {
			f = wholeAttempts(s, f)
		}
		caller := s.newHelper()
		m := s.newMeter(caller)
		caller.main = func() { w.serve(m, f) }
		s.haltHelpersOnFinish()
		w.hasWork = w.canGoOn
		s.keepWhole(w.save, w.restore)
		s.holding = func() bool { return w.current != nil }
		s.pump(w, newSlots[B](1), output[B](s))
	})
}

// resultsAhead is how many results a call of SwitchMap may yield before the first is taken.
const resultsAhead = 16

// A switcher is the inlet of a SwitchMap. Its calls run on a helper.
type switcher[A, B any] struct {
	*spring
	arrived *slotsOf[A]
	items   encoding[A]
	failed  func(A, error) bool
	hasWork func() bool

	todo    chan *switchCall[A, B]
	current *switchCall[A, B]
	passed  uint64 // of the current item's results
}

type switchCall[A, B any] struct {
	item     A
	skip     uint64          // results that came before a resume
	ctx      context.Context // nil until it is started
	cancel   context.CancelFunc
	results  chan B
	err      error
	returned atomic.Bool
}

func (w *switcher[A, B]) serve(m *meter, f func(context.Context, A, func(B) bool) error) {
	for l := m.lane; !l.halted(); {
		select {
		case <-l.wake:
		case c := <-w.todo:
			if c.ctx.Err() == nil {
				w.run(m, c, f)
			}
		}
	}
}

func (w *switcher[A, B]) run(m *meter, c *switchCall[A, B], f func(context.Context, A, func(B) bool) error) {
	if m.enter() {
		defer m.stop(m.start())
	}
	l := w.stage.lane
	c.err = f(c.ctx, c.item, func(result B) bool {
		if c.skip > 0 {
			c.skip--
			return c.ctx.Err() == nil
		}
		select {
		case c.results <- result:
			l.unpark(forInput)
		case <-c.ctx.Done():
		}
		return c.ctx.Err() == nil
	})
	c.returned.Store(true)
	l.unpark(forInput)
}

func (w *switcher[A, B]) poll(buf slots) (int, flow) {
	switch state := w.look(); {
	case state == flowing:
		w.overtake()
		return 0, flowing
	case w.inputFailed():
		return 0, ended
	case state == atBarrier || w.current == nil:
		return 0, state
	case w.mustWait():
		return 0, dry
	}
	c := w.current
	if c.ctx == nil {
		w.start(c)
	}
	returned := c.returned.Load() // first, so that no result is missed
	switch {
	case len(c.results) > 0:
		itemsIn[B](buf)[0] = <-c.results
		w.passed++
		return 1, flowing
	case !returned || w.stage.ending(): // a call that was cut short must not count as complete
		return 0, dry
	}
	c.cancel()
	w.current = nil
	if c.err != nil {
		w.failed(c.item, c.err)
	}
	return 0, flowing
}

// overtake makes the latest item of the input the current one.
func (w *switcher[A, B]) overtake() {
	n, _ := w.input.poll(w.arrived)
	overtaken := n - 1
	if c := w.current; c != nil {
		overtaken++
		if c.ctx != nil {
			c.cancel()
		}
	}
	w.stage.dropped.Add(int64(overtaken))
	w.current, w.passed = &switchCall[A, B]{item: w.arrived.items[n-1]}, 0
	clear(w.arrived.items[:n])
}

func (w *switcher[A, B]) start(c *switchCall[A, B]) {
	c.ctx, c.cancel = context.WithCancel(w.stage.ctx)
	c.skip, c.results = w.passed, make(chan B, resultsAhead)
	select {
	case <-w.todo: // overtaken before the helper came to it
	default:
	}
	w.todo <- c
}

func (w *switcher[A, B]) canGoOn() bool {
	if w.inputMoved() {
		return true
	}
	c := w.current
	return c != nil && !w.mustWait() && !w.stage.ending() && (len(c.results) > 0 || c.returned.Load())
}

func (w *switcher[A, B]) await() { w.stage.lane.park(forInput, w.hasWork) }

func (w *switcher[A, B]) save(e *codec.Encoder) {
	e.WriteBool(w.current != nil)
	if w.current != nil {
		w.items.write(e, w.current.item)
		e.WriteUvarint(w.passed)
	}
}

func (w *switcher[A, B]) restore(d *codec.Decoder) {
	w.current = nil
	if d.ReadBool() {
		w.current = &switchCall[A, B]{item: w.items.read(d)}
		w.passed = d.ReadUvarint()
	}
}
