package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/killpoint"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// A tally is what a step has done, across resumes.
type tally struct {
	Result
	firstBad string
	progress Progress
}

// The ledger is a job's one sink. It counts, deals with bad rows and writes to the outputs.
type ledger struct{ *job }

type ledgerWriter struct {
	*job
	outputs    []output // one for each route, and last the one for bad rows
	badEncoder encoder
	badLane    lane
	reported   time.Time
}

var badShape = &batch.Shape{Names: []string{"row", "file", "line", "stage", "reason"}, Fixed: true}

func (l ledger) Open(ctx context.Context, resume stream.Resume) (stream.Writer[*Batch], error) {
	l.resume = resume
	sinks := l.sinks()
	tokens, err := l.restore(ctx, resume.Saved, len(sinks))
	if err != nil {
		return nil, err
	}
	w := &ledgerWriter{job: l.job}
	for i, to := range sinks {
		at := opening{columns: badShape.Names, resume: resume}
		if i < len(l.routes) {
			at.columns, at.refused = l.routes[i].known, w.takeBack(ctx, l.routes[i])
		} else {
			w.badEncoder = to.encoder(l.job, at.columns)
		}
		at.resume.Saved = tokens[i]
		out, err := to.open(ctx, l.job, at)
		if err != nil {
			return nil, errors.Join(err, w.Close())
		}
		w.outputs = append(w.outputs, out)
	}
	w.report()
	return w, nil
}

func (w *ledgerWriter) takeBack(ctx context.Context, r *route) func(badRow) error {
	return func(bad badRow) error {
		w.tally.Written--
		r.meter.out.Add(-1)
		bad.meter = r.meter
		return w.settle(ctx, []badRow{bad})
	}
}

// Format 1 lacks the ends of the lookups' files.
const ledgerVersion = 2

// restore reads the tally, and returns each output's token.
func (l ledger) restore(ctx context.Context, saved []byte, outputs int) ([][]byte, error) {
	if saved == nil {
		return make([][]byte, outputs), nil
	}
	d := codec.NewDecoder(codec.Borsh, saved)
	version := d.ReadUint8()
	if version > ledgerVersion {
		return nil, newerFormat(version, ledgerVersion)
	}
	digest, t := d.ReadUint32(), &l.tally
	t.Read, t.Written, t.Rejected, t.firstBad = d.ReadVarint(), d.ReadVarint(), d.ReadVarint(), d.ReadString()
	t.progress = Progress{Done: d.ReadVarint(), Total: d.ReadVarint(), ResumedFrom: t.Read}
	tokens := readTokens(d)
	var lookupEnds [][]byte
	if version > 1 {
		lookupEnds = readTokens(d)
	}
	switch err := d.Finish(); {
	case err != nil:
		return nil, err
	case len(tokens) != outputs:
		return nil, changed("the list of outputs")
	case version == 1:
		return tokens, l.checkLookupsV1(digest)
	}
	return tokens, l.checkLookups(ctx, digest, lookupEnds)
}

func readTokens(d *codec.Decoder) [][]byte {
	tokens := make([][]byte, d.ReadLen(1))
	for i := range tokens {
		tokens[i] = d.ReadBytes()
	}
	return tokens
}

func (w *ledgerWriter) Write(ctx context.Context, b *Batch) error {
	defer w.board.publish(&w.tally)
	w.tally.Read += b.read
	w.board.record(b)
	if err := w.settle(ctx, b.bad); err != nil {
		return err
	}
	for i, r := range w.routes {
		l := b.lane(r.lane)
		if err := w.outputs[i].Write(ctx, l); err != nil {
			return err
		}
		w.tally.Written += l.rows
		r.meter.out.Add(l.rows)
	}
	if b.done > 0 {
		w.tally.progress.Done, w.tally.progress.Total = b.done, b.total
	}
	if b.arrived != nil {
		b.arrived <- b.last
	}
	if b.release(); time.Since(w.reported) >= time.Millisecond {
		w.report()
	}
	return nil
}

func (w *ledgerWriter) report() {
	w.board.publish(&w.tally)
	if w.reported = time.Now(); w.env.Progress != nil {
		w.tally.progress.Rows = w.tally.Read
		w.env.Progress(w.tally.progress)
	}
}

