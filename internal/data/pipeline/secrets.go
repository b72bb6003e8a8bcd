package pipeline

import (
	"bytes"
	"context"

	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
	"github.com/millrace/millrace/stream"
)

// Secrets keeps secrets out of what a step stores besides its outputs. To delete
// that later would not do: databases keep old bytes, and a failed run keeps its checkpoint.
type Secrets interface {
	spill.Sealer
	Mask(batch.BadRow) batch.BadRow
}

const (
	// sealedState stands where a stage's state has its version, and says that a box follows.
	sealedState = "\x80"
	// sealedPosition is longer, since a source's position may begin with any byte.
	sealedPosition = "\x80sealed position\x00"
)

// seal returns data as a checkpoint may hold it: as it is, or in a box after a mark.
func (j *Job) seal(mark string, data []byte) []byte {
	if j.Env.Secrets == nil {
		return data
	}
	box := j.Env.Secrets.Seal(data)
	if box == nil {
		return data
	}
	return append([]byte(mark), box...)
}

func (j *Job) unseal(mark string, saved []byte) ([]byte, error) {
	box, sealed := bytes.CutPrefix(saved, []byte(mark))
	if !sealed || j.Env.Secrets == nil {
		return saved, nil
	}
	return j.Env.Secrets.Open(box)
}

// A sealingSource keeps secrets out of stored positions, such as a token that an API repeats in its cursor.
type sealingSource struct {
	stream.Source[*Batch]
	job *Job
}

func (s sealingSource) Open(ctx context.Context, resume stream.Resume) (_ stream.Reader[*Batch], err error) {
	resume.Saved, err = s.job.unseal(sealedPosition, resume.Saved)
	if err != nil {
		return nil, err
	}
	reader, err := s.Source.Open(ctx, resume)
	if err != nil || !resume.Durable {
		return reader, err
	}
	return sealingReader{reader, s.job}, nil
}

type sealingReader struct {
	stream.Reader[*Batch]
	job *Job
}

// WholePosition is called for each position that is stored.
func (r sealingReader) WholePosition(position []byte) []byte {
	if bytes.HasPrefix(position, []byte(sealedPosition)) {
		return position
	}
	return r.job.seal(sealedPosition, streamext.WholePosition(r.Reader, position))
}

func (r sealingReader) Ack(ctx context.Context, stored []byte) error {
	position, err := r.job.unseal(sealedPosition, stored)
	if err != nil {
		return err
	}
	return r.Reader.Ack(ctx, position)
}
