package file

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/stream"
)

type fileSource struct {
	format  *format.Format
	path    string
	options format.ReadOptions
}

func (s *fileSource) Open(ctx context.Context, j *pipeline.Job, use pipeline.Use) (pipeline.Input, error) {
	options := s.options
	options.Dir, options.Stdin, options.Notify = j.Env.Dir, j.Env.Stdin, j.Say
	options.ChunkSize = use.BatchBytes
	options.Needs = use.Needs
	if options.Incremental != nil {
		options.Incremental = recall(j, *options.Incremental)
	}
	path, err := s.reach(j, &options)
	if err != nil {
		return nil, err
	}
	outputs := slices.DeleteFunc(j.FileTargets(), func(output storage.Target) bool {
		return storage.IsS3(output.Path) && !options.Access.S3.SameStore(output.Access.S3)
	})
	options.IsOutput = func(path string) bool {
		return slices.ContainsFunc(outputs, func(output storage.Target) bool { return output.Makes(path) })
	}
	in, err := format.Open(ctx, s.format, path, options)
	return &fileInput{Input: in, source: s, job: j}, err
}

type fileInput struct {
	*format.Input
	source  *fileSource
	job     *pipeline.Job
	chunker *format.Chunker // the last one opened
}

func (in *fileInput) Sample() *batch.Shape { return in.Input.Sample }
func (in *fileInput) Close()               { in.Input.Close() }

func (in *fileInput) DeclaresText(column string) bool {
	return !in.source.format.Table || in.source.options.Declared(column) == format.String
}

func (in *fileInput) Declares(column string) bool {
	return in.source.options.Declared(column) != ""
}

func (in *fileInput) ReadDate(text string) (batch.Value, error) {
	return in.source.options.ReadDate(text)
}

// HasOneType reports whether types declares all columns at once, and so names none.
func (in *fileInput) HasOneType() bool { return in.source.options.AllTypes != "" }

// Digest is empty, since the position of a file knows its content.
func (in *fileInput) Digest() []byte {
	if !in.Rewinds() {
		return nil
	}
	return []byte{}
}

func (in *fileInput) End() []byte { return in.chunker.WholePosition(in.chunker.Position().Append(nil)) }

func (in *fileInput) Open(ctx context.Context, resume stream.Resume) (_ stream.Reader[*pipeline.Batch], err error) {
	in.KeepTypes = in.job.HasInserted()
	in.chunker, err = in.Chunks(ctx, resume.Saved)
	if err != nil {
		return nil, err
	}
	return &chunkReader{chunker: in.chunker}, nil
}

var (
	_ pipeline.ContentInput = (*fileInput)(nil)
	_ op.Hints              = (*fileInput)(nil)
)

type chunkReader struct {
	chunker  *format.Chunker
	position []byte
}

func (r *chunkReader) Read(ctx context.Context, buf []*pipeline.Batch) (int, []byte, error) {
	chunk, err := r.chunker.Next(ctx)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, nil, err
	}
	// The end has a position too: once a sort has begun to give its rows, a resume must add none.
	r.position = r.chunker.Position().Append(r.position[:0])
	if err != nil {
		return 0, r.position, err
	}
	b := pipeline.NewBatch()
	done, total := r.chunker.Progress()
	b.SetChunk(chunk, done, total)
	buf[0] = b
	return 1, r.position, nil
}

func (r *chunkReader) WholePosition(position []byte) []byte { return r.chunker.WholePosition(position) }

func (r *chunkReader) Ack(context.Context, []byte) error { return nil }

func (r *chunkReader) Close() error {
	r.chunker.Close()
	return nil
}
