package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/killpoint"
	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/base/trouble"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/stream"
)

// A tally is what a step has done, across resumes.
type tally struct {
	Result
	firstBad string
	badRows  []trouble.BadRow // the first few, for the report
	progress Progress
}

// A sinkSet is the one sink of a job's stream, and stands for all its outputs. It
// counts rows, deals with the bad ones and writes each lane to its output. Its
// token holds the counts and each output's own, so all come from one moment.
type sinkSet struct{ *Job }

// A hostingSinkSet keeps the job's log where its rows go.
type hostingSinkSet struct {
	sinkSet
	store stream.Store
}

func (h hostingSinkSet) OpenLog(ctx context.Context, name string) (stream.Log, error) {
	log, err := h.store.OpenLog(ctx, name)
	if inserter, ok := log.(streamext.Inserter); ok {
		h.insertedBefore = inserter.InsertTable()
	}
	return log, err
}

// A setWriter is an open [sinkSet].
type setWriter struct {
	*Job
	outputs    []Output // one for each route, and last the one for bad rows
	badEncoder Encoder
	badLane    Lane
	badRows    batch.Builder
	scratch    batch.Scratch
	reported   time.Time
	preparing  time.Time // since when
}

func (s sinkSet) Open(ctx context.Context, resume stream.Resume) (stream.Writer[*Batch], error) {
	s.resume = resume
	sinks := s.Sinks()
	tokens, err := s.restore(ctx, resume.Saved, len(sinks))
	if err != nil {
		return nil, err
	}
	w := &setWriter{Job: s.Job}
	for i, to := range sinks {
		at := Opening{Number: i, Columns: badShape.Names, Shape: badShape, Resume: resume}
		if i < len(s.routes) {
			r := s.routes[i]
			at.Columns, at.Shape, at.Refused = r.known, r.shape, w.takeBack(ctx, r)
			at.Nesting = r.nesting
		} else {
			w.badEncoder = to.Encoder(s.Job, at.Columns)
		}
		at.Resume.Saved = tokens[i]
		out, err := to.Open(ctx, s.Job, at)
		if at.Refused == nil && s.round.forgivesLoss(s.Job, err) {
			at.Resume.Saved = nil
			out, err = to.Open(ctx, s.Job, at)
		}
		if err != nil {
			return nil, errors.Join(err, w.Close())
		}
		w.outputs = append(w.outputs, out)
	}
	w.report()
	return w, nil
}

func (w *setWriter) takeBack(ctx context.Context, r *route) func(batch.BadRow) error {
	return func(bad batch.BadRow) error {
		w.tally.Written--
		r.meter.out.Add(-1)
		bad.Meter = r.meter.index
		return w.settle(ctx, []batch.BadRow{bad})
	}
}

// Format 1 lacks the ends of the lookups' files, and the count of each output. Format 2 lacks the first bad rows.
const sinkSetVersion = 3

// restore reads the tally, and returns each output's token.
func (s sinkSet) restore(ctx context.Context, saved []byte, outputs int) ([][]byte, error) {
	if saved == nil {
		return make([][]byte, outputs), nil
	}
	d := codec.NewDecoder(codec.Borsh, saved)
	version := d.ReadUint8()
	if version > sinkSetVersion {
		return nil, newerFormat(version, sinkSetVersion)
	}
	digest, t := d.ReadUint32(), &s.tally
	t.Read, t.Written, t.Rejected, t.firstBad = d.ReadVarint(), d.ReadVarint(), d.ReadVarint(), d.ReadString()
	t.progress = Progress{Done: d.ReadVarint(), Total: d.ReadVarint(), ResumedFrom: t.Read}
	tokens := readTokens(d)
	var lookupEnds [][]byte
	var written []int64
	if version > 1 {
		lookupEnds = readTokens(d)
		for range d.ReadLen(1) {
			written = append(written, d.ReadVarint())
		}
	}
	if version > 2 {
		t.badRows = readBadRows(d)
	}
	if len(tokens) == len(s.routes) && outputs == len(tokens)+1 && version > 1 { // bad rows are set aside from now on
		tokens = append(tokens, nil)
	}
	switch err := d.Finish(); {
	case err != nil:
		return nil, err
	case len(tokens) != outputs, version > 1 && len(written) != len(s.routes):
		return nil, changed("the list of outputs")
	case version == 1:
		s.warnOfFloats()
		s.restoreWrittenV1()
		return tokens, s.checkLookupsV1(digest)
	}
	for i, r := range s.routes {
		r.meter.earlier.Store(written[i])
	}
	return tokens, s.checkLookups(ctx, digest, lookupEnds)
}

