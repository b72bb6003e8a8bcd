package temporal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// A reader rebuilds a run from the histories of its executions, outside workflow code.
//
// log is the run's journal as far as it has been read, and state is the fold of
// its first folded bytes. It is not safe for concurrent use.
type reader struct {
	d      *driver
	id     string
	events client.HistoryEventIterator
	seen   func(core.Event, *core.Step)

	launch    *launch
	execution string
	loads     map[int64]bool // the activities that bring the previous journal
	messages  []message
	consumed  int
	closed    bool
	closing   *historypb.HistoryEvent
	successor string // the execution that continues this one

	log     []byte
	folded  int
	added   int     // by cutOff, at the end of log
	bound   *launch // whose rules state has
	state   core.Run
	reports reports
}

// turnTo goes on with an execution of the run, or with its latest.
func (r *reader) turnTo(ctx context.Context, execution string, follow bool) {
	r.events = r.d.client.GetWorkflowHistory(ctx, workflowID(r.d.queue, r.id), execution, follow,
		enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	r.execution = execution
	r.successor = ""
	r.closed = false
	r.messages = nil
	r.consumed = 0
	r.loads = map[int64]bool{}
}

// read returns a run as it stands.
func (d *driver) read(ctx context.Context, id string) (*reader, error) {
	r := &reader{d: d, id: id}
	return r, r.readAll(ctx, "")
}

func (r *reader) readAll(ctx context.Context, execution string) (err error) {
	r.turnTo(ctx, execution, false)
	for err == nil {
		err = r.next()
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if r.ready() {
		return nil
	}
	previous := &reader{d: r.d, id: r.id} // no worker has brought its journal over yet
	if err := previous.readAll(ctx, r.launch.Previous); err != nil {
		return err
	}
	if len(previous.log) < r.launch.Base {
		return fmt.Errorf("%w: the previous execution's journal is cut short", core.ErrDamaged)
	}
	if err := r.put(0, previous.log[:r.launch.Base]); err != nil {
		return err
	}
	return r.cutOff()
}

// follow reads on, as events come, until done says so or the run's last execution has closed.
func (r *reader) follow(ctx context.Context, done func() bool) error {
	r.turnTo(ctx, "", true)
	for !r.ready() || !done() {
		switch err := r.next(); {
		case err == nil:
		case !errors.Is(err, io.EOF):
			return err
		case r.successor != "":
			r.turnTo(ctx, r.successor, true)
		case !r.ready():
			return r.readAll(ctx, r.execution)
		default:
			return nil
		}
	}
	return nil
}

// ready reports that the state is at least that with which the execution began.
func (r *reader) ready() bool { return r.launch != nil && r.folded >= r.launch.Base+len(r.launch.Tail) }

// next takes in one event, or returns io.EOF.
func (r *reader) next() error {
	if !r.events.HasNext() {
		return io.EOF
	}
	event, err := r.events.Next()
	if is[*serviceerror.NotFound](err) {
		return journal.ErrNotFound
	} else if err != nil {
		return err
	}
	switch c := r.d.converter; event.GetEventType() {
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED:
		return r.begin(event.GetWorkflowExecutionStartedEventAttributes())
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED:
		signal := event.GetWorkflowExecutionSignaledEventAttributes()
		m, err := unpack[message](c, signal.GetInput().GetPayloads()...)
		if err == nil && signal.GetSignalName() == steerSignal {
			r.messages = append(r.messages, m) // the workflow drops what does not decode, too
		}
	case enumspb.EVENT_TYPE_MARKER_RECORDED:
		marker := event.GetMarkerRecordedEventAttributes()
		if marker.GetMarkerName() != "SideEffect" {
			return nil
		}
		e, err := unpack[entry](c, marker.GetDetails()["data"].GetPayloads()...)
		if err != nil {
			return err
		}
		r.consumed = max(r.consumed, e.Consumed)
		r.reports.add(e.Reports...)
		return r.putMarked(e)
	case enumspb.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED:
		if event.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName() == loadType {
			r.loads[event.GetEventId()] = true
		}
	case enumspb.EVENT_TYPE_ACTIVITY_TASK_COMPLETED:
		if done := event.GetActivityTaskCompletedEventAttributes(); r.loads[done.GetScheduledEventId()] {
			e, err := unpack[entry](c, done.GetResult().GetPayloads()...)
			if err != nil {
				return err
			}
			return r.put(e.Offset, e.Bytes)
		}
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW:
		r.successor = event.GetWorkflowExecutionContinuedAsNewEventAttributes().GetNewExecutionRunId()
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED, enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED,
		enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CANCELED,
		enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED, enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_TIMED_OUT:
		r.closed, r.closing = true, event
		return r.cutOff()
	}
	return nil
}

func (r *reader) begin(started *historypb.WorkflowExecutionStartedEventAttributes) error {
	var l launch
	get := func(into ...any) error { return unpackInto(r.d.converter, started.GetInput().GetPayloads(), into[0]) }
	if err := l.decode(get); err != nil {
		return err
	}
	if r.launch == nil {
		graph, err := l.initial()
		if err != nil {
			return err
		}
		r.state.Init(graph)
	}
	r.launch, r.messages = &l, l.Inbox
	if r.execution == "" {
		r.execution = started.GetOriginalExecutionRunId()
	}
	r.added = 0
	r.reports.add(l.Reports...)
	return r.put(0, nil)
}

// putMarked drops the beginning of a frame that an entry begins again.
func (r *reader) putMarked(e entry) error {
	switch {
	case e.Offset < r.folded:
		return nil
	case e.Offset == r.folded:
		r.log = r.log[:r.folded]
	}
	return r.put(e.Offset, e.Bytes)
}

// put adds bytes of the journal, of which it may have some already.
func (r *reader) put(offset int, data []byte) error {
	extend := func(offset int, data []byte) {
		if have := len(r.log) - offset; have >= 0 && have < len(data) {
			r.log = append(r.log, data[have:]...)
		}
	}
	if offset > len(r.log) {
		return fmt.Errorf("%w: a part of it is missing from the history", core.ErrDamaged)
	}
	extend(offset, data)
	extend(r.launch.Base, r.launch.Tail)
	n, err := fold(&r.state, r.log[r.folded:], r.seen)
	r.folded += n
	if err == nil && r.ready() && r.bound != r.launch {
		r.bound = r.launch
		err = r.launch.bind(&r.state)
	}
	return err
}

// cutOff cancels a run whose execution was ended from outside. All readers add the same events, each in its own words.
func (r *reader) cutOff() error {
	if !r.closed || !r.ready() || r.launch.closesAt(&r.state) {
		return nil
	}
	event := r.closing
	r.log = r.log[:r.folded:r.folded]
	graph, _ := r.launch.initial() // it has been read before
	var state core.Run
	var fx core.Effects
	state.Init(graph)
	if _, err := fold(&state, r.log, nil); err != nil {
		return err
	}
	if err := r.launch.bind(&state); err != nil {
		return err
	}
	tell := func(in core.Input) {
		in.At = core.TimeOf(event.GetEventTime().AsTime())
		_ = state.Apply(&in, &fx) // nothing is lost if it comes too late
	}
	why := event.GetWorkflowExecutionTerminatedEventAttributes().GetReason() +
		event.GetWorkflowExecutionFailedEventAttributes().GetFailure().GetMessage()
	tell(core.Input{Kind: core.Warn, Name: "Temporal ended the run: " + why})
	cancel := core.Input{Kind: core.Cancel}
	if state.MayUndo() {
		cancel.Name = core.Abandon
	}
	for range 2 { // the second stops the hook of a run that was failing
		tell(cancel)
		for _, c := range state.Owed() {
			if c.Kind == core.Stop {
				tell(core.Input{Kind: core.Return, Step: c.Step.Ref(), Err: context.Canceled})
			}
		}
	}
	frame := appendFrame(nil, fx.Frame)
	r.added = len(frame)
	return r.put(r.folded, frame)
}

// inbox returns the messages that the workflow has yet to act on.
func (r *reader) inbox() []message { return r.messages[min(r.consumed, len(r.messages)):] }

// over reports that the run has ended and is not about to go on.
func (r *reader) over() bool {
	return r.state.State().Finished() || r.state.Ended() && !r.steered()
}

// stalled reports that the run waits for other code, and is not about to go on.
func (r *reader) stalled() bool { return r.state.Stalled() != "" && !r.state.Ended() && !r.steered() }

func (r *reader) steered() bool {
	return slices.ContainsFunc(r.inbox(), func(m message) bool { return m.Kind != core.Signal })
}

func (r *reader) snapshot() *backend.Snapshot {
	p := r.launch.Plan.stored()
	s := &backend.Snapshot{Source: p.Source, Run: &r.state, Record: journal.Record{
		Header: r.launch.Header, Workflow: p.Workflow, Version: p.Version, Plan: p.Hash,
		State: r.state.State(), Live: !r.state.Ended(),
	}}
	if r.state.Ended() {
		_, s.Ended = r.state.Root().Times()
	}
	for _, m := range r.inbox() {
		s.Inbox = append(s.Inbox, journal.Message{Run: r.id, Kind: m.Kind, Name: m.Name, Data: m.Data, Sent: m.Sent})
	}
	return s
}

// retry returns the launch of an execution that takes a closed one on.
func (r *reader) retry(in core.Input) (*launch, error) {
	stored := len(r.log) - r.added // a worker can fetch no more from the history
	l := r.launch.next(r.execution, r.log[:stored], r.state.Seq(), r.reports.all)
	l.Tail = append(l.Tail, r.log[stored:]...)
	for _, m := range r.inbox() {
		if m.Kind == core.Signal {
			l.Inbox = append(l.Inbox, m)
		}
	}
	if err := l.apply(&r.state, in); err != nil || in.Revision == nil {
		return l, err
	}
	l.Version = formatVersion
	if in.Revision.Shape == nil {
		return l, nil
	}
	return l, r.d.update(l, backend.UpdatedPlan(&r.state))
}

// update gives a launch the plan of an edited workflow.
func (d *driver) update(l *launch, p *journal.Plan) error {
	def, err := d.config.Rebuild(p)
	if err != nil {
		return err
	}
	d.learn(def)
	if l.FirstShape == nil {
		l.FirstShape = l.Plan.Shape
	}
	l.Plan = planOf(def)
	if size := sizeOf(pack(l)); size > maxPacked {
		return fault.Invalid.Errorf("the run and its edited workflow are %w: they take %d bytes, "+
			"which Temporal would refuse; start a new run", backend.ErrTooLarge, size)
	}
	return nil
}

// reports keeps the latest report of each stream, in the order in which they first came.
type reports struct {
	all   []journal.Report
	index map[[2]string]int
}

func (r *reports) add(more ...journal.Report) {
	for _, report := range more {
		key := [2]string{report.Step, report.Name}
		if i, found := r.index[key]; found {
			r.all[i] = report
			continue
		}
		if r.index == nil {
			r.index = map[[2]string]int{}
		}
		r.index[key] = len(r.all)
		r.all = append(r.all, report)
	}
}
