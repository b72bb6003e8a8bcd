package stream

import (
	"errors"
	"fmt"
	"slices"
)

// Catch streams the items of s and, if s fails, goes on with those of backup.
// All that s made before the failure comes first, partial batches included,
// but no fold, window or group that was still open. It takes [OnlyIf].
//
// It catches the error of any source or function before it, also that of a
// source which cannot be opened. It never catches the end of the job's context,
// a failure after it, that of a sink or a checkpoint, or a panic without
// [RecoverPanics]. The failure of a stream that is used twice is caught only if
// every use catches it.
//
// The sources of backup are opened when it is needed, and must not be those of
// s. Once a checkpoint has recorded the switch, a resume goes on with backup
// and does not try s again.
func (s Stream[T]) Catch(backup Stream[T], opts ...Option) Stream[T] {
	return streamOf[T](catchNode(s.node, backup.node, opts), func(s *stage) {
		s.pump(s.newCatcher(newFanIn[T](s)), newSlots[T](pipeSize), output[T](s))
	})
}

// OnlyIf makes [Stream.Catch] catch only a failure for which catches is true.
// It is given a [*StageError].
func OnlyIf(catches func(error) bool) Option {
	return Option{"OnlyIf", optOnlyIf, func(s *settings) error {
		s.onlyIf = catches
		if catches == nil {
			return errors.New("the function given to OnlyIf is nil")
		}
		return nil
	}}
}

//go:noinline
func catchNode(first, backup *node, opts []Option) *node {
	n := newNode("catch", opts, optOnlyIf, first, backup)
	n.boundary, n.lockstep, n.catches = fanInBoundary, true, true
	return n
}

// errCaughtEarlier stands for a failure of which a checkpoint has kept only the switch.
var errCaughtEarlier = errors.New("a failure was caught before the job resumed")

// A catcher is the inlet of a Catch. Like a concatenator, it holds the backup's sources until their turn.
type catcher struct {
	*fanIn
	backup   *brake
	switched bool
}

//go:noinline
func (s *stage) newCatcher(inputs *fanIn) inlet {
	c := &catcher{fanIn: inputs, backup: &brakesOn(s)[1]}
	c.hasWork = func() bool { return c.state() != dry }
	s.keepFlag(&c.switched)
	s.restored = func() {
		c.backup.set(!c.switched)
		if c.switched { // the checkpoint may have come before its sources learnt of the failure
			s.stopInputs(s.inputs[0])
			s.reportCaught(s.wrap(errCaughtEarlier))
		}
	}
	return c
}

func (c *catcher) current() *pipe {
	if c.switched {
		return c.inputs[1]
	}
	return c.inputs[0]
}

func (c *catcher) state() flow {
	state := c.current().state()
	if state == atBarrier && c.stateFrom(1) < atBarrier {
		return dry
	}
	return state
}

func (c *catcher) poll(buf slots) (int, flow) {
	state := c.state()
	if state == flowing {
		return c.current().poll(buf)
	}
	if state != ended {
		return 0, state
	}
	s, err := c.stage, c.current().edge.failure
	s.lane.current = s.id
	switch {
	case err == nil:
		s.stopUnspent(true, c.switched)
	case !c.switched && (s.onlyIf == nil || s.onlyIf(err)):
		s.noteCaught(err)
		c.switched = true
		c.backup.set(false)
		return 0, flowing
	case s.catchable:
		s.failure = err
	default:
		s.run.fail(err)
	}
	return 0, ended
}

func (s *stage) noteCaught(err error) {
	s.reportCaught(err)
	s.run.notice(Event{Kind: EventCaught, Stage: s.name, Err: err})
}

func (s *stage) reportCaught(err error) {
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	s.run.report.Caught = append(slices.Clip(s.run.report.Caught), err.Error())
}

