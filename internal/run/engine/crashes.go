package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

const (
	// mostCrashes is how often a process may die under a run that gets no further.
	mostCrashes = 3
	// mostDoubts is how often the last of them may be put down to new runs instead.
	// Without a limit, a busy server would never be rid of a run that kills it.
	mostDoubts = 2

	// The count is one of the run's reports. It is not JSON, so no reader takes it for a stream's.
	crashReport = "crashes"
	crashFormat = "crashes %d, progress %d, resumed %d, excused %t, doubts %d"
)

// A crashCount is what is kept of a run whose owner has died. Losing it only
// gives the run more tries, so errors in reading and saving it are passed over.
type crashCount struct {
	crashes  int
	progress int64     // the run's, when they were counted
	resumed  core.Time // when the run was last taken up
	excused  bool      // if its present owner dies, the run is not to blame
	doubts   int       // how often it was excused because of new runs
}

// A suspect is a run whose process has died since its last progress. Its methods
// do not need the run's lock.
type suspect struct {
	store journal.Store
	lease journal.Lease
	// turnLength is above zero if the next crash would fail the run; see [probation].
	turnLength time.Duration
	admitted   bool // its turn has begun; under the probation's lock

	mu    sync.Mutex
	count crashCount
}

// countCrash is called for a run that has just been claimed. It fails the run if
// its process has died too often, and otherwise has it watched.
func (r *run) countCrash(ownerDied bool) {
	step := cutOffStep(&r.state)
	if step == nil {
		return
	}
	count := r.storedCrashCount()
	if progress := progressOf(&r.state); progress != count.progress {
		count = crashCount{progress: progress}
	}
	if ownerDied && !count.excused {
		count.crashes++
	}
	if count.crashes == 0 {
		return
	}
	if count.crashes >= mostCrashes {
		reason := fmt.Sprintf("the process died %d times while this run made no progress, "+
			"so the run may be what kills it; "+
			"look for a lack of memory, or for code that exits or crashes", mostCrashes)
		r.tryApply(core.Input{Kind: core.GiveUp, Step: step.Ref(), Name: reason})
		return
	}
	r.suspect = &suspect{store: r.engine.store, lease: r.lease, count: count}
	lastChance := count.crashes == mostCrashes-1
	if lastChance {
		survived := time.Duration(now() - count.resumed) // at most
		r.suspect.turnLength = min(max(2*survived, shortestTurn), longestTurn)
	}
	r.suspect.update(func(c *crashCount) {
		c.resumed = now()
		c.excused = lastChance
	})
}

func (r *run) storedCrashCount() (count crashCount) {
	reports, _ := r.engine.store.Reports(r.engine.values, r.id)
	i := slices.IndexFunc(reports, func(report journal.Report) bool {
		return report.Step == "" && report.Name == crashReport
	})
	if i >= 0 {
		_, _ = fmt.Sscanf(string(reports[i].Data), crashFormat, &count.crashes, &count.progress,
			&count.resumed, &count.excused, &count.doubts)
	}
	return count
}

// cutOffStep returns the first step whose code was under way, or nil if the run
// was only waiting. A child run answers for itself.
func cutOffStep(state *core.Run) *core.Step {
	for _, command := range state.Owed() {
		if command.Kind == core.Execute || command.Kind == core.Evaluate {
			return command.Step
		}
	}
	return nil
}

// progressOf returns a number that rises when a step begins an attempt or ends.
// The number of events would not do, since a resume adds to that.
func progressOf(state *core.Run) (progress int64) {
	for s := range state.All() {
		progress += 2 * int64(s.Attempts()) // a retry takes an end back
		if _, ended := s.Times(); ended != 0 {
			progress++
		}
	}
	return progress
}

func (s *suspect) update(change func(*crashCount)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.count
	change(&s.count)
	if c := s.count; c != before {
		data := fmt.Appendf(nil, crashFormat, c.crashes, c.progress, c.resumed, c.excused, c.doubts)
		_ = s.store.SaveReport(context.Background(), s.lease, journal.Report{Name: crashReport, Data: data})
	}
}

func (s *suspect) setExcused(excused bool) {
	s.update(func(c *crashCount) { c.excused = excused })
}

// excuseByDoubt excuses the run because a new one may be to blame, and reports
// false if that has been done too often.
func (s *suspect) excuseByDoubt() (excused bool) {
	s.update(func(c *crashCount) {
		excused = c.doubts < mostDoubts
		if excused {
			c.doubts++
			c.excused = true
		}
	})
	return excused
}

// Progressed is called when a stream of the invocation has stored a checkpoint.
func (inv *invocation) Progressed() {
	if s := inv.Run.suspect; s != nil {
		s.update(func(c *crashCount) { c.crashes, c.doubts, c.excused = 0, 0, false })
		inv.Run.engine.probation.release(s)
	}
}

func (inv *invocation) AfterCrash() bool { return inv.Run.suspect != nil }
