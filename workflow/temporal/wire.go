package temporal

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/policy"
)

// The types of this file are stored in histories, as JSON.
// Version 2 is that of a run which has had a [core.Revision]. Any other is written as version 1.
const (
	plainVersion  = 1
	formatVersion = 2
)

// These keep a payload below Temporal's 2 MB, with base64, and a history below its 50 MB.
const (
	maxValue   = 1 << 20
	maxPacked  = 1900 << 10
	maxJournal = 16 << 20
	chunkSize  = 1 << 20
	longestID  = 1000
	// A larger journal is read from the previous execution, not handed to the next.
	maxHandedOn = 256 << 10
)

// Names in Temporal.
const (
	steerSignal = "millrace.steer"
	newsSignal  = "millrace.news"
	memoKey     = "millrace"
	loadType    = "millrace.load"
)

func checkSize(what string, size int) error {
	if size <= maxValue {
		return nil
	}
	return fmt.Errorf("%s is %w: %d bytes, and the limit is %d MiB on Temporal; "+
		"put the data into a file or a table and pass its name",
		what, backend.ErrTooLarge, size, maxValue>>20)
}

var errFull = policy.Permanent(fmt.Errorf("the run's state is %w: the limit is %d MiB on Temporal; "+
	"return less from its steps, or move work into child runs",
	backend.ErrTooLarge, maxJournal>>20))

// pace is what a run keeps of its starter's options.
type pace struct {
	Heartbeat time.Duration `json:"heartbeat_ns"`
	Events    int           `json:"events"`
}

// A launch is the input of each of a run's executions: the first, one that
// continues as new, and a retry. The journal so far is its snapshot.
type launch struct {
	Version int            `json:"version"`
	Header  journal.Header `json:"header"`
	Plan    plan           `json:"plan"`
	Pace    pace           `json:"pace"`
	Parent  *link          `json:"parent,omitempty"`
	Turn    turn           `json:"turn,omitzero"`
	// FirstShape is that with which the journal begins, if a retry has brought another Plan.
	FirstShape json.RawMessage `json:"first_shape,omitempty"`

	// The journal is the first Base bytes of the Previous execution's, then Tail.
	Previous string `json:"previous,omitempty"`
	Base     int    `json:"base,omitempty"`
	Tail     []byte `json:"tail,omitempty"`

	Observed int64            `json:"observed,omitempty"` // events that observers have had
	Inbox    []message        `json:"inbox,omitempty"`
	Reports  []journal.Report `json:"reports,omitempty"`
}

// decode looks at the version first, as all else may differ in a later one.
func (l *launch) decode(get func(...any) error) error {
	var head struct{ Version int }
	switch err := get(&head); {
	case err != nil:
		return err
	case head.Version > formatVersion:
		return fmt.Errorf("the run has format %d and this program knows up to %d: %w",
			head.Version, formatVersion, core.ErrNewer)
	case head.Version < 1:
		return errors.New("the workflow is not a Millrace run; give Millrace a task queue of its own")
	}
	return get(l)
}

// A link leads from a child run to its parent's step.
type link struct {
	Step   core.Ref `json:"step"`
	Result string   `json:"result,omitempty"`
	Line   []string `json:"line"` // the workflows of all ancestors
}

// next returns the launch of the execution after the given one, which has log as its journal.
func (l launch) next(execution string, log []byte, seq int64, reports []journal.Report) *launch {
	l.Previous = execution
	l.Base = len(log)
	l.Tail = nil
	l.Inbox = nil
	l.Observed = seq
	if len(log) <= maxHandedOn {
		l.Base = 0
		l.Tail = bytes.Clone(log)
	}
	first := len(reports)
	for size := 0; first > 0 && size < maxHandedOn/2; first-- {
		size += len(reports[first-1].Data) + len(reports[first-1].Step)
	}
	l.Reports = reports[first:]
	return &l
}

// closesAt reports that an execution has no more to do. One that its timeout has
// suspended stays open, unless it is a child, which its parent retries.
func (l *launch) closesAt(state *core.Run) bool {
	return state.State().Finished() || state.Ended() && l.Parent != nil
}

// apply adds an input to the journal before the execution starts, so that it shows with no worker up.
func (l *launch) apply(state *core.Run, in core.Input) error {
	var fx core.Effects
	in.At = now()
	if err := state.Apply(&in, &fx); err != nil {
		return err
	}
	l.Tail = appendFrame(l.Tail, fx.Frame)
	return nil
}

func (l *launch) memo(state core.State) map[string]any {
	return map[string]any{memoKey: pack(summary{l.Header, l.Plan.Workflow, l.Plan.Version, state})}
}

// A summary is a run's entry in a list. Its State is not updated on success.
type summary struct {
	journal.Header
	Workflow, Version string
	State             core.State
}

// An entry is a marker in the history, with the next bytes of the journal.
// One at the offset of a frame that is incomplete begins that frame again.
type entry struct {
	Offset   int              `json:"offset"`
	Bytes    []byte           `json:"bytes,omitempty"`
	Refused  string           `json:"refused,omitempty"`  // why a signal was
	Consumed int              `json:"consumed,omitempty"` // messages of this execution
	Reports  []journal.Report `json:"reports,omitempty"`
}

