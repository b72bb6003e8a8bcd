package backend

import (
	"sync"
	"time"

	"github.com/millrace/millrace/internal/run/core"
)

const (
	// A function that nothing uses stays live for a while, since its next turn is often near.
	// One with a longer record stays longer, as it costs more to replay.
	shortestStay = time.Second
	stayPerCall  = time.Millisecond
	longestStay  = time.Minute
	// When there are more than manyLive, one that only waits and has few calls goes at once.
	manyLive = 256
	fewCalls = 64
)

// Functions holds what an engine has got from running a run's functions: the goroutines of those that are
// live, and the undos that they have given. All of it can be made again from the journal, on any worker.
type Functions struct {
	mu   sync.Mutex
	kept map[attemptKey]*kept
}

// An attemptKey names one attempt of a Func step, or for its undos one of a run.
type attemptKey struct {
	run            string
	nonce          uint64
	step           core.Ref
	attempt, round int
}

type kept struct {
	key   attemptKey
	users int // under the lock of Functions, like timer
	timer *time.Timer

	mu    sync.Mutex
	flow  *Flow
	undos *undoList
}

// acquire returns what is kept for a step. The caller must release it.
func (fs *Functions) acquire(run RunView, s *core.Step) *kept {
	run.Mu.Lock()
	key := attemptKey{run.Header.ID, run.State.Nonce(), s.Ref(), s.Attempts(), s.Round()}
	run.Mu.Unlock()
	fs.mu.Lock()
	defer fs.mu.Unlock()
	k := fs.kept[key]
	if k == nil {
		if fs.kept == nil {
			fs.kept = map[attemptKey]*kept{}
		}
		k = &kept{key: key}
		fs.kept[key] = k
	}
	k.users++
	return k
}

func (fs *Functions) release(k *kept) {
	fs.mu.Lock()
	if k.users--; k.users > 0 {
		fs.mu.Unlock()
		return
	}
	stay := k.stay(len(fs.kept) > manyLive) // with no user, nobody has its lock
	switch {
	case stay == 0 || fs.kept[k.key] != k:
		fs.unlockAndDrop(k)
		return
	case k.timer == nil:
		k.timer = time.AfterFunc(stay, func() {
			fs.mu.Lock()
			fs.unlockAndDrop(k)
		})
	default:
		k.timer.Reset(stay)
	}
	fs.mu.Unlock()
}

func (k *kept) stay(crowded bool) time.Duration {
	switch f := k.flow; {
	case k.undos != nil && len(k.undos.due) > 0:
		return min(shortestStay+time.Duration(len(k.undos.due))*stayPerCall, longestStay)
	case f == nil, f.over(), crowded && f.made < fewCalls && len(f.codes) == 0:
		return 0
	default:
		return min(shortestStay+time.Duration(f.made)*stayPerCall, longestStay)
	}
}

// unlockAndDrop ends the function of k, unless that is in use.
func (fs *Functions) unlockAndDrop(k *kept) {
	if k.users > 0 {
		fs.mu.Unlock()
		return
	}
	if fs.kept[k.key] == k {
		delete(fs.kept, k.key)
	}
	if k.timer != nil {
		k.timer.Stop()
	}
	flow := k.flow
	k.flow, k.undos = nil, nil
	fs.mu.Unlock()
	flow.end() // its deferred calls are the user's code
}

// Close ends the functions that are live. The engine's steps must have returned.
func (fs *Functions) Close() {
	fs.mu.Lock()
	all := fs.kept
	fs.kept = nil
	fs.mu.Unlock()
	for _, k := range all {
		fs.mu.Lock()
		fs.unlockAndDrop(k)
	}
}
