package schedule

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/base/plainjson"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/workflow"
)

// The versions of a record. testdata holds one of each.
const (
	addedFormat = 1
	// declaredFormat keeps a server that knows only the first from taking up slots for which it lacks the code.
	declaredFormat = 2
)

// A record is all that is stored of a schedule. Servers keep nothing else, so they agree.
type record struct {
	Format int `json:"format"`
	Spec
	Dir       string    `json:"dir"`
	Paused    bool      `json:"paused,omitempty"`
	CreatedAt time.Time `json:"created_at"`

	// Seen is the time up to which each slot has been started, queued or dropped. It never goes back.
	Seen time.Time `json:"seen"`
	// Waiting holds the slots that are to run, oldest first.
	Waiting []time.Time `json:"waiting,omitempty"`
	// Backlog is the last missed slot that catch-up "all" has queued.
	Backlog time.Time `json:"backlog,omitzero"`
	LastAt  time.Time `json:"last_at,omitzero"`
	LastRun string    `json:"last_run,omitempty"`

	// Failure says why a run could not start. It stays until one does.
	Failure string `json:"failure,omitempty"`
	// Dropped says why slots did not run. It stays until one after DroppedAt does.
	Dropped   string    `json:"dropped,omitempty"`
	DroppedAt time.Time `json:"dropped_at,omitzero"`
}

// An entry is a record at one revision, ready for use. A copy can be changed freely.
type entry struct {
	record
	revision int64
	zone     *time.Location
	calendar calendar
}

// compile checks the policies, and reads the zone and the expression.
func (e *entry) compile() (err error) {
	switch {
	case e.CatchUp != catchUpNone && e.CatchUp != catchUpLast && e.CatchUp != catchUpAll:
		return fmt.Errorf("catch-up must be none, last or all, not %.40q", e.CatchUp)
	case e.Overlap != overlapSkip && e.Overlap != overlapQueue:
		return fmt.Errorf("overlap must be skip or queue, not %.40q", e.Overlap)
	}
	e.zone, err = loadZone(e.TZ)
	if err == nil {
		e.calendar, err = parseCalendar(e.Cron, e.zone, e.CreatedAt)
	}
	return err
}

func decode(stored journal.Schedule) (entry, error) {
	var head struct{ Format int }
	e := entry{revision: stored.Revision}
	switch err := json.Unmarshal(stored.Data, &head); {
	case err == nil && head.Format > declaredFormat:
		return e, fmt.Errorf("schedule %q has format %d: %w", stored.Name, head.Format, workflow.ErrNewer)
	case err != nil, json.Unmarshal(stored.Data, &e.record) != nil, e.Format < 1, e.Name != stored.Name, e.Seen.IsZero():
		return e, fmt.Errorf("schedule %q cannot be read: %w; remove it and add it again", stored.Name, workflow.ErrDamaged)
	}
	if err := e.compile(); err != nil {
		return e, fault.Invalid.Errorf("schedule %q cannot be used here: %w", stored.Name, err)
	}
	return e, nil
}

// isDeclared reports whether the schedule comes from Go code, whose program alone fires it.
func (e *entry) isDeclared() bool { return e.Format == declaredFormat }

func (e *entry) encode() (journal.Schedule, error) {
	data, err := plainjson.Encode(e.record)
	return journal.Schedule{Name: e.Name, Revision: e.revision, Data: data}, err
}

func (e *entry) stamp(slot time.Time) string { return slot.In(e.zone).Format(time.RFC3339) }

// view returns the schedule as users see it.
func (e *entry) view(now time.Time) Schedule {
	s := Schedule{
		Spec: e.Spec, Dir: e.Dir, Declared: e.isDeclared(), Paused: e.Paused, CreatedAt: e.CreatedAt,
		LastRun: e.LastRun, Problem: cmp.Or(e.Failure, e.Dropped),
	}
	if !e.LastAt.IsZero() {
		s.LastAt = e.LastAt.In(e.zone)
	}
	if e.Paused {
		return s
	}
	s.NextAt = e.calendar.next(later(e.Seen, now)).In(e.zone)
	if due := e.calendar.next(e.Seen); e.Failure == "" && now.Sub(due) > grace {
		s.Problem = fmt.Sprintf("no server has taken up the slot of %s; is `millrace serve` running?", e.stamp(due))
		if e.isDeclared() {
			s.Problem = fmt.Sprintf("no program has taken up the slot of %s; start the Go program that declares "+
				"the schedule, or remove the schedule if none does any more", e.stamp(due))
		}
	}
	return s
}
