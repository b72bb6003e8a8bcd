package temporal

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/workflow"
)

var record = flag.Bool("record", false, "write testdata for a new format version")

// recorded is the workflow of the files in testdata, and must stay as it is.
func recorded() (*workflow.Workflow[none], *workflow.Node[int]) {
	inner := workflow.New[none]("inner", workflow.MaxRuns(1))
	seven := workflow.Step(inner, "seven", constant(7))
	w := workflow.New[none]("recorded", workflow.RunTimeout(50*365*24*time.Hour))
	list := workflow.Step(w, "list", func(ctx context.Context, _ none) ([]int, error) {
		if workflow.Info(ctx).Attempt == 1 {
			return nil, errors.New("boom")
		}
		return []int{1, 2}, workflow.Emit(ctx, "listed", 2)
	}, workflow.Retry(policy.Retry{Attempts: 2, Delay: 10 * time.Millisecond}))
	each := workflow.Each(w, "each", list, func(_ context.Context, n int) (int, error) { return 10 * n, nil }, workflow.Concurrency(2))
	child := workflow.Child(w, "child", inner, seven, constant(none{}), workflow.After(each))
	paid := workflow.Await[int](w, "paid", workflow.After(child))
	return w, workflow.Step(w, "sum", func(ctx context.Context, _ none) (int, error) {
		return each.Output(ctx)[1] + child.Output(ctx) + paid.Output(ctx), nil
	}, workflow.After(paid))
}

func (l *lab) finishRecorded(run *workflow.Run, sum *workflow.Node[int]) {
	l.Helper()
	l.says(run.Wait(l.ctx, workflow.UntilSuspended()), "suspended")
	l.ok(run.Signal(l.ctx, "paid", 100))
	if got := result(l, run, sum); got != 127 {
		l.Errorf("got %d", got)
	}
}

func replay(history *historypb.History) error {
	replayer := worker.NewWorkflowReplayer()
	registerWorkflows(replayer, nil, nil, new(driver).removeSpentState) // replay asks for no code
	return replayer.ReplayWorkflowHistory(silent, history)
}

func TestFreshHistoriesReplay(t *testing.T) {
	t.Parallel()
	l := newLab(t, nil)
	w, sum := recorded()
	l.finishRecorded(l.start(l.open(l.backend(HistoryEvents(30))), w), sum)
	histories := l.histories("run")
	if len(histories) < 2 {
		t.Fatal("the run did not continue as new")
	}
	if *record {
		l.save("snapshot", started(histories[1]).GetInput().GetPayloads()[0].GetData())
	}
	for i, history := range append(histories, l.histories("run~child")...) {
		l.ok(replay(history))
		if *record {
			l.save(fmt.Sprint("history", i), portable(history))
		}
	}
}

// portable returns a history as JSON that says nothing of the machine.
func portable(history *historypb.History) []byte {
	for _, event := range history.GetEvents() {
		if scheduled := event.GetWorkflowTaskScheduledEventAttributes(); scheduled != nil {
			scheduled.TaskQueue = nil // it is named after the host
		}
	}
	return check.Must(temporalproto.CustomJSONMarshalOptions{}.Marshal(history))
}

func (l *lab) save(name string, data []byte) {
	l.ok(os.WriteFile(fmt.Sprintf("testdata/v%d-%s.json", formatVersion, name), data, 0o666))
}

func testdata(t *testing.T, pattern string) map[string][]byte {
	files := map[string][]byte{}
	names, err := filepath.Glob("testdata/" + pattern)
	for _, name := range names {
		if files[name], err = os.ReadFile(name); err != nil {
			break
		}
	}
	if err != nil || len(files) == 0 {
		t.Fatalf("testdata/%s: %d files, %v", pattern, len(files), err)
	}
	return files
}

