package temporal

import (
	"slices"
	"time"

	"go.temporal.io/sdk/converter"
	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

const (
	// taskBudget keeps what one workflow task sends below gRPC's 4 MB.
	taskBudget = 2 << 20
	// historyBudget is the bytes by which a history may grow before the run continues as new.
	historyBudget = 12 << 20
)

// A shell is one execution of a run. It is Temporal workflow code, so it must
// issue the same commands whenever it is replayed. Only its main loop touches
// the state; other coroutines wait for one thing each and add to todo.
type shell struct {
	ctx       workflow.Context // Temporal's own cancellation does not end it
	launch    *launch
	plan      journal.Hash
	observers []func(backend.Event)
	known     func(journal.Hash) *backend.Definition

	removeSpentState func(*journal.Header, *core.Run)
	freshRetries     int // those whose discarded state this execution has removed

	outer     workflow.Context // which that cancellation does end
	cancelled bool

	state      core.Run
	fx         core.Effects
	log        []byte
	unrecorded int // bytes of data in fx
	events     []backend.Event
	reports    reports
	reported   []journal.Report // since the last entry

	steer, news workflow.ReceiveChannel
	todo        []func()
	consumed    int
	recorded    int // of those consumed

	held         []*invocation // waiting for room
	heldChildren []*invocation
	stalled      []*invocation
	timers       []*core.Step // to be set
	armed        map[*core.Step]core.Time
	busy         int // what must return before the execution may close
	children     int
	moved        bool // this execution has started something
	listed       core.State
	parentKnows  core.State // to the parent

	task, spent int // the current workflow task, and its bytes
	firstSize   int
}

// runWorkflow is the workflow function of every run.
func runWorkflow(
	ctx workflow.Context, args converter.EncodedValues, observers []func(backend.Event),
	known func(journal.Hash) *backend.Definition, removeSpentState func(*journal.Header, *core.Run),
) (converter.RawValue, error) {
	s := &shell{
		outer: ctx, launch: new(launch), observers: observers, known: known, removeSpentState: removeSpentState,
		armed: map[*core.Step]core.Time{},
	}
	s.steer = workflow.GetSignalChannel(ctx, steerSignal)
	s.news = workflow.GetSignalChannel(ctx, newsSignal)
	s.ctx, _ = workflow.NewDisconnectedContext(ctx)
	if err := s.launch.decode(args.Get); err != nil {
		leaveToOthers(err)
	}
	if err := s.load(); err != nil {
		return converter.RawValue{}, err
	}
	s.begin()
	for {
		s.step()
		for s.pending() {
			s.step()
		}
		switch {
		case s.busy > 0:
		case s.closing():
			return s.close()
		case s.full():
			info := workflow.GetInfo(ctx)
			next := s.launch.next(info.WorkflowExecution.RunID, s.log, s.state.Seq(), s.reports.all)
			return converter.RawValue{}, workflow.NewContinueAsNewError(ctx, info.WorkflowType.Name, pack(next))
		}
		_ = workflow.Await(s.ctx, s.pending) // nothing cancels s.ctx
	}
}

// leaveToOthers fails the workflow task and not the run, which another worker may understand.
func leaveToOthers(err error) { panic(err) }

// load restores the state from the journal.
func (s *shell) load() error {
	l := s.launch
	graph, err := l.initial()
	if err != nil {
		leaveToOthers(err)
	}
	options := workflow.ActivityOptions{StartToCloseTimeout: time.Minute + l.Pace.Heartbeat}
	ctx := workflow.WithActivityOptions(s.ctx, options)
	for len(s.log) < l.Base {
		var e entry
		request := loadRequest{Run: l.Header.ID, Execution: l.Previous, Offset: len(s.log), End: l.Base}
		if err := workflow.ExecuteActivity(ctx, loadType, pack(request)).Get(ctx, &e); err != nil {
			return err
		}
		s.log = append(s.log, e.Bytes...)
	}
	s.log = append(s.log, l.Tail...)
	s.plan = l.Plan.stored().Hash
	s.firstSize = workflow.GetInfo(ctx).GetCurrentHistorySize()
	s.reports.add(l.Reports...)
	if len(s.observers) > 0 {
		s.fx.Seen = func(e core.Event, step *core.Step) {
			if s.state.Seq() > l.Observed {
				s.events = append(s.events, backend.NewEvent(l.Header.ID, l.Plan.Workflow, &s.state, e, step))
			}
		}
	}
	s.state.Init(graph)
	if _, err := fold(&s.state, s.log, s.fx.Seen); err != nil {
		leaveToOthers(err)
	}
	if err := l.bind(&s.state); err != nil {
		leaveToOthers(err)
	}
	s.listed = s.state.State()
	s.parentKnows = s.state.State()
	return nil
}

// begin takes up what the previous execution has left, or lets a new run start.
func (s *shell) begin() {
	s.dispatch(s.state.Owed(), true)
	s.admit()
	for _, m := range s.launch.Inbox {
		s.deliver(m)
	}
}

func (s *shell) pending() bool {
	return len(s.todo) > 0 || s.news.Len() > 0 || s.steer.Len() > 0 && !s.closing() || s.askedToCancel()
}

// askedToCancel reports a cancellation by Temporal's own means, which the next execution would not hear of.
func (s *shell) askedToCancel() bool { return !s.cancelled && s.outer.Err() != nil }

func (s *shell) closing() bool { return s.launch.closesAt(&s.state) }

// full reports that it is time to continue as new, so that nothing more is started.
func (s *shell) full() bool {
	info := workflow.GetInfo(s.ctx)
	return (s.moved || s.consumed > 0) &&
		(info.GetCurrentHistoryLength() >= s.launch.Pace.Events ||
			info.GetCurrentHistorySize()-s.firstSize >= historyBudget)
}

// step applies what has happened, records it, and then acts on it. Messages
// come first, so that an answer in time beats a deadline that is noticed late.
func (s *shell) step() {
	for !s.closing() {
		m, ok := poll[message](s.steer)
		if !ok {
			break
		}
		s.deliver(m)
	}
	for {
		n, ok := poll[news](s.news)
		if !ok {
			break
		}
		s.applyNews(n)
	}
	if s.askedToCancel() {
		s.cancelled = true
		s.tryApply(core.Input{Kind: core.Cancel})
	}
	todo := s.todo
	s.todo = nil
	for _, do := range todo {
		do()
	}
	s.record()
	if fresh, _ := s.state.Fresh(); fresh > s.freshRetries {
		s.freshRetries = fresh
		s.removeSpentState(&s.launch.Header, &s.state)
	}
	commands := slices.Clone(s.fx.Commands)
	s.fx.Reset()
	s.dispatch(commands, false)
	s.release()
	s.announce()
}

// poll takes the next signal from a channel, if one has come.
func poll[T any](c workflow.ReceiveChannel) (signal T, ok bool) {
	ok = c.ReceiveAsync(&signal)
	return signal, ok
}

func (s *shell) later(do func()) { s.todo = append(s.todo, do) }

// await has the main loop call then once a future is ready. The execution stays open until it has.
func (s *shell) await(f workflow.Future, value any, then func(error)) {
	s.busy++
	s.watch(f, value, func(err error) {
		s.busy--
		then(err)
	})
}

func (s *shell) watch(f workflow.Future, value any, then func(error)) {
	workflow.Go(s.ctx, func(ctx workflow.Context) {
		err := f.Get(ctx, value)
		s.later(func() { then(err) })
	})
}

func (s *shell) now() core.Time { return core.TimeOf(workflow.Now(s.ctx)) }

func (s *shell) apply(in core.Input) error {
	in.At = max(s.now(), in.Due)
	s.unrecorded += len(in.Data)
	return s.state.Apply(&in, &s.fx)
}

// tryApply applies an input whose refusal can only mean that it has come too late to matter.
func (s *shell) tryApply(in core.Input) { _ = s.apply(in) }

func (s *shell) deliver(m message) {
	s.consumed++
	if m.Kind > core.Skip && m.Kind != core.Retry {
		return
	}
	err := s.accept(m)
	if err == nil {
		err = s.apply(m.input())
	}
	if err != nil {
		s.tryApply(backend.Refused(err))
	} else if m.Kind == core.Retry {
		s.unstall()
		s.admit()
	}
}

// spend makes room for a command, if need be by ending the workflow task.
func (s *shell) spend(size int) {
	const overhead = 512
	if workflow.GetInfo(s.ctx).GetCurrentHistoryLength() == s.task && s.spent+size > taskBudget {
		_ = workflow.Sleep(s.ctx, time.Millisecond) // nothing cancels s.ctx
	}
	if task := workflow.GetInfo(s.ctx).GetCurrentHistoryLength(); task != s.task {
		s.task, s.spent = task, 0
	}
	s.spent += size + overhead
}

// announce shows a change of state in lists, and to the parent.
func (s *shell) announce() {
	state := s.state.State()
	if state != s.listed && state != core.Succeeded {
		s.listed = state
		_ = workflow.UpsertMemo(s.ctx, s.launch.memo(state)) // it fails only for an empty memo
	}
	if state != s.parentKnows && !s.closing() {
		s.parentKnows = state
		s.reportToParent()
	}
}

// close ends the execution in the way that Temporal's own tools will read rightly.
func (s *shell) close() (none converter.RawValue, _ error) {
	s.giveTurn()
	s.reportToParent()
	switch outcome := backend.OutcomeOf(&s.state); outcome.State {
	case core.Succeeded:
		s.removeSpentState(&s.launch.Header, &s.state)
		return pack(outcomeOf(backend.Result{Data: s.state.Root().Result()}, nil)), nil
	case core.Aborted:
		return none, sdk.NewCanceledError()
	default:
		return none, sdk.NewNonRetryableApplicationError(outcome.Message, "RunFailed", nil, outcome.Step)
	}
}
