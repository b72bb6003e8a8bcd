package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/stream"
)

type fileSource struct {
	format  format.Format
	path    string
	options format.ReadOptions
}

func (s *fileSource) open(ctx context.Context, j *job, batchBytes int) (input, error) {
	options := s.options
	options.Dir, options.Stdin, options.Notify = j.env.Dir, j.env.Stdin, j.say
	options.ChunkSize = batchBytes
	path := s.path
	if fence := j.env.Fence; fence != nil && path != "-" {
		checked, err := fence.Path(j.env.Dir, path)
		if err != nil {
			return nil, err
		}
		if options.Admit = fence.Check; filepath.IsAbs(path) { // a relative one keeps its spelling in messages
			path = checked
		}
	}
	outputs := j.fileTargets()
	options.IsOutput = func(path string) bool {
		return slices.ContainsFunc(outputs, func(output storage.Target) bool { return output.Makes(path) })
	}
	in, err := format.Open(ctx, s.format, path, options)
	return &fileInput{Input: in, job: j}, err
}

// declaresText reports whether an empty cell of the column is "" rather than null.
func (s *fileSource) declaresText(column string) bool {
	return s.format != format.CSV || s.options.Declared(column) == format.String
}

type fileInput struct {
	*format.Input
	job     *job
	chunker *format.Chunker // the last one opened
}

func (in *fileInput) sample() *batch.Shape { return in.Sample }
func (in *fileInput) close()               { in.Close() }

// digest is empty, since the position of a file knows its content.
func (in *fileInput) digest() []byte {
	if !in.Rewinds() {
		return nil
	}
	return []byte{}
}

// end returns the position of an input that has been read to its end.
func (in *fileInput) end() []byte { return in.chunker.WholePosition(in.chunker.Position().Append(nil)) }

func (in *fileInput) Open(ctx context.Context, resume stream.Resume) (_ stream.Reader[*Batch], err error) {
	in.KeepTypes = in.job.insertedBefore != ""
	if in.chunker, err = in.Chunks(ctx, resume.Saved); err != nil {
		return nil, err
	}
	return &chunkReader{chunker: in.chunker}, nil
}

type chunkReader struct {
	chunker  *format.Chunker
	position []byte
}

func (r *chunkReader) Read(ctx context.Context, buf []*Batch) (int, []byte, error) {
	chunk, err := r.chunker.Next(ctx)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, nil, err
	}
	// The end has a position too: once a sort has begun to give its rows, a resume must add none.
	r.position = r.chunker.Position().Append(r.position[:0])
	if err != nil {
		return 0, r.position, err
	}
	b := newBatch()
	b.chunk = chunk
	b.done, b.total = r.chunker.Progress()
	buf[0] = b
	return 1, r.position, nil
}

func (r *chunkReader) WholePosition(position []byte) []byte { return r.chunker.WholePosition(position) }

func (r *chunkReader) Ack(context.Context, []byte) error { return nil }

func (r *chunkReader) Close() error {
	r.chunker.Close()
	return nil
}

type fileSink struct {
	format  format.Format
	target  storage.Target
	options format.WriteOptions
}

func (s *fileSink) targetIn(j *job) storage.Target {
	target := s.target
	target.Dir, target.Stdout = j.env.Dir, j.env.Stdout
	target.Warn = func(text string) { j.say(text, true) }
	return target
}

// fileTargets lists the outputs that have a path.
func (j *job) fileTargets() (targets []storage.Target) {
	for _, to := range j.sinks() {
		if file, ok := to.(*fileSink); ok && file.target.Path != "-" {
			targets = append(targets, file.targetIn(j))
		}
	}
	return targets
}

// checkOutputs comes before all else, since working files lie beside them.
func (j *job) checkOutputs() error {
	for _, target := range j.fileTargets() {
		if _, err := j.env.Fence.Path(j.env.Dir, target.Path); err != nil {
			return err
		}
	}
	return nil
}

func (s *fileSink) needsColumns() bool { return s.format == format.CSV }

func (s *fileSink) encoder(j *job, columns []string) encoder {
	options, warned := s.options, false
	options.OnFormula = func(*batch.Row, string) {
		if !warned {
			warned = true
			j.say(fmt.Sprintf("%s: text that a spreadsheet would run as a formula is written with a leading ' (escape_formulas: false turns this off)", s.target.Path), true)
		}
	}
	return format.NewEncoder(s.format, columns, options)
}

func (s *fileSink) open(_ context.Context, j *job, at opening) (output, error) {
	out, err := format.Create(s.format, s.targetIn(j), at.resume)
	if err != nil {
		return nil, err
	}
	o := &fileOutput{Output: out, sink: s}
	o.setColumns(at.columns)
	return o, nil
}

type fileOutput struct {
	*format.Output
	sink    *fileSink
	columns []string
}

func (o *fileOutput) setColumns(columns []string) {
	o.columns, o.Header = columns, format.NewEncoder(o.sink.format, columns, o.sink.options).Header()
}

func (o *fileOutput) Write(_ context.Context, l *lane) error {
	if o.columns == nil && l.columns != nil {
		o.setColumns(slices.Clone(l.columns))
	}
	return o.WriteRows(l.data)
}
