// Package journal says what the embedded engine needs of storage. A store keeps
// frames and guards who may add to them. It knows nothing of what they mean.
// Packages memory and sqlite are the stores, and journaltest is the suite that both pass.
package journal

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/steplog"
)

// The refusals of a store.
var (
	ErrNotFound = errors.New("not found")
	ErrExists   = errors.New("a run with this id exists")
	ErrOwned    = errors.New("another engine is running it")
	ErrFenced   = errors.New("another engine has taken the run over")
	ErrStale    = errors.New("the checkpoint is not newer than the last one stored")
	ErrChanged  = errors.New("it was changed by someone else meanwhile")
	ErrAnswered = errors.New("the decision has been made already")
)

// ErrStorage is matched by the failures of the medium, as against refusals.
var ErrStorage = errors.New("the journal's storage failed")

// A Store is one engine's connection to a journal. It is the owner of the runs
// that it creates or claims, and is alive until it is closed or its process
// dies. It is safe for concurrent use.
type Store interface {
	// Commit stores the writes together. One that is refused gets its Err and
	// leaves the others alone. After an error any or none may have been stored.
	Commit(writes []*Write) error
	// Instant reports that Commit never waits, so nothing is gained by grouping.
	Instant() bool
	// Claim makes this store the owner of a run, unless a live one has it.
	Claim(ctx context.Context, id string) (Lease, error)
	// Read returns a run with its frames after a cursor: 0, [End] or one from an earlier Read.
	Read(ctx context.Context, id string, after Cursor) (*History, error)
	// List returns the runs that match, newest first.
	List(ctx context.Context, q Query) ([]Record, error)
	// Plan returns the plan with this hash.
	Plan(ctx context.Context, hash Hash) (*Plan, error)
	// Prune removes the runs that finished before a time, with their
	// descendants, and returns their ids without those. It may do so with an error.
	Prune(ctx context.Context, before core.Time) ([]string, error)

	// Send puts a message into a run's inbox, unless the run has finished or the
	// inbox holds an answer to the same decision.
	Send(ctx context.Context, m Message) error
	// Receive waits for messages to this store's runs whose ID is above after.
	Receive(ctx context.Context, after int64) ([]Message, error)

	// SaveCheckpoint stores a checkpoint and syncs it, whatever the settings.
	SaveCheckpoint(ctx context.Context, lease Lease, c Checkpoint) error
	// Checkpoints returns the last full frame of a log and those after it.
	Checkpoints(ctx context.Context, id, step, log string) ([][]byte, error)
	// StateDir returns the absolute path of a folder for the files that checkpoints name, or "". It need not exist.
	StateDir() string
	// Logs returns where the lines that steps print and log are kept. Prune leaves them to its caller.
	Logs() steplog.Shelf

	// SaveReport replaces the report of the same step and name. It need not be synced.
	SaveReport(ctx context.Context, lease Lease, r Report) error
	// Reports returns a run's reports, in the order in which they first came.
	Reports(ctx context.Context, id string) ([]Report, error)

	// Watch paces a goroutine that polls the store.
	Watch() *Watch

	jobstate.Store
	Queue
	Catalog
	Timetable
	Close() error
}

// A Catalog keeps workflow definitions by name and version.
type Catalog interface {
	// Define stores d as the next version of its name and returns that number.
	// If the latest version has the same source, it returns that one's.
	Define(ctx context.Context, d Stored) (int, error)
	// Definitions returns the versions of a name, oldest first, or for an empty
	// name the latest version of each, in order of name.
	Definitions(ctx context.Context, name string) ([]Stored, error)
}

// Stored is one version of a definition.
type Stored struct {
	Name    string
	Version int
	Source  []byte
	At      core.Time
	By      string // who defined it, if known
}

// A Timetable keeps schedules by name.
type Timetable interface {
	// Schedules returns them all, in order of name.
	Schedules(ctx context.Context) ([]Schedule, error)
	// SaveSchedule durably stores s under a new revision, which it returns. It gives
	// ErrChanged unless s.Revision is the stored one, or 0 for a name that is free.
	SaveSchedule(ctx context.Context, s Schedule) (revision int64, err error)
	// RemoveSchedule gives ErrNotFound if there is none of that name.
	RemoveSchedule(ctx context.Context, name string) error
}