func (bad badRow) String() string {
	text := bad.reason
	if bad.stage != "read" {
		text = bad.stage + ": " + text
	}
	if bad.file == "" {
		return text
	}
	return format.Place(bad.file, bad.line) + ": " + text
}

func (w *ledgerWriter) settle(ctx context.Context, rows []badRow) (err error) {
	t := &w.tally
	w.badLane.reset()
	for _, bad := range rows {
		bad = w.secrets.maskBadRow(bad)
		if w.board.recordBad(bad); !w.bad.tolerate {
			return policy.Permanent(fmt.Errorf("%s (on_bad_row can skip such rows or set them aside)", bad))
		}
		if t.Rejected++; t.Rejected == 1 {
			t.firstBad = bad.String()
		}
		if w.bad.most >= 0 && t.Rejected > w.bad.most {
			return w.tooManyBad(fmt.Sprint(w.bad.most))
		}
		if w.badEncoder == nil {
			continue
		}
		r := batch.Row{Shape: badShape, Values: []batch.Value{bad.row, {}, {}, batch.OfText(bad.stage), batch.OfText(bad.reason)}}
		if bad.line > 0 {
			r.Values[1], r.Values[2] = batch.OfText(bad.file), batch.OfInt(bad.line)
		}
		if w.badLane.data, err = w.badEncoder.Append(w.badLane.data, &r); err != nil {
			return err
		}
	}
	if len(w.badLane.data) == 0 {
		return nil
	}
	w.board.badRows.out.Add(int64(len(rows)))
	return w.outputs[len(w.routes)].Write(ctx, &w.badLane)
}

func (j *job) tooManyBad(limit string) error {
	return policy.Permanent(fmt.Errorf("%d of the %d rows read are bad, and max_bad_rows allows %s; correct them or raise it. The first is %s",
		j.tally.Rejected, j.tally.Read, limit, j.tally.firstBad))
}

func (w *ledgerWriter) Prepare(ctx context.Context, final bool) (_ []byte, err error) {
	// The outputs come first, as a database may yet refuse rows.
	tokens := make([][]byte, len(w.outputs))
	for i, out := range w.outputs {
		if tokens[i], err = out.Prepare(ctx, final); err != nil {
			return nil, err
		}
	}
	t := &w.tally
	if final && w.bad.percent >= 0 && float64(t.Rejected)*100 > w.bad.percent*float64(t.Read) {
		return nil, w.tooManyBad(fmt.Sprint(w.bad.percent, "%"))
	}
	w.report()
	e := codec.NewEncoder(codec.Borsh, nil)
	e.WriteUint8(ledgerVersion)
	e.WriteUint32(w.lookupDigest())
	e.WriteVarint(t.Read)
	e.WriteVarint(t.Written)
	e.WriteVarint(t.Rejected)
	e.WriteString(t.firstBad)
	e.WriteVarint(t.progress.Done)
	e.WriteVarint(t.progress.Total)
	e.WriteLen(len(tokens))
	for _, token := range tokens {
		e.WriteBytes(token)
	}
	e.WriteLen(len(w.lookups))
	for _, in := range w.lookups {
		e.WriteBytes(in.end)
	}
	return e.Bytes(), nil
}

// Commit renames the files last, so that they stay as they were if another output fails.
func (w *ledgerWriter) Commit(ctx context.Context) error {
	w.published = w.tally.Written > 0
	for _, files := range []bool{false, true} {
		for _, out := range w.outputs {
			if _, isFile := out.(*fileOutput); isFile != files {
				continue
			}
			if err := out.Commit(ctx); err != nil {
				return err
			}
			killpoint.Reach(killpoint.Output)
		}
	}
	return nil
}

func (w *ledgerWriter) Close() (err error) {
	for _, out := range w.outputs {
		err = errors.Join(err, out.Close())
	}
	return err
}

// summarize warns of the bad rows of a step that has succeeded.
func (j *job) summarize() {
	fate := "skipped"
	if j.bad.to != nil {
		fate = "set aside"
	}
	switch t := j.tally; {
	case t.Rejected == 1:
		j.say(fmt.Sprintf("1 bad row was %s: %s", fate, t.firstBad), true)
	case t.Rejected > 1:
		j.say(fmt.Sprintf("%d bad rows were %s. The first is %s", t.Rejected, fate, t.firstBad), true)
	}
}