// A message is an input from outside the workflow's code.
type message struct {
	Kind  core.InputKind  `json:"kind"`
	Name  string          `json:"name,omitempty"`
	Data  json.RawMessage `json:"data,omitempty"`
	Sent  core.Time       `json:"sent,omitempty"`
	Fresh bool            `json:"fresh,omitempty"`
}

func (m message) input() core.Input {
	return core.Input{Kind: m.Kind, Name: m.Name, Data: m.Data, Sent: m.Sent, Fresh: m.Fresh}
}

// news comes from a child run, or from the queue of a workflow with MaxRuns.
type news struct {
	Turn  bool       `json:"turn,omitempty"`
	Step  core.Ref   `json:"step"`
	Seq   int64      `json:"seq"`
	State core.State `json:"state"`
	Ended *outcome   `json:"ended,omitempty"`
}

// A call is the input of an activity that runs a step's code.
type call struct {
	Run   string       `json:"run"`
	Step  core.Ref     `json:"step"`
	Phase core.Phase   `json:"phase"`
	Plan  journal.Hash `json:"plan"`
	// Length is that of the journal. A short one comes along, with the header.
	Length  int             `json:"length"`
	Journal []byte          `json:"journal,omitempty"`
	Header  *journal.Header `json:"header,omitempty"`
	Child   bool            `json:"child,omitempty"`
	// Stopped gives the step a context that has ended; see [core.Run.MustReport].
	Stopped bool `json:"stopped,omitempty"`
}

// An outcome is what came of a call.
type outcome struct {
	Output    json.RawMessage `json:"output,omitempty"`
	Error     *string         `json:"error,omitempty"`
	Permanent bool            `json:"permanent,omitempty"`
	After     time.Duration   `json:"after_ns,omitempty"`
	Code      string          `json:"code,omitempty"`
	Stalls    bool            `json:"stalls,omitempty"`
	Turn      *core.Turn      `json:"turn,omitempty"`
	Undo      core.UndoNews   `json:"undo,omitempty"`

	Notes   []message        `json:"notes,omitempty"`
	Reports []journal.Report `json:"reports,omitempty"`
	// For a child: what to start, or else where it stands.
	Launch *launch `json:"launch,omitempty"`
	News   *news   `json:"news,omitempty"`
}

func outcomeOf(result backend.Result, err error) outcome {
	if err == nil || errors.Is(err, backend.ErrTooLarge) { // the limit here is the lower one
		err = cmp.Or(policy.Permanent(checkSize("the result", len(result.Data))), err)
	}
	o := outcome{Turn: result.Turn, Undo: result.Undo}
	if err == nil {
		o.Output = result.Data
		return o
	}
	if stall, ok := errors.AsType[*core.Stall](err); ok {
		err, o.Stalls = stall, true
	}
	o.Error, o.Code, o.Permanent = new(core.Describe(err)), core.CodeOf(err), policy.IsPermanent(err)
	o.After, _ = policy.RetryAfter(err)
	return o
}

func failure(err error) *outcome { return new(outcomeOf(backend.Result{}, err)) }

func (o *outcome) err() error {
	if o.Error == nil {
		return nil
	}
	if o.Stalls {
		return &core.Stall{Reason: *o.Error}
	}
	err := policy.After(core.RebuildError(*o.Error, o.Code, false), o.After)
	if o.Permanent {
		return policy.Permanent(err)
	}
	return err
}

// pack encodes v itself, as the SDK would escape HTML within the JSON of steps.
func pack(v any) converter.RawValue {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(err) // the JSON of steps has been checked
	}
	return converter.NewRawValue(&commonpb.Payload{
		Metadata: map[string][]byte{converter.MetadataEncoding: []byte(converter.MetadataEncodingJSON)},
		Data:     data.Bytes(),
	})
}

func sizeOf(v converter.RawValue) int { return len(v.Payload().GetData()) }

// unpack decodes the first of a history event's payloads.
func unpack[T any](c converter.DataConverter, payloads ...*commonpb.Payload) (value T, err error) {
	err = unpackInto(c, payloads, &value)
	return value, err
}

func unpackInto(c converter.DataConverter, payloads []*commonpb.Payload, target any) error {
	if len(payloads) == 0 || payloads[0] == nil {
		return fmt.Errorf("%w: a payload is missing", core.ErrDamaged)
	}
	if err := c.FromPayload(payloads[0], target); err != nil {
		return fmt.Errorf("cannot read the history: %w; if the client has its own data converter, "+
			"give it to temporal.DataConverter too", err)
	}
	return nil
}

func appendFrame(log, frame []byte) []byte {
	if len(frame) == 0 {
		return log
	}
	return append(binary.AppendUvarint(log, uint64(len(frame))), frame...)
}

// fold replays the whole frames at the start of log, and returns their length.
func fold(state *core.Run, log []byte, seen func(core.Event, *core.Step)) (done int, err error) {
	for err == nil {
		size, head := binary.Uvarint(log[done:])
		if head <= 0 || size > uint64(len(log)-done-head) {
			break
		}
		start := done + head
		done = start + int(size)
		err = state.Replay(log[start:done:done], seen)
	}
	return done, err
}

func now() core.Time { return core.TimeOf(time.Now()) }

// workflowID keeps the runs of different queues apart.
func workflowID(queue, run string) string { return queue + "/" + run }