// A Schedule is a stored schedule. Package schedule knows what Data means.
type Schedule struct {
	Name string
	// Revision never repeats, even after a removal.
	Revision int64
	Data     []byte
}

// A Report is the latest news of a stream in a step, or a note on the run. It may be lost.
type Report struct {
	Step, Name string
	Data       []byte
}

// Hash identifies a plan by its content.
type Hash [32]byte

// A Plan is what runs keep of their workflow. Equal plans are stored once.
type Plan struct {
	Hash              Hash
	Workflow, Version string
	Shape             []byte // see [core.Graph.Shape]
	Source            []byte // from which a file's definition is built again
}

// Sum returns what the plan's Hash must be.
func (p *Plan) Sum() Hash {
	return sha256.Sum256(fmt.Appendf(nil, "%q%q%s%s", p.Workflow, p.Version, p.Shape, p.Source))
}

// A Header is the part of a run's record that never changes.
type Header struct {
	ID, Key, Parent string
	Labels          map[string]string
	Created         core.Time
}

// A Record is a run's entry in the index.
type Record struct {
	Header
	Workflow, Version string
	Plan              Hash
	State             core.State
	Ended             core.Time
	Live              bool // its owner is alive
	Turn              Turn
	Waiting           bool // it is in the [Queue], and has no seat
}

// A Cursor is a place among a run's frames.
type Cursor int64

// End is the cursor after all frames.
const End Cursor = math.MaxInt64

// History is all that is stored of a run, as of one moment.
type History struct {
	Record
	Frames [][]byte
	Next   Cursor
	Inbox  []Message
	// OwnerDied says that the run belongs to a store that went without being closed.
	OwnerDied bool
}

// A Lease is the right to write to a run. The next claim makes it void.
type Lease struct {
	Run   int64 // the store's number for the run
	Epoch int64
	Head  int64 // the store's number for its last frame

	// Ref is for the store that gave the lease, which may keep a pointer here to spare itself a lookup.
	Ref any
}

// A Write is one transition of a run.
type Write struct {
	// Lease is brought up to date by a commit.
	Lease Lease
	// Header, Plan and Turn create the run. Later, a Plan replaces that of a run
	// which has not begun by another of the same workflow.
	Header *Header
	Plan   *Plan
	Turn   Turn
	// Schedule, if set, is saved with the new run: both are stored or neither.
	Schedule *Schedule

	Frame []byte // may be empty; the store does not keep it
	// State and Ended go into the index if Moved. A finished run's inbox keeps
	// only its signals, for a retry.
	State core.State
	Ended core.Time
	Moved bool
	// Place moves the run in the [Queue], which it leaves when it has Ended.
	Place Place
	// Release gives up the ownership.
	Release bool
	// Consumed removes the messages up to this ID from the inbox.
	Consumed int64
	// Settled lists the steps whose checkpoints are removed; Fresh removes all.
	Settled []string
	Fresh   bool

	Err error // ErrExists, ErrFenced, or ErrChanged for the Schedule
}

// A Message is a signal, a decision or a cancellation on its way to a run's owner.
type Message struct {
	ID   int64 // rises with each message
	Run  string
	Kind core.InputKind
	Name string
	Data []byte
	Sent core.Time
}

// A Checkpoint is one frame of a stream's log.
type Checkpoint struct {
	Step, Log string
	Seq       uint64
	Frame     []byte
	Full      bool
}

// A Query selects runs. Fields that are left empty match all.
type Query struct {
	Workflow, Key string
	States        []core.State
	Labels        map[string]string // all must be there
	Since         core.Time         // only runs created then or later
	Children      bool              // include the runs that other runs started
	NotWaiting    bool              // leave out the runs that are [Record.Waiting]
	Before        string            // only runs older than the one with this id
	Limit         int
}

// Matches reports whether q selects r, leaving Before and Limit aside.
func (q *Query) Matches(r *Record) bool {
	for name, want := range q.Labels {
		if value, found := r.Labels[name]; !found || value != want {
			return false
		}
	}
	return (q.Workflow == "" || q.Workflow == r.Workflow) && (q.Key == "" || q.Key == r.Key) &&
		(len(q.States) == 0 || slices.Contains(q.States, r.State)) && (q.Children || r.Parent == "") &&
		r.Created >= q.Since && (!q.NotWaiting || !r.Waiting)
}
