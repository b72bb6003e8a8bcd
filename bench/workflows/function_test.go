package workflows

import (
	"context"
	"fmt"
	"testing"

	"github.com/millrace/millrace/workflow"
)

// calls returns a function that makes n calls, each on the output of the one before.
func calls(n int) (*workflow.Workflow[int], *workflow.Node[int]) {
	w := workflow.New[int]("calls")
	return w, workflow.Func(w, "f", func(f *workflow.Flow, sum int) (_ int, err error) {
		for i := 0; i < n && err == nil; i++ {
			sum, err = workflow.Do(f, "step", func(ctx context.Context) (int, error) { return step(ctx, sum) })
		}
		return sum, err
	})
}

func BenchmarkFunction(b *testing.B) {
	w, last := calls(chainLength)
	for _, runs := range []int{1, 100} {
		name := fmt.Sprintf("Calls%dx%d/impl=", chainLength, runs)
		for _, kind := range []string{"relaxed", "synced"} {
			b.Run(name+kind, func(b *testing.B) {
				measure(b, runs*chainLength, atOnce(runs, checkedRunner(w, last, open(b, kind))))
			})
		}
		b.Run(name+"dbos", func(b *testing.B) { measure(b, runs*chainLength, atOnce(runs, dbosRunner(b))) })
	}
}
