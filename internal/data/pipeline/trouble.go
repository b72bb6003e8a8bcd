package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/trouble"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// A report has so many bad rows, and so many bytes of each text.
const (
	mostShownRows = 5
	mostShownText = 500
)

// shown masks a text before it cuts it, as a part of a secret might not be found.
func (j *Job) shown(text string) string {
	if j.Env.Mask != nil {
		text = j.Env.Mask(text)
	}
	if len(text) > mostShownText {
		text = strings.ToValidUTF8(text[:mostShownText], "") + "…"
	}
	return strings.Clone(strings.ToValidUTF8(text, "\uFFFD")) // it may lie in a batch's memory
}

// keepForReport notes a bad row if it is one of the first.
func (j *Job) keepForReport(bad batch.BadRow) {
	t := &j.tally
	if len(t.badRows) >= mostShownRows {
		return
	}
	row := trouble.BadRow{Stage: bad.Stage, Reason: j.shown(bad.Reason), Row: j.shown(bad.Row.S)}
	if bad.File != "" {
		row.Place = j.shown(format.Place(bad.File, bad.Line))
	}
	t.badRows = append(slices.Clip(t.badRows), row)
	j.metrics.publish(t)
}

func writeBadRows(e *codec.Encoder, rows []trouble.BadRow) {
	e.WriteLen(len(rows))
	for _, row := range rows {
		e.WriteString(row.Place)
		e.WriteString(row.Stage)
		e.WriteString(row.Reason)
		e.WriteString(row.Row)
	}
}

func readBadRows(d *codec.Decoder) []trouble.BadRow {
	rows := make([]trouble.BadRow, d.ReadLen(1))
	for i := range rows {
		rows[i] = trouble.BadRow{Place: d.ReadString(), Stage: d.ReadString(), Reason: d.ReadString(), Row: d.ReadString()}
	}
	return rows
}

// A retryWatch is the op.RetryWatcher of one call stage.
type retryWatch struct {
	job   *Job
	stage string
}

func (w retryWatch) WillRetry(attempt int, err error) {
	failure := trouble.CallError{Stage: w.stage, Message: w.job.shown(err.Error()), Attempt: attempt, Time: time.Now()}
	ms := &w.job.metrics
	ms.mu.Lock()
	ms.lastError = failure
	if attempt == 1 {
		ms.retrying++
	}
	ms.mu.Unlock()
	if log := w.job.Env.LogRetry; log != nil {
		log(fmt.Sprintf("%s: attempt %d failed, and another follows: %s", w.stage, attempt, failure.Message))
	}
}

func (w retryWatch) RetriesEnded() {
	ms := &w.job.metrics
	ms.mu.Lock()
	defer ms.mu.Unlock()
	ms.retrying--
}

func (ms *metrics) trouble() trouble.Report {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	report := trouble.Report{BadRows: ms.tally.badRows}
	if last := ms.lastError; last.Attempt > 0 {
		last.Retrying = ms.retrying
		report.LastError = &last
	}
	return report
}
