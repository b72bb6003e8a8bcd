package backend

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// A RunView is what the steps of one run may read of it.
//
// Its fields are set before the first step is called, and never again. The back
// end changes State only under Mu; the run's input and nonce and the ids of its
// steps never change, and are read without it. A RunView must not be copied once used.
type RunView struct {
	Def    *Definition
	Header *journal.Header
	State  *core.Run
	Mu     *sync.Mutex

	memo atomic.Value // the decoded input
}

// A StepView is the part of an [Env] that only reads the run, which is the same
// on every back end. An Env embeds it, and adds the methods that have effects.
type StepView struct {
	RunView   *RunView
	StepState *core.Step // a step of RunView.State
}

// Definition is [Env.Definition].
func (v *StepView) Definition() *Definition { return v.RunView.Def }

// Header is [Env.Header].
func (v *StepView) Header() *journal.Header { return v.RunView.Header }

// Input is [Env.Input].
func (v *StepView) Input() []byte { return v.RunView.State.Input() }

// Memo is [Env.Memo].
func (v *StepView) Memo(build func([]byte) (any, error)) (any, error) {
	if value := v.RunView.memo.Load(); value != nil {
		return value, nil
	}
	value, err := build(v.Input())
	if err == nil {
		v.RunView.memo.Store(value)
	}
	return value, err
}

// IdempotencyKey is [Env.IdempotencyKey].
func (v *StepView) IdempotencyKey() string {
	run := v.RunView
	sum := sha256.Sum256(fmt.Appendf(nil, "%x %q %q", run.State.Nonce(), run.Header.ID, v.StepState.ID()))
	return hex.EncodeToString(sum[:16])
}

// Fresh is [Env.Fresh].
func (v *StepView) Fresh() int {
	v.RunView.Mu.Lock()
	defer v.RunView.Mu.Unlock()
	times, _ := v.RunView.State.Fresh()
	return times
}

// Peek is [Env.Peek].
func (v *StepView) Peek(id string) (Peer, bool) {
	v.RunView.Mu.Lock()
	defer v.RunView.Mu.Unlock()
	other := v.RunView.State.Resolve(v.StepState, id)
	if other == nil {
		return Peer{}, false
	}
	peer := peerOf(other)
	peer.Ancestor = v.RunView.State.Follows(v.StepState, other)
	return peer, true
}

func peerOf(s *core.Step) Peer { return Peer{Phase: s.Phase(), Output: s.Output(), Err: s.Err()} }

// Iteration is [Env.Iteration].
func (v *StepView) Iteration() (item []byte, index int, ok bool) {
	v.RunView.Mu.Lock()
	defer v.RunView.Mu.Unlock()
	return v.StepState.Iteration()
}

// Failure is [Env.Failure].
func (v *StepView) Failure() (step, message string) {
	v.RunView.Mu.Lock()
	defer v.RunView.Mu.Unlock()
	return v.RunView.State.Failure()
}

// Context is [Env.Context]. The map is the caller's own, and may be nil.
func (v *StepView) Context() map[string][]byte {
	v.RunView.Mu.Lock()
	defer v.RunView.Mu.Unlock()
	return maps.Clone(v.RunView.State.Context())
}

// NodeIn finds a step's node in a definition of the same shape as its run.
func NodeIn(def *Definition, s *core.Step) *core.Node {
	parent := s.Parent()
	if parent == nil {
		return def.Root
	}
	place := s.Ref().Node
	list := slices.IndexFunc(parent.Node.Lists, func(l *core.List) bool {
		return int(place) < len(l.Nodes) && l.Nodes[place] == s.Node
	})
	return NodeIn(def, parent).Lists[list].Nodes[place]
}
