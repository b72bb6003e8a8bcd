package backend

import "github.com/millrace/millrace/internal/run/core"

// A Func computes a JSON value, which the engine keeps. Nil stands for null.
type Func func(Env) ([]byte, error)

// Code is what a node does. The package comment says which kind uses what.
type Code struct {
	Run, Guard, Argument, Test Func

	// Function is the body of a Func step.
	Function func(*Flow) ([]byte, error)
	// Undo, if set, takes the step back once it has completed.
	Undo *Undo

	// Discard, if set, is called before a fresh retry drops the checkpoints of
	// a Task that did not finish. An error refuses the retry.
	Discard func(Env) error
	// Release, if set, removes what a Task of a pruned run has left outside the journal.
	Release func(env Env, completed bool) error

	// Settings, if set, returns all that decides what the step does, but for the steps nested in it.
	// A step whose settings differ has been edited.
	Settings func() string
	// Stream is set for a Task that keeps checkpoints.
	Stream Stream

	// Child is called until the child run exists, and not again.
	Child func(Env) (Child, error)
	// Workflow is the child's definition, if that has no Source to load it from.
	Workflow *Definition
	// Result names the child's step whose output stands for the child's outputs.
	Result string
}

// A Stream tells what an edit or a second run means for a step that moves rows.
type Stream interface {
	// Continues reports whether the step can go on from the checkpoint of an earlier version of itself.
	// If so, mixes says that the edit may treat a row otherwise than those before it.
	Continues(earlier Stream) (can, mixes bool)
	// ChangedVars names the vars that the step reads, and whose values are no longer those that its run began with.
	ChangedVars(Env) []string
	// IsIncremental reports whether a state that outlasts the run says which rows are new.
	IsIncremental() bool
	// Inserts names the tables to which a second run would add its rows again.
	Inserts(Env) []string
	// Sends reports whether rows leave the step in any other way that a second run would repeat.
	Sends(Env) bool
}

var noCode Code

// CodeOf returns a node's code, which is empty if it has none.
func CodeOf(n *core.Node) *Code {
	if code, ok := n.Code.(*Code); ok {
		return code
	}
	return &noCode
}

// A Child is a run for a step to start.
type Child struct {
	Definition *Definition
	Input      []byte
	Labels     map[string]string // laid over the parent's
}
