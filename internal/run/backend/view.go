package backend

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// A RunView points to what the steps of one run may read of it.
//
// The back end changes State only under Mu. Def, Header, the run's input and nonce
// and the ids of its steps never change, and are read without it.
type RunView struct {
	Def    *Definition
	Header *journal.Header
	State  *core.Run
	Mu     *sync.Mutex
	Memo   *atomic.Value // see [Env.Memo]
}

// NewRunView returns a view with a lock and a memo of its own.
func NewRunView(def *Definition, header *journal.Header, state *core.Run) *RunView {
	return &RunView{Def: def, Header: header, State: state, Mu: new(sync.Mutex), Memo: new(atomic.Value)}
}

// View makes a RunView its own [Viewer].
func (v *RunView) View() RunView { return *v }

// A Viewer is a back end's type for a run. It makes the view on demand, so that
// an engine with very many waiting runs need not keep one for each.
type Viewer interface{ View() RunView }

// A StepView is the part of an [Env] that only reads the run, which is the same
// on every back end. An Env embeds it, and adds the methods that have effects.
type StepView[R Viewer] struct {
	Run       R
	StepState *core.Step // one of Run's steps
}

// Definition is [Env.Definition].
func (v *StepView[R]) Definition() *Definition {
	def := v.Run.View().Def
	if def != nil && def.origin != nil {
		return def.origin
	}
	return def
}

// Header is [Env.Header].
func (v *StepView[R]) Header() *journal.Header { return v.Run.View().Header }

// Input is [Env.Input].
func (v *StepView[R]) Input() []byte { return v.Run.View().State.Input() }

// Memo is [Env.Memo].
func (v *StepView[R]) Memo() *atomic.Value { return v.Run.View().Memo }

// IdempotencyKey is [Env.IdempotencyKey].
func (v *StepView[R]) IdempotencyKey() string {
	run := v.Run.View()
	identity := fmt.Appendf(nil, "%x %q %q", run.State.Nonce(), run.Header.ID, v.StepState.ID())
	if round := v.Round(); round > 0 {
		identity = fmt.Appendf(identity, " %d", round)
	}
	sum := sha256.Sum256(identity)
	return hex.EncodeToString(sum[:16])
}

// Round is [core.Step.Round].
func (v *StepView[R]) Round() int {
	run := v.Run.View()
	run.Mu.Lock()
	defer run.Mu.Unlock()
	return v.StepState.Round()
}

// RoundOrigin is [LogOrigin] with the step's round, so that the load of an earlier round is not taken for a lost journal's.
func RoundOrigin(env Env, log string) streamext.Origin {
	origin := LogOrigin(env, log)
	if round := roundOf(env); round > 0 {
		origin.Step += fmt.Sprint("@", round)
	}
	return origin
}

func roundOf(env Env) int {
	if step, ok := env.(interface{ Round() int }); ok {
		return step.Round()
	}
	return 0
}

// ChildID returns the id of the step's child run.
func (v *StepView[R]) ChildID() string {
	run := v.Run.View()
	run.Mu.Lock()
	defer run.Mu.Unlock()
	return ChildID(run.Header.ID, v.StepState)
}

// Fresh is [Env.Fresh].
func (v *StepView[R]) Fresh() int {
	run := v.Run.View()
	run.Mu.Lock()
	defer run.Mu.Unlock()
	times, _ := run.State.Fresh()
	return times
}

// Peek is [Env.Peek].
func (v *StepView[R]) Peek(id string) (Peer, bool) {
	run := v.Run.View()
	run.Mu.Lock()
	defer run.Mu.Unlock()
	other := run.State.Resolve(v.StepState, id)
	if other == nil {
		return Peer{}, false
	}
	peer := peerOf(other)
	peer.Ancestor = run.State.Follows(v.StepState, other)
	return peer, true
}

func peerOf(s *core.Step) Peer { return Peer{Phase: s.Phase(), Output: s.Output(), Err: s.Err()} }

// Iteration is [Env.Iteration].
func (v *StepView[R]) Iteration() (item []byte, index int, ok bool) {
	run := v.Run.View()
	run.Mu.Lock()
	defer run.Mu.Unlock()
	return v.StepState.Iteration()
}

// Failure is [Env.Failure].
func (v *StepView[R]) Failure() (step, message string) {
	run := v.Run.View()
	run.Mu.Lock()
	defer run.Mu.Unlock()
	return run.State.Failure()
}

// Context is [Env.Context]. The map is the caller's own, and may be nil.
func (v *StepView[R]) Context() map[string][]byte {
	run := v.Run.View()
	run.Mu.Lock()
	defer run.Mu.Unlock()
	return maps.Clone(run.State.Context())
}

// NodeIn finds a step's node in a definition of the same shape as its run.
func NodeIn(def *Definition, s *core.Step) *core.Node {
	parent := s.Parent()
	if parent == nil {
		return def.Root
	}
	if !s.InGraph() {
		return s.Node
	}
	place := s.Ref().Node
	list := slices.IndexFunc(parent.Node.Lists, func(l *core.List) bool {
		return int(place) < len(l.Nodes) && l.Nodes[place] == s.Node
	})
	return NodeIn(def, parent).Lists[list].Nodes[place]
}
