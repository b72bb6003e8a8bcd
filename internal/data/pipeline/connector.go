package pipeline

import (
	"context"

	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/stream"
)

// A Source is where a step, or a stage's second input, gets its rows.
type Source interface {
	// Open learns what it can without using any row up.
	Open(ctx context.Context, j *Job, use Use) (Input, error)
}

// A Use tells a source what it is opened for.
type Use struct {
	// Main is false for the second input of a stage, which is read whole at the start.
	Main bool
	// BatchBytes is about how long a batch should be, or 0 if the source may choose.
	BatchBytes int
	Needs      format.Needs
}

// An Input gives batches that hold either a chunk to parse or rows. It may also have [op.Hints].
type Input interface {
	stream.Source[*Batch]
	// Sample returns the columns, or nil if they are not known.
	Sample() *batch.Shape
	// Digest changes when the input does, as far as its positions do not tell. It is nil if the input cannot rewind.
	Digest() []byte
	Close()
}

// A ContentInput is known by its content, so a resume can tell whether a second input is still the same.
type ContentInput interface {
	// End returns the position after the last row, once that has been read.
	End() []byte
	// Unchanged checks the input against an earlier End. If mayGrow, rows may have been added.
	Unchanged(ctx context.Context, end []byte, mayGrow bool) error
	// DigestV1 is what checkpoints of format 1 hold in place of End.
	DigestV1() ([]byte, error)
}

// A Sink is where rows go. It may also be a [FileSink], a [LogKeeper] or a [Cleaner].
type Sink interface {
	Traits() Traits
	// Encoder returns, for one goroutine, what appends rows to a lane.
	Encoder(j *Job, columns []string) Encoder
	Open(ctx context.Context, j *Job, at Opening) (Output, error)
}

// Traits are what a job must know of a sink before it starts.
type Traits struct {
	// NeedsColumns says that all rows must fit one list of columns.
	NeedsColumns bool
	// HadColumns says that it needed them in the first release, whose checkpoints have the state of a stage for that.
	HadColumns bool
	// Slow says that each row, or batch of rows, waits for an answer.
	Slow bool
	// InsertsInto names a table in which rows would stand twice if the step started again.
	InsertsInto string
	// Table is set if it writes one. It then may upsert its rows, or replace all.
	Table             string
	Upserts, Replaces bool
}

// An Opening is what a sink is told as it opens.
type Opening struct {
	Number  int      // its place among the job's outputs
	Columns []string // nil if the first row decides
	// Shape has the same columns, with what is known of them.
	Shape *batch.Shape
	// Nesting is set if the columns are those of flattened rows, which may differ.
	Nesting *op.Nesting
	Resume  stream.Resume
	// Refused takes back a row that was written, and then turned down by the
	// other side. It is nil for the output of bad rows.
	Refused func(batch.BadRow) error
}

// An Encoder appends rows in the form that its sink's [Output] takes.
type Encoder interface {
	// Append appends the selected rows, but nothing of those that fail.
	Append(dst []byte, t *batch.Table) ([]byte, []batch.Failure)
}

// An Output is a [stream.Writer] of encoded lanes.
type Output = stream.Writer[*Lane]

// A FileSink writes files. These commit last.
type FileSink interface {
	Target(j *Job) storage.Target
	// ExpectNoEnd has the sink publish as it goes, since the input never ends.
	ExpectNoEnd(j *Job)
}

// A LogKeeper may keep the job's checkpoints, so that they commit together with its rows.
type LogKeeper interface {
	// Store returns nil if this one does not.
	Store(ctx context.Context, j *Job) (stream.Store, error)
	// States is like Store, for an incremental step.
	States(ctx context.Context, j *Job) (jobstate.Store, error)
}

// A Cleaner may leave something of an unfinished job where it writes.
type Cleaner interface {
	// Release removes that. Abandon does too, but refuses if a fresh start would write rows twice.
	Release(ctx context.Context, j *Job, past Past) error
	Abandon(ctx context.Context, j *Job, past Past) error
}
