package backend

import (
	"cmp"
	"errors"
	"sync/atomic"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/policy"
)

// A Result is what a step's code, or its child run, has given besides an error.
type Result struct {
	Data []byte
	Turn *core.Turn
	Undo core.UndoNews
}

// Return is the input that tells the core of it.
func (r Result) Return(s *core.Step, err error) core.Input {
	return core.Input{Kind: core.Return, Step: s.Ref(), Data: r.Data, Err: err, Turn: r.Turn, Undo: r.Undo}
}

// A Replaceable names a step of a workflow, without the numbers of its loops.
type Replaceable struct {
	Workflow *Definition
	Step     string
}

// A Replacement runs in place of a step's own code.
type Replacement struct {
	Run  Func
	used atomic.Bool
}

// WarnOfUnusedReplacements is for the names of calls, which nothing can check beforehand.
func (c *Config) WarnOfUnusedReplacements() {
	for target, replacement := range c.Replaced {
		if !replacement.used.Swap(true) {
			c.Logger.Warn("no task has had the id given to Replace; check it against the run's status, "+
				"give Replace the very workflow that is started, and for a Call replace the steps of the child",
				"workflow", target.Workflow.Name, "id", target.Step)
		}
	}
}

// Perform does what an Execute or an Evaluate asks of step s, whose node in run.Def is node.
// For a Task with a timeout the deadline must be that of env.
func (c *Config) Perform(env Env, run RunView, s *core.Step, node *core.Node, phase core.Phase) (Result, error) {
	result, err := c.perform(env, run, s, node, phase)
	if CodeOf(node).Undo != nil && phase == core.Running && err == nil {
		result.Undo = core.Undoable
	}
	return result, err
}

func (c *Config) perform(env Env, run RunView, s *core.Step, node *core.Node, phase core.Phase) (Result, error) {
	if c.Replaced != nil && phase == core.Running {
		if replacement := c.Replaced[Replaceable{env.Definition(), OwnStepName(s.ID())}]; replacement != nil {
			replacement.used.Store(true)
			return call(env, node, replacement.Run)
		}
	}
	code := CodeOf(node)
	switch {
	case run.Def.outline && phase == core.Running && node.Kind == core.Task && !s.IsHook():
		return Result{}, errNoCode
	case node.Kind == core.Root && phase == core.Testing:
		return c.Functions.planUndos(env, run)
	case phase == core.Guarding:
		return call(env, node, code.Guard)
	case phase == core.Preparing:
		return call(env, node, code.Argument)
	case phase == core.Testing:
		return call(env, node, code.Test)
	case code.Function != nil:
		return c.Functions.turn(env, run, s, code)
	case s.InGraph():
		return call(env, node, code.Run)
	}
	k := c.Functions.acquire(run, s.Parent())
	defer c.Functions.release(k) // the function's deferred calls wait for this one
	code, err := k.codeOf(env, run, s)
	if err != nil {
		return Result{}, err
	}
	return call(env, node, code.Run)
}

// ChildCode returns the code of a Child step.
func (c *Config) ChildCode(env Env, run RunView, s *core.Step) (*Code, error) {
	switch {
	case run.Def == nil, run.Def.outline:
		return &noCode, nil
	case s.InGraph():
		return CodeOf(NodeIn(run.Def, s)), nil
	}
	k := c.Functions.acquire(run, s.Parent())
	defer c.Functions.release(k)
	return k.codeOf(env, run, s)
}

// turn lets a function go on.
func (fs *Functions) turn(env Env, run RunView, s *core.Step, code *Code) (Result, error) {
	k := fs.acquire(run, s)
	defer fs.release(k)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.advance(env, run, s, code, allCalls)
	if k.flow.returned && k.flow.err == nil {
		k.flow.warnOfUnreadSignals(env, run, s)
	}
	result, err := k.flow.result(run, s)
	return result, cmp.Or(err, policy.Permanent(CheckSize("the result", result.Data)))
}

func (k *kept) advance(env Env, run RunView, s *core.Step, code *Code, wanted int) {
	if k.flow == nil || !k.flow.catchUp(run, s) {
		k.flow.end()
		k.flow = newFlow(code.Function)
	}
	run.Mu.Lock()
	horizon := s.Horizon()
	run.Mu.Unlock()
	k.flow.advance(sight{env, run, s, horizon, wanted})
}

// codeOf returns the code of a call or an undo.
func (k *kept) codeOf(env Env, run RunView, s *core.Step) (*Code, error) {
	if s.IsUndo() {
		return k.undoCode(env, run, s)
	}
	return k.callCode(env, run, s)
}

func (k *kept) callCode(env Env, run RunView, call *core.Step) (*Code, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	function, place := call.Parent(), call.Place()
	if k.flow != nil && k.flow.codes[place].id != call.Node.ID && k.flow.made > place {
		k.flow.end()
		k.flow = nil
	}
	if k.flow == nil || k.flow.made <= place {
		k.advance(env, run, function, CodeOf(NodeIn(run.Def, function)), place)
	}
	switch made := k.flow.codes[place]; {
	case made.id == call.Node.ID:
		return made.code, nil
	case isStall(k.flow.err):
		return nil, k.flow.err
	}
	return nil, differs(call, "it waits there for an earlier call")
}

var errUndoGone = policy.Permanent(errors.New("the workflow's code no longer has this undo"))

func (k *kept) undoCode(env Env, run RunView, undo *core.Step) (*Code, error) {
	list, err := k.undoList(env, run)
	if err != nil {
		return nil, err
	}
	if code := list.codes[undo.UndoKey()]; code != nil {
		return code, nil
	}
	return nil, errUndoGone
}

func (k *kept) undoList(env Env, run RunView) (_ *undoList, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.undos == nil {
		k.undos, err = findUndos(env, run)
	}
	return k.undos, err
}

func (fs *Functions) planUndos(env Env, run RunView) (Result, error) {
	k := fs.acquire(run, run.State.Root())
	defer fs.release(k)
	list, err := k.undoList(env, run)
	if err != nil {
		return Result{}, err
	}
	data, err := list.next(run)
	return Result{Data: data}, err
}