// withCaught adds to the failure of a backup why that was needed.
func (s *stage) withCaught(err error) error {
	if !s.opensLate {
		return err
	}
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	if caught := s.run.report.Caught; len(caught) > 0 {
		return fmt.Errorf("%w (after a failure was caught: %s)", err, caught[len(caught)-1])
	}
	return err
}

// A Notification is an item of a stream, or its end.
type Notification[T any] struct {
	Item T
	Done bool // the stream has ended, and there is no Item
	// With Done, Err is the [*StageError] if the stream has failed, and Reason its text.
	Reason string `json:",omitempty"`
	Err    error  `json:"-" csv:"-"`
}

// Materialize streams a notification for each item of s, and a last one for its
// end. A failure that [Stream.Catch] would catch comes in that, and does not
// fail the job.
func Materialize[T any](s Stream[T], opts ...Option) Stream[Notification[T]] {
	n := newNode("materialize", opts, 0, s.node)
	n.catches = true
	return streamOf[Notification[T]](n, func(s *stage) {
		m, emit := s.input(), output[Notification[T]](s)
		keepFinished(s)
		s.flush = func() {
			end := Notification[T]{Done: true, Err: s.inputs[0].failure}
			if end.Err != nil {
				end.Reason = end.Err.Error()
				s.noteCaught(end.Err)
			}
			emit(end)
		}
		accept(s, func(item T) bool {
			m.count()
			return emit(Notification[T]{Item: item})
		})
	})
}

// catching is a stage's part in a failure that does not halt the run. Such a
// failure travels as the end of input does, behind the items before it, and so
// falls wholly before or after each barrier. No stage lets a barrier pass
// between learning of a failure and passing it on, so none has to save one.
type catching struct {
	catchable bool // every way from the stage to a sink leads into a stage that catches
	opensLate bool // every such way leads into a Catch, perhaps as its backup
	pumped    bool // an inlet feeds it, which must be left in good order before the stage ends
	failing   bool // its pump is to end it
	failure   error
}

// planCatches finds the stages whose failures are caught.
func (r *run) planCatches() {
	for _, s := range slices.Backward(r.stages) {
		s.catchable, s.opensLate = !s.isSink(), !s.isSink()
		for _, e := range s.outputs {
			s.catchable = s.catchable && (e.to.catchable || e.to.catches && e == e.to.inputs[0])
			s.opensLate = s.opensLate && (e.to.opensLate || e.to.catches)
		}
	}
}

// keepFailure has the stage's end carry err, and reports false if nothing will catch it.
func (s *stage) keepFailure(err error) bool {
	if !s.catchable || s.run.halted() || s.run.caller.Err() != nil {
		return false
	}
	s.errors.Add(1)
	s.failure = s.wrap(err)
	return true
}

// endInFailure ends the stage with err, on its own lane, and reports false if nothing will catch that.
func (s *stage) endInFailure(err error) bool {
	if !s.keepFailure(err) {
		return false
	}
	s.failing = s.pumped
	if !s.pumped {
		s.end()
	}
	return true
}

// failed reports whether a failure is all that is left in the pipe.
func (p *pipe) failed() bool { return p.state() == ended && p.edge.failure != nil }

// inherit makes the failure of an input, if it is due, that of the stage, which must then end.
func (s *stage) inherit(input *pipe) bool {
	if !input.failed() {
		return false
	}
	s.failure = input.edge.failure
	return true
}

// passFailure comes first in the end of a stage. If that is a failure, it stops
// the stage, so that nothing is flushed or acknowledged, and marks its outputs.
func (s *stage) passFailure() {
	if s.failure == nil && len(s.inputs) == 1 && !s.catches {
		s.failure = s.inputs[0].failure
	}
	if s.failure == nil {
		return
	}
	if s.release != nil && !s.stopped.Load() {
		s.lane.current = s.id
		s.release()
	}
	for _, e := range s.outputs {
		e.failure = s.failure
	}
	s.stopped.Store(true)
	s.cancel()
	for _, helper := range s.helpers {
		helper.signal(attendHalt)
	}
	s.stopInputs(s.inputs...)
}
