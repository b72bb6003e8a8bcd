package schedule

import (
	"fmt"
	"slices"
	"time"
)

const (
	catchUpNone = "none"
	catchUpLast = "last"
	catchUpAll  = "all"

	overlapSkip  = "skip"
	overlapQueue = "queue"

	// A slot is missed unless a server takes it up within grace, and before the next one.
	grace = time.Minute
	// maxWaiting bounds the work after an outage, and the size of a record.
	maxWaiting = 1000
)

func (e *entry) due(now time.Time) bool {
	slot := e.calendar.next(e.Seen)
	return !slot.IsZero() && !slot.After(now)
}

// admit queues or drops each slot that has come due. unfinished is the id of
// the schedule's run that is under way, if any. It returns why slots were dropped.
func (e *entry) admit(now time.Time, unfinished string) (dropped []string) {
	if !e.due(now) {
		return nil
	}
	keep := 1
	if e.CatchUp == catchUpAll {
		keep = maxWaiting
	}
	first := e.calendar.next(e.Seen)
	slots, more := latestSlots(e.calendar, e.Seen, now, keep)
	newest := slots[len(slots)-1]
	late := now.Sub(newest) > grace
	missed := late || more || len(slots) > 1
	e.Seen = newest

	switch {
	case e.CatchUp == catchUpNone && late:
		return e.drop(nil, "the slots from %s to %s were missed, and catch-up is none", e.stamp(first), e.stamp(newest))
	case e.CatchUp != catchUpAll && more:
		dropped = e.drop(nil, "the slots from %s and before %s were missed, and catch-up is %s",
			e.stamp(first), e.stamp(newest), e.CatchUp)
	}
	// Overlap is for slots that are on time, and making up for an outage must not cost new ones.
	makingUp := missed && e.CatchUp != catchUpNone || !e.Backlog.IsZero() && !e.LastAt.After(e.Backlog)
	if e.Overlap == overlapSkip && !makingUp {
		switch {
		case unfinished != "":
			return e.drop(dropped, "the slot of %s was skipped, as run %s had not finished", e.stamp(newest), unfinished)
		case len(e.Waiting) > 0:
			return e.drop(dropped, "the slot of %s was skipped, as earlier ones were waiting", e.stamp(newest))
		}
	}
	if missed && e.CatchUp == catchUpAll {
		e.Backlog = newest
	}
	e.Waiting = slices.Concat(e.Waiting, slots)
	if excess := len(e.Waiting) - maxWaiting; excess > 0 || more && e.CatchUp == catchUpAll {
		e.Waiting = e.Waiting[excess:]
		dropped = e.drop(dropped, "the slots before %s that had not run were dropped, as at most %d can wait",
			e.stamp(e.Waiting[0]), maxWaiting)
	}
	return dropped
}

func (e *entry) drop(reasons []string, format string, args ...any) []string {
	e.Dropped, e.DroppedAt = fmt.Sprintf(format, args...), e.Seen
	return append(reasons, e.Dropped)
}

func (e *entry) runID(slot time.Time) string { return e.Name + slot.UTC().Format("-20060102T150405Z") }

// take moves the first waiting slot to the place of the last run.
func (e *entry) take() {
	e.LastAt, e.Waiting, e.Failure = e.Waiting[0], e.Waiting[1:], ""
	e.LastRun = e.runID(e.LastAt)
	if e.LastAt.After(e.DroppedAt) {
		e.Dropped, e.DroppedAt = "", time.Time{}
	}
}

// setPaused keeps what was to be caught up before a pause, and forgets the pause itself.
func (e *entry) setPaused(paused bool, now time.Time) {
	e.Paused = paused
	switch {
	case !paused:
		e.Seen = later(e.Seen, now.UTC())
	case e.CatchUp != catchUpNone:
		e.admit(now, "")
	}
}
