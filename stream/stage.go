package stream

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/base/streamext"
)

// A stage is one step of a running job: a source, an operator or a sink, made
// from its node for this run alone. Its behaviour is set once, before any item
// is read.
//
// Items pass from stage to stage through typed functions that return false
// when no more are wanted, whether for an early stop or a failure; barriers and
// the end of input follow the edges.
type stage struct {
	*node
	run             *run
	id              int32
	name            string
	lane            *lane   // where its output is computed
	helpers         []*lane // its workers, or the goroutine that reads for it
	inputs, outputs []*edge
	spring          *spring // set if its node springs

	ctx       context.Context // ends with the run, or when the stage is stopped
	cancel    context.CancelFunc
	intake    context.Context // a source's ctx, which also ends when the job drains
	endIntake context.CancelFunc

	behaviour
	counters
	catching
	refusal       error
	encodingsUsed int

	stopped   atomic.Bool  // nothing downstream wants its items
	holds     atomic.Int32 // how many fan-ins want this source to wait
	finished  bool         // its lane is done with it
	final     *snapshot    // its last snapshot; guarded by run.mu
	token     []byte       // a reader's position or a writer's token
	lastState []byte       // what keepWhole last saved
}

// behaviour is what a node's build function sets. All of it is optional.
type behaviour struct {
	open  func(Resume) error
	close func() error
	// flush emits what is left at the end of input.
	flush func()
	// release emits items that only wait for more, such as a partial batch.
	release func()
	// holding reports whether the stage has items that no sink has seen.
	holding func() bool
	// onFinish runs when the stage has ended or been stopped.
	onFinish func()

	// save writes the stage's state, or unless full what changed in it.
	save    func(e *codec.Encoder, full bool)
	restore func(*codec.Decoder)
	// adopt sees all saved states at once, even if there are none, and returns those that are left for restore.
	adopt func(states [][]byte) ([][]byte, error)
	// restored runs before the first item, once any saved state is back.
	restored func()
	// isResult marks state that is the job's result, and so outlives the stage.
	isResult bool

	alarm   time.Time // when to call onAlarm; zero for never
	onAlarm func() bool

	ack  func(ctx context.Context, position []byte) error
	sink *openSink
	// traits are set for an incremental source.
	traits *jobstate.Traits
	// abbreviator is set if token may be a short position.
	abbreviator atomic.Pointer[streamext.Abbreviator]

	backlog  func() (items, capacity int)
	progress atomic.Pointer[progressReporter]
	// handled counts the items that a sink behind a boundary is done with.
	handled func() int64
	// droppedAtBarrier is set by a stage that drops items behind a barrier before it has passed.
	droppedAtBarrier *int64
}

// An edge carries items from one stage to another, on the first one's lane.
type edge struct {
	meter    meter
	from, to *stage
	push     any  // func(T) bool
	pushMany any  // func([]T) (int, bool), if the stage has a loop of its own
	joint    any  // *joint[T], if the stage can be part of the loop before it
	gate     gate // set if the edge crosses a boundary
	stopped  atomic.Bool
	failure  error // set before the end of input, if that is a failure to be caught
}

// A gate takes barriers and the end of input across a boundary, behind the items before them.
type gate interface {
	markBarrier()
	markEnd()
}

func (s *stage) isSource() bool { return len(s.inputs) == 0 }
func (s *stage) isSink() bool   { return len(s.outputs) == 0 }

func (s *stage) inCheckpoints() bool { return s.isSource() || s.save != nil || s.sink != nil }

// refuse keeps the first reason why the stage cannot be built.
func (s *stage) refuse(err error) {
	if s.refusal == nil {
		s.refusal = err
	}
}

func (s *stage) wrap(err error) error { return &StageError{Stage: s.name, Err: err} }

// fail ends the run with err, or only the stage if that will be caught, and
// returns false, for a push to return. What a stopped stage does no longer
// matters, and its error is most likely that of its cancelled context.
//
//go:noinline
func (s *stage) fail(err error) bool {
	if !s.stopped.Load() && !s.endInFailure(err) {
		s.abort(err)
	}
	return false
}

// abort ends the run with err, even if the stage is stopped.
func (s *stage) abort(err error) {
	if !s.run.halted() {
		s.errors.Add(1)
	}
	s.failed.Store(true)
	s.run.fail(s.wrap(s.withCaught(err)))
}

// input returns the meter of the stage's only input.
func (s *stage) input() *meter { return &s.inputs[0].meter }

var noEdge edge

// soleOutput returns the edge that takes all items of s just as they come, or else one that offers no short cut.
func (s *stage) soleOutput() *edge {
	if len(s.outputs) != 1 {
		return &noEdge
	}
	return s.outputs[0]
}

// accept makes push the receiver of the stage's only input.
func accept[T any](s *stage, push func(T) bool) { s.inputs[0].push = push }

// output returns the function that hands an item to every stage that s feeds.
//
//go:noinline
func output[T any](s *stage) func(T) bool {
	pushes := make([]func(T) bool, len(s.outputs))
	for i, e := range s.outputs {
		pushes[i] = e.push.(func(T) bool)
	}
	if len(pushes) == 1 {
		return pushes[0]
	}
	return func(item T) bool {
		wanted := false
		for i, e := range s.outputs {
			if e.stopped.Load() {
				continue
			}
			if pushes[i](item) {
				wanted = true
			} else if s.run.halted() {
				return false
			}
		}
		return wanted
	}
}

// end passes the end of input through s and on to the stages that it feeds.
func (s *stage) end() {
	if s.finished || s.run.halted() {
		return
	}
	s.passFailure()
	if s.flush != nil && !s.stopped.Load() {
		s.lane.current = s.id
		s.flush()
	}
	s.finish()
	if s.run.halted() {
		return
	}
	for _, e := range s.outputs {
		switch {
		case e.stopped.Load():
		case e.gate != nil:
			e.gate.markEnd()
		default:
			e.to.end()
		}
	}
}

// endEarly ends a stage that wants no more input, and returns false, for a push to return.
//
//go:noinline
func (s *stage) endEarly() bool {
	s.stopInputs(s.inputs...)
	s.end()
	return false
}

// finish takes the snapshot that stands for s in every later checkpoint.
func (s *stage) finish() {
	if s.finished || s.run.halted() {
		return
	}
	s.finished = true
	if s.onFinish != nil {
		s.onFinish()
	}
	snap := s.snapshot(nil)
	if snap != nil {
		s.run.arrive(s, snap)
	}
}

// stopInputs tells the stages upstream that s wants no more from these edges.
func (s *stage) stopInputs(edges ...*edge) {
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	for _, e := range edges {
		e.stop()
	}
}

// stop marks the edge, and each stage upstream that is left with no one to
// feed. Their own lanes then finish them. The caller holds run.mu.
func (e *edge) stop() {
	if e.stopped.Swap(true) {
		return
	}
	from := e.from
	if !slices.ContainsFunc(from.outputs, func(e *edge) bool { return !e.stopped.Load() }) {
		from.stopped.Store(true)
		from.cancel()
		for _, helper := range from.helpers {
			helper.signal(attendHalt)
		}
		for _, input := range from.inputs {
			input.stop()
		}
	}
	from.lane.signal(attendStop)
}
