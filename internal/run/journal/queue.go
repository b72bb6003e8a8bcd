package journal

import (
	"context"

	"github.com/millrace/millrace/internal/run/core"
)

// A Queue keeps the runs that wait to begin, in one line for each workflow, and
// counts the seats of each key.
//
// A run joins by a [Write] with the place [InLine]. It is delayed until its time,
// and ready from then on. A ready run whose key turns out to be full is parked,
// where it costs the rest of the line nothing. Whenever a ready or seated run of
// that key ends, the first parked one is ready again. A run keeps its seat until it ends.
type Queue interface {
	// Lines makes ready the runs whose time has come. It returns the workflows that
	// have ready runs, in order of name, and the next such time or 0.
	Lines(ctx context.Context, now core.Time) (workflows []string, next core.Time, err error)
	// Line returns ready runs, those of the highest priority first and then the oldest.
	Line(ctx context.Context, q LineQuery) ([]Waiter, error)
	// Take seats, in order, the runs that are still ready and whose keys have room.
	// It claims those that this store does not own. It need not be synced.
	Take(ctx context.Context, bids []*Bid) error
}

// A Turn says when a run may begin.
type Turn struct {
	Priority  int       `json:"priority,omitempty"`
	NotBefore core.Time `json:"not_before,omitempty"`
}

// A Place is where a write puts its run in the [Queue]. The zero value leaves it where it is.
type Place uint8

// The places.
const (
	InLine Place = iota + 1 // a run that is in line already keeps its position
	Seated                  // whether or not its key has room
)

// A LineQuery asks for a part of a workflow's line.
type LineQuery struct {
	Workflow string
	OnlyMine bool
	After    *Waiter // the last of the previous part, if any
	Limit    int
}

// A Waiter is a run that is ready.
type Waiter struct {
	ID       string
	Plan     Hash
	Priority int
	Number   int64 // the store's; it rises with each run
	Mine     bool  // this store owns it
	Free     bool  // it has neither a live owner nor a parent
}

// A Bid asks for a seat.
type Bid struct {
	ID string
	// KeyLimit is the most runs of its workflow and key that may have seats; 0 sets none.
	KeyLimit int
	// Lease is given for a run that this store owns, and is set for one that it claims.
	Lease Lease

	Taken   bool
	History *History // of a run that was claimed
	Err     error    // why this run alone cannot be read
}