// restoreWrittenV1 has only the sum over the outputs to go by.
func (s sinkSet) restoreWrittenV1() {
	if len(s.routes) == 1 {
		s.routes[0].meter.earlier.Store(s.tally.Written)
	} else if s.tally.Written > 0 {
		s.Say(fmt.Sprintf("the first release began this step, and did not count rows for each output, so those counts "+
			"leave out the %d rows written before the checkpoint; the step's total has them", s.tally.Written), true)
	}
}

func readTokens(d *codec.Decoder) [][]byte {
	tokens := make([][]byte, d.ReadLen(1))
	for i := range tokens {
		tokens[i] = d.ReadBytes()
	}
	return tokens
}

func (w *setWriter) Write(ctx context.Context, b *Batch) error {
	defer w.metrics.publish(&w.tally)
	w.tally.Read += b.read
	w.metrics.record(b)
	if err := w.settle(ctx, b.bad); err != nil {
		return err
	}
	for i, r := range w.routes {
		l := b.lane(r.lane)
		if err := w.outputs[i].Write(ctx, l); err != nil {
			return err
		}
		w.tally.Written += l.encoded
		r.meter.out.Add(l.encoded)
	}
	if b.done > 0 {
		w.tally.progress.Done, w.tally.progress.Total = b.done, b.total
	}
	if b.arrived != nil {
		b.arrived <- b.last
	}
	b.release()
	if time.Since(w.reported) >= time.Millisecond {
		w.report()
	}
	return nil
}

func (w *setWriter) report() {
	w.metrics.publish(&w.tally)
	w.reported = time.Now()
	if w.Env.Progress != nil {
		w.tally.progress.Rows = w.tally.Read
		w.Env.Progress(w.tally.progress)
	}
}

func (w *setWriter) Prepare(ctx context.Context, final bool) (_ []byte, err error) {
	w.preparing = time.Now()
	if final {
		if err := w.headEmptyFiles(ctx); err != nil {
			return nil, err
		}
	}
	// The outputs come first, as a database may yet refuse rows.
	tokens := make([][]byte, len(w.outputs))
	for i, out := range w.outputs {
		tokens[i], err = out.Prepare(ctx, final)
		if err != nil {
			return nil, err
		}
	}
	t := &w.tally
	if final && w.BadRows.Percent >= 0 && float64(t.Rejected)*100 > w.BadRows.Percent*float64(t.Read) {
		return nil, w.tooManyBad(fmt.Sprint(w.BadRows.Percent, "%"))
	}
	w.report()
	w.round.note(w.Job, final)
	e := codec.NewEncoder(codec.Borsh, nil)
	e.WriteUint8(sinkSetVersion)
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
	e.WriteLen(len(w.routes))
	for _, r := range w.routes {
		e.WriteVarint(r.meter.written())
	}
	writeBadRows(e, t.badRows)
	return e.Bytes(), nil
}

// Commit renames the files last, so that they stay as they were if another output fails.
func (w *setWriter) Commit(ctx context.Context) error {
	defer w.pacer.noteCommit(w.preparing)
	w.published = w.tally.Written > 0
	for _, files := range []bool{false, true} {
		for i, sink := range w.Sinks() {
			if _, isFile := sink.(FileSink); isFile != files {
				continue
			}
			if err := w.outputs[i].Commit(ctx); err != nil {
				return err
			}
			killpoint.Reach(killpoint.Output)
		}
	}
	return nil
}

func (w *setWriter) Close() (err error) {
	for _, out := range w.outputs {
		err = errors.Join(err, out.Close())
	}
	return err
}
