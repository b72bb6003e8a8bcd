package backend

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
	"sync"

	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/policy"
)

// Call runs the function that a node has for a phase. For a Task with a timeout
// the deadline must be that of env.
func Call(env Env, node *core.Node, phase core.Phase) ([]byte, error) {
	code := CodeOf(node)
	f := code.Run
	switch phase {
	case core.Guarding:
		f = code.Guard
	case core.Preparing:
		f = code.Argument
	case core.Testing:
		f = code.Test
	}
	if f == nil {
		return nil, policy.Permanent(ErrMismatch)
	}
	data, err := f(env)
	if err != nil {
		_ = err.Error() // a nil pointer in an error panics here, where that fails only the step
	}
	switch {
	case err == nil:
		return data, policy.Permanent(CheckSize("the result", data))
	case node.Timeout == 0 || !errors.Is(env.Err(), context.DeadlineExceeded):
		return nil, err
	case err == context.DeadlineExceeded: //nolint:errorlint // only the bare error has nothing to add
		return nil, errors.New(core.TimedOut(node.Timeout))
	}
	return nil, fmt.Errorf("%s: %w", core.TimedOut(node.Timeout), err)
}

var errGoexit = errors.New("the step called runtime.Goexit")

// Recovered turns what ended a call that did not return into an error.
func Recovered(value any) error {
	if value == nil {
		return errGoexit
	}
	return fmt.Errorf("panic: %v\n\n%s", value, debug.Stack())
}

// ErrReturned refuses the use of an [Env] whose call is over.
var ErrReturned = errors.New("the step has returned, and its context is of no more use")

// IdempotencyKey is [Env.IdempotencyKey].
func IdempotencyKey(nonce uint64, run, step string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%x %q %q", nonce, run, step))
	return hex.EncodeToString(sum[:16])
}

// LogIdentity names a step's log of checkpoints. Its attempts share that until
// a fresh retry, which finds by it what the job has left in a SQL database.
func LogIdentity(env Env, log string) string { return logIdentity(env, env.Fresh(), log) }

// LogIdentities returns each identity that a step's log may have had, the present one last.
func LogIdentities(env Env, log string) (all []string) {
	for fresh := range env.Fresh() + 1 {
		all = append(all, logIdentity(env, fresh, log))
	}
	return all
}

func logIdentity(env Env, fresh int, log string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%s %d %s", env.IdempotencyKey(), fresh, log)))
}

// LogOrigin names a step's log by what a user could give again, should the journal be lost.
func LogOrigin(env Env, log string) streamext.Origin {
	step, _ := env.Step()
	return streamext.Origin{Run: env.Header().ID, Step: step + " " + log, Instance: env.IdempotencyKey()}
}

// LogName joins the name that a step gives to its store and the name of a job in it.
func LogName(store, job string) string { return strconv.Quote(store) + job }

// LogInUse refuses a second holder of a step's checkpoints.
func LogInUse(name string) error {
	return fmt.Errorf("another job of this step is using the checkpoints %q; give each job its own name", name)
}

// Peek is [Env.Peek] for the step from.
func Peek(state *core.Run, from *core.Step, id string) (Peer, bool) {
	other := state.Resolve(from, id)
	if other == nil {
		return Peer{}, false
	}
	peer := peerOf(other)
	peer.Ancestor = state.Follows(from, other)
	return peer, true
}

func peerOf(s *core.Step) Peer { return Peer{Phase: s.Phase(), Output: s.Output(), Err: s.Err()} }

// Breakers holds an engine's circuit breakers. The zero value is ready.
type Breakers struct {
	mu  sync.Mutex
	all map[[2]string]*policy.Breaker
}

// Get is [Env.Breaker].
func (b *Breakers) Get(config *Config, action, target string) *policy.Breaker {
	const most = 1 << 16 // targets may come from data
	b.mu.Lock()
	defer b.mu.Unlock()
	key := [2]string{action, target}
	if b.all[key] == nil {
		if b.all == nil || len(b.all) >= most {
			b.all = map[[2]string]*policy.Breaker{}
		}
		b.all[key] = policy.NewBreaker(config.BreakerFailures, config.BreakerCooldown)
	}
	return b.all[key]
}
