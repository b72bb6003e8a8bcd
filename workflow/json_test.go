package workflow_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/fp"
	"github.com/millrace/millrace/workflow"
)

func refusesOutput[O any](t *testing.T, output O, want string) {
	t.Helper()
	engine, err := workflow.Open(t.Context(), workflow.Memory())
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	wf := workflow.New[int]("lossy")
	workflow.Step(wf, "give", func(context.Context, int) (O, error) { return output, nil })
	run, err := wf.Start(t.Context(), engine, 0)
	if err == nil {
		err = run.Wait(t.Context())
	}
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%#v gave %v, want %s", output, err, want)
	}
}

func TestAnOutputHiddenByAMarshallerIsRefused(t *testing.T) {
	type total struct{ sum int }
	type stamped struct {
		time.Time
		Sum int
	}
	refusesOutput(t, fp.Ok(total{sum: 1}), "sum is unexported")
	refusesOutput(t, stamped{}, "would lose its field Sum")
	refusesOutput(t, fp.Some[*int](nil), "holds nil or None")
	refusesOutput(t, fp.Some[any](int64(1<<53+1)), "9007199254740993 would lose digits")
}
