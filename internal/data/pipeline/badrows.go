package pipeline

import (
	"cmp"
	"context"
	"fmt"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/policy"
)

var badShape = &batch.Shape{Names: []string{"row", "file", "line", "stage", "reason"}, Fixed: true}

func describe(bad batch.BadRow) string {
	text := bad.Reason
	if bad.Stage != "read" {
		text = bad.Stage + ": " + text
	}
	if bad.File == "" {
		return text
	}
	return format.Place(bad.File, bad.Line) + ": " + text
}

// settle counts bad rows, and fails the step, skips them or sets them aside.
func (w *setWriter) settle(ctx context.Context, rows []batch.BadRow) error {
	t := &w.tally
	w.badRows.Reset()
	for _, bad := range rows {
		if w.Env.Secrets != nil {
			bad = w.Env.Secrets.Mask(bad)
		}
		w.metrics.recordBad(bad)
		w.keepForReport(bad)
		if !w.BadRows.Tolerate {
			cure := cmp.Or(w.BadRows.Cure, "on_bad_row can skip such rows or set them aside")
			return policy.Permanent(fmt.Errorf("%s (%s)", describe(bad), cure))
		}
		t.Rejected++
		if t.Rejected == 1 {
			t.firstBad = describe(bad)
		}
		if w.BadRows.Most >= 0 && t.Rejected > w.BadRows.Most {
			return w.tooManyBad(fmt.Sprint(w.BadRows.Most))
		}
		if w.badEncoder != nil {
			w.badRows.Add(rowFor(bad))
		}
	}
	if w.badRows.Len() == 0 {
		return nil
	}
	return w.badRows.Each(&w.scratch, false, func(t *batch.Table) error { return w.setAside(ctx, t) })
}

func rowFor(bad batch.BadRow) *batch.Row {
	values := []batch.Value{bad.Row, {}, {}, batch.OfText(bad.Stage), batch.OfText(bad.Reason)}
	if bad.Line > 0 {
		values[1], values[2] = batch.OfText(bad.File), batch.OfInt(bad.Line)
	}
	return &batch.Row{Shape: badShape, Values: values}
}

func (w *setWriter) setAside(ctx context.Context, t *batch.Table) error {
	data, failures := w.badEncoder.Append(w.badLane.Data[:0], t)
	if len(failures) > 0 {
		return failures[0].Err
	}
	w.badLane.Data = data
	w.metrics.badRows.out.Add(int64(len(t.Rows)))
	return w.outputs[len(w.routes)].Write(ctx, &w.badLane)
}

func (j *Job) tooManyBad(limit string) error {
	return policy.Permanent(fmt.Errorf(
		"%d of the %d rows read are bad, and max_bad_rows allows %s; correct them or raise it. The first is %s",
		j.tally.Rejected, j.tally.Read, limit, j.tally.firstBad))
}

// summarize warns of the bad rows of a step that has succeeded.
func (j *Job) summarize() {
	fate := "skipped"
	if j.BadRows.To != nil {
		fate = "set aside"
	}
	switch t := j.tally; {
	case t.Rejected == 1:
		j.Say(fmt.Sprintf("1 bad row was %s: %s", fate, t.firstBad), true)
	case t.Rejected > 1:
		j.Say(fmt.Sprintf("%d bad rows were %s. The first is %s", t.Rejected, fate, t.firstBad), true)
	}
}
