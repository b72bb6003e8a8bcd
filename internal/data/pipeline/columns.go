package pipeline

import (
	"context"

	"github.com/millrace/millrace/internal/data/op"
)

func stagesOf(steps []Step) []op.Stage {
	stages := make([]op.Stage, len(steps))
	for i, s := range steps {
		stages[i] = s.Stage
	}
	return stages
}

// warnOfMissedColumns is for the end of a step.
func (j *Job) warnOfMissedColumns() {
	rows := "among all the rows"
	if j.resume.Saved != nil {
		rows = "among the rows since the step was resumed"
	}
	for _, s := range j.AllSteps() {
		missed := s.watch.Missed()
		if dedupe, ok := s.Stage.(*op.Dedupe); ok && missed != nil {
			missed[len(missed)-1] += dedupe.Loss(len(missed), s.meter.after.out.Load()-s.meter.out.Load())
		}
		for _, text := range missed {
			j.Say(s.Place+": "+rows+", "+text, true)
		}
	}
}

// headEmptyFiles gives its columns to each file that has been waiting for those of a first row in vain.
func (w *setWriter) headEmptyFiles(ctx context.Context) error {
	for i, r := range w.routes {
		if _, isFile := r.sink.(FileSink); !isFile || len(r.ofNoRows) == 0 || r.columns() != nil {
			continue
		}
		if err := w.outputs[i].Write(ctx, &Lane{Columns: r.ofNoRows}); err != nil {
			return err
		}
	}
	return nil
}
