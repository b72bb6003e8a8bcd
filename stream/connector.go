package stream

import (
	"context"
	"errors"
	"iter"
)

// ErrCannotRewind is returned by a [Source] that is asked for durable
// positions and has none, such as standard input.
var ErrCannotRewind = errors.New("the source cannot rewind, so the job cannot resume after a crash; " +
	"run it without Checkpoint or read from a source that has a position")

// Resume tells a source, sink or operator where its job stands when it is opened.
type Resume struct {
	// Job is the job's identity: the same after a crash or a retry, different
	// for a new run. It holds only letters and digits.
	Job string
	// Stage is the name of the stage, unique within the job.
	Stage string
	// Saved is the position or token in the last checkpoint, or nil to start
	// afresh. After a [Restart] it is the position that the reader last gave.
	Saved []byte
	// Durable reports whether the job stores checkpoints.
	Durable bool
	// Reopened reports that the job has run before, perhaps without reaching a
	// checkpoint, so that a sink may be given items that it has already sent.
	Reopened bool
	// Final reports that Saved came from a final Prepare. The writer gets only
	// Commit and Close, and what it has to publish may be published already.
	Final bool
	// Log is the job's open log if one of its sinks keeps it; see [Sink].
	Log Log
	// RequestCheckpoint asks for a checkpoint sooner than the interval. It
	// never blocks and may be called from any goroutine.
	RequestCheckpoint func()
}

// A Source describes an input. It is opened once for each run of a job.
type Source[T any] interface {
	Open(context.Context, Resume) (Reader[T], error)
}

// A Reader is an open [Source].
//
// If it also has a method Progress() (done, total int64), safe to call at any
// time, its answer shows in [StageStats].
type Reader[T any] interface {
	// Read fills buf with n items and returns the position after the last of
	// them. It may block until ctx ends. It returns io.EOF itself, not wrapped,
	// at the end of input; items returned together with any error count. Items
	// must stay valid after the next Read, while position need not. A nil
	// position keeps the one before.
	Read(ctx context.Context, buf []T) (n int, position []byte, err error)
	// Ack reports that all items before position are safely handled. It may
	// overlap Read, and is repeated after a resume.
	Ack(ctx context.Context, position []byte) error
	Close() error
}

// A Sink describes an output. It is opened once for each run of a job.
//
// If a sink of a job with checkpoints is also a [Store], the first such keeps
// the job's log, so that it can commit items and checkpoints together. The
// store given to [Checkpoint] then holds only the job's identity, and no writer
// gets a Write between a barrier and its Append.
type Sink[T any] interface {
	// Open discards whatever was written after the Prepare that returned Resume.Saved.
	Open(context.Context, Resume) (Writer[T], error)
}

// A Writer is an open [Sink]. Its methods never overlap, and no Write comes
// between a Prepare and its Commit.
//
// If it also has a method OnRefused(func(item T, reason error) error), that is
// called before any Write. During a Write or Prepare the writer may then report
// an item, also an earlier one, that its destination will never take. It goes
// on without the item, unless the function returns an error for it to return.
type Writer[T any] interface {
	Write(context.Context, T) error
	// Prepare makes the items so far durable, without showing them to others,
	// and returns a token from which Open can go on. The last call is final.
	Prepare(ctx context.Context, final bool) (token []byte, err error)
	// Commit publishes what was prepared. It is repeated after a resume.
	Commit(context.Context) error
	// Close lets go of resources. It never publishes.
	Close() error
}

// A Store keeps the checkpoints of jobs, one log for each name.
type Store interface {
	// OpenLog opens or creates a log. If another holder has it open, it fails,
	// or sees to it that the other's next Append does.
	OpenLog(ctx context.Context, name string) (Log, error)
}

// A Log holds the checkpoints of one job.
//
// If it also has a method Forget(context.Context) error, that is called when
// the job is done and published, so that the next run starts anew. If it has a
// method Identity() string, that is the job's identity in place of a random one.
// If it has a method Delegate(), that is called when a sink keeps the job's log.
// The sink then never forgets the job, so this log need keep nothing but its identity.
type Log interface {
	// Frames yields the last full frame and those after it, in order.
	Frames(context.Context) iter.Seq2[[]byte, error]
	// Append stores a frame atomically and syncs it to disk. A full frame
	// replaces all earlier ones. Sequence numbers start at 1, and one that is
	// not above the last is refused. Append must not keep frame.
	Append(ctx context.Context, seq uint64, frame []byte, full bool) error
	Close() error
}
