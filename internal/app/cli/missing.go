package cli

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/workflow"
)

// reportMissing returns the secrets and input files that the run would lack, and shows the doubts. Resumed may be nil.
func (r *runCall) reportMissing(ctx context.Context, resumed *workflow.Status) error {
	if resumed != nil && resumed.State.Finished() {
		return nil
	}
	problems, err := r.missing(ctx, resumed)
	if err != nil {
		return err
	}
	for _, problem := range problems.All() {
		if problem.Warning {
			r.console.display.Printf("%v", problem)
		}
	}
	return problems.Err()
}

func (r *runCall) missing(ctx context.Context, resumed *workflow.Status) (*yamlnode.Problems, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	at := r.at
	if resumed != nil {
		dir = cmp.Or(resumed.Labels[compile.DirLabel], dir)
		at = resumed.Labels[compile.TimeLabel]
	}
	intent := compile.Intent{Inputs: r.inputs, Dir: dir, At: time.Now(), Resumed: resumed}
	if given, err := time.Parse(time.RFC3339, at); err == nil {
		intent.At = given
	}
	return r.file.Missing(ctx, intent), nil
}