// A failure here means that the change would strand the runs that are under way.
func TestRecordedHistoriesReplay(t *testing.T) {
	for name, data := range testdata(t, "v*-history*.json") {
		history, err := client.HistoryFromJSON(bytes.NewReader(data), client.HistoryJSONOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if err := replay(history); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		for _, event := range history.GetEvents() {
			event.EventTime.Seconds++ // which changes the journal, and no command
		}
		if err := replay(history); err == nil || !strings.Contains(err.Error(), errDiverged.Error()) {
			t.Errorf("%s with other times: %v", name, err)
		}
	}
}

// reworded returns a history as a version would have written it that says the same at greater length.
func reworded(t *testing.T, history *historypb.History, text string) *historypb.History {
	const more = ", as it were"
	shift := 0
	for _, event := range history.GetEvents() {
		for _, payload := range event.GetMarkerRecordedEventAttributes().GetDetails()["data"].GetPayloads() {
			var e entry
			if err := json.Unmarshal(payload.GetData(), &e); err != nil {
				t.Fatal(err)
			}
			e.Offset += shift
			if _, head := binary.Uvarint(e.Bytes); bytes.Contains(e.Bytes, []byte(text)) {
				before := len(e.Bytes)
				e.Bytes = appendFrame(nil, bytes.ReplaceAll(e.Bytes[head:], encoded(text), encoded(text+more)))
				shift += len(e.Bytes) - before
			}
			payload.Data = pack(e).Payload().GetData()
		}
	}
	if shift == 0 {
		t.Fatalf("the history does not say %q", text)
	}
	return history
}

func encoded(text string) []byte {
	enc := codec.NewEncoder(codec.Borsh, nil)
	enc.WriteString(text)
	return enc.Bytes()
}

func TestReplayIgnoresWordingButNotNames(t *testing.T) {
	t.Parallel()
	l, w := newLab(t, nil), workflow.New[none]("worded")
	late := workflow.Await[none](w, "late", workflow.Timeout(time.Millisecond), workflow.Optional())
	last := workflow.Step(w, "last", func(ctx context.Context, _ none) (int, error) { return 1, workflow.Emit(ctx, "a name", 1) }, workflow.After(late))
	result(l, l.start(l.open(l.backend()), w), last)
	l.ok(replay(reworded(t, l.histories("run")[0], "timed out after 1ms")))
	l.says(replay(reworded(t, l.histories("run")[0], "a name")), errDiverged.Error())
}

func TestAFrameThatAnotherVersionBeganIsBegunAgain(t *testing.T) {
	def := &backend.Definition{Name: "empty", Root: backend.NewRoot()}
	if _, err := def.Graph(); err != nil {
		t.Fatal(err)
	}
	start := func(text string) (*launch, []byte) {
		l, state, fx := &launch{Plan: planOf(def)}, new(core.Run), new(core.Effects)
		graph, _ := l.graph()
		state.Init(graph)
		_ = state.Apply(&core.Input{Kind: core.Start, Data: bytes.Repeat([]byte("1"), chunkSize)}, fx)
		_ = state.Apply(&core.Input{Kind: core.Warn, Name: text}, fx)
		return l, appendFrame(nil, fx.Frame)
	}
	l, old := start("old")
	_, own := start("and new")
	s, r := new(shell), &reader{launch: l}
	graph, _ := l.graph()
	r.state.Init(graph)
	for _, frame := range [][]byte{old, own, own} {
		e := s.nextEntry(0, frame, true)
		s.log = append(s.log[:e.Offset], e.Bytes...)
		if err := r.putMarked(e); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(r.log, own) || r.folded != len(own) {
		t.Errorf("%d bytes were read and %d folded, of %d", len(r.log), r.folded, len(own))
	}
}

// Histories hold these, so a change would strand or mislead the runs that are under way.
func TestStoredNumbersAndNamesStay(t *testing.T) {
	got := fmt.Sprintf("%d %d %[2]v %d",
		[]core.InputKind{core.Signal, core.Decide, core.Cancel, core.Skip, core.Retry, core.Emit, core.SetContext, core.Warn},
		[]core.Phase{core.Guarding, core.Preparing, core.Testing, core.Running},
		[]core.State{core.Active, core.Suspended, core.Succeeded, core.Broken, core.Aborted})
	if want := "[1 2 3 4 7 13 14 15] [1 2 3 4] [guarding preparing testing running] [0 1 2 3 4]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func (l *lab) launch(snapshot []byte) {
	l.Helper()
	_, err := l.client.ExecuteWorkflow(l.ctx, client.StartWorkflowOptions{ID: workflowID(l.queue, "run"), TaskQueue: l.queue}, "recorded", json.RawMessage(snapshot))
	l.ok(err)
}

func TestRecordedSnapshotsGoOn(t *testing.T) {
	t.Parallel()
	for _, snapshot := range testdata(t, "v*-snapshot.json") {
		l := newLab(t, nil)
		l.launch(snapshot)
		w, sum := recorded()
		l.finishRecorded(l.open(l.backend(), workflow.Register(w)).Run("run"), sum)
	}
}

func TestANewerSnapshotIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	l := newLab(t, nil)
	l.launch(fmt.Appendf(nil, `{"version": %d, "plan": "of another kind"}`, formatVersion+1))
	w, _ := recorded()
	if _, err := l.open(l.backend(), workflow.Register(w)).Run("run").Status(l.ctx); !errors.Is(err, core.ErrNewer) {
		t.Errorf("got %v", err)
	}
	l.until(func() bool { // the task fails, and not the run
		for _, event := range l.histories("run")[0].GetEvents() {
			if failure := event.GetWorkflowTaskFailedEventAttributes().GetFailure(); failure != nil {
				l.says(errors.New(failure.GetMessage()), "newer Millrace")
				return true
			}
		}
		return false
	})
	l.ok(l.client.TerminateWorkflow(l.ctx, workflowID(l.queue, "run"), "", "done"))
}
