package engine

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	shortestTurn = 2 * time.Second
	longestTurn  = time.Minute
	// longestWait bounds the delay of a run when there are very many suspects.
	longestWait = 5 * time.Minute
)

// A probation starts, one at a time, the runs that one more crash would fail.
// A crash then counts against the one that started last, and not against those
// that only share its process. A turn ends when the run makes progress or has
// outlived its last crash; the run goes on beside the next.
//
// New runs do not wait for a turn, so once there are any, the blame is in doubt.
type probation struct {
	hasNewRuns atomic.Bool // set under mu

	mu     sync.Mutex
	holder *suspect
	until  time.Time
}

// awaitTurn holds a suspect's invocation back until its run has had its turn.
func (inv *invocation) awaitTurn(s *suspect) error {
	e, began := inv.Run.engine, time.Now()
	for !e.probation.admit(s, time.Since(began) > longestWait) {
		// It polls, because asking the invocation for Done would keep it from getting its timeout.
		if err := e.pause(&e.life, nil); err != nil {
			return err
		}
		if err := inv.Err(); err != nil {
			return err
		}
	}
	return nil
}

// admit reports whether s may run, and begins its turn if that is due.
func (p *probation) admit(s *suspect, overdue bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.admitted {
		return true
	}
	if time.Now().Before(p.until) && !overdue {
		return false
	}
	if p.holder != nil {
		p.holder.setExcused(true)
	}
	excused := p.hasNewRuns.Load() && s.excuseByDoubt()
	s.setExcused(excused)
	s.admitted = true
	p.holder = s
	p.until = time.Now().Add(s.turnLength)
	return true
}

// noteNewRun is called when the process has created a run.
func (p *probation) noteNewRun() {
	if p.hasNewRuns.Load() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	first := !p.hasNewRuns.Swap(true)
	if first && p.holder != nil {
		p.holder.excuseByDoubt()
	}
}

// release ends the turn of s, if it is under way.
func (p *probation) release(s *suspect) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.holder == s {
		p.until = time.Time{}
	}
}
