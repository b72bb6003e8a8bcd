package temporal

import (
	"context"
	"slices"
	"testing"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/millrace/millrace/workflow"
)

// tickets counts those that have reached the turns of a workflow.
func (l *lab) tickets(name string) (n int) {
	events := l.client.GetWorkflowHistory(l.ctx, turnsID(l.queue, name), "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		if err != nil { // there are no turns yet
			return 0
		}
		if event.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED {
			n++
		}
	}
	return n
}

func TestTurnsGoByPriorityAndThenByArrival(t *testing.T) {
	t.Parallel()
	l := newLab(t, nil)
	begun := make(chan string, 5)
	w := workflow.New[string]("desk", workflow.MaxRuns(1))
	workflow.Await[none](w, "go")
	workflow.Step(w, "note", func(_ context.Context, name string) (none, error) {
		begun <- name
		return none{}, nil
	})
	e := l.open(l.backend())
	var runs []*workflow.Run
	for i, c := range []struct {
		name     string
		priority int
	}{{"first", -9}, {"low", -1}, {"old", 0}, {"high", 5}, {"new", 0}} {
		run, err := w.Start(l.ctx, e, c.name, workflow.Priority(c.priority))
		l.ok(err)
		runs = append(runs, run)
		l.until(func() bool { return l.tickets("desk") > i && len(begun) > 0 })
	}
	for _, run := range runs {
		l.ok(run.Signal(l.ctx, "go", nil))
	}
	var got []string
	for _, run := range runs {
		l.ok(run.Wait(l.ctx))
		got = append(got, <-begun)
	}
	if want := []string{"first", "high", "old", "new", "low"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
