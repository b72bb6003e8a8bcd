package core

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/policy"
)

// Kind is what a node does.
type Kind uint8

// The kinds of node. The numbers are stored.
const (
	Task     Kind = iota // runs a function
	Branch               // runs the list whose name it evaluates
	ForEach              // runs its list for each element of the array it evaluates
	While                // tests, then runs its list, while the test is true
	Until                // runs its list, then tests, until the test is true
	Parallel             // runs all its lists
	Race                 // runs all its lists until one succeeds
	Sleep                // waits for the nanoseconds it evaluates, or for Node.Duration
	Await                // waits for the signal it evaluates, or for Node.Signal
	Decision             // waits for an answer to the Question it evaluates
	Child                // starts another run and waits for its end
	Root                 // the run itself
	Func                 // runs a function in turns, and the calls that it makes
	Patch                // a call that only records that the function has taken a new path
)

var kindNames = [...]string{
	"task", "branch", "for_each", "while", "until", "parallel", "race", "sleep", "await", "decision", "child", "run",
	"function", "patch",
}

func (k Kind) String() string { return kindNames[k] }

func (k Kind) nests() bool { return k >= Branch && k <= Race || k == Root }

func (k Kind) loops() bool { return k >= ForEach && k <= Until }

// A Node is a step's definition. The fields with JSON names are its shape,
// which is all that replaying needs. The others steer decisions, and may change
// between two processes that work on one run.
type Node struct {
	ID       string   `json:"id,omitempty"`
	Kind     Kind     `json:"kind,omitempty"`
	After    []string `json:"after,omitempty"`    // siblings that must be done first
	Fallback string   `json:"fallback,omitempty"` // the sibling that stands in after a failure
	Signal   string   `json:"signal,omitempty"`
	Lists    []*List  `json:"lists,omitempty"`
	Bare     bool     `json:"bare,omitempty"` // the output is a loop's results or a signal's payload alone

	Guarded     bool          `json:"-"` // the shell evaluates whether it runs at all
	Dynamic     bool          `json:"-"` // the shell evaluates Duration, Signal or the run's outputs
	Optional    bool          `json:"-"` // a failure counts as a skip
	Retry       policy.Retry  `json:"-"`
	Timeout     time.Duration `json:"-"` // per attempt; the shell enforces a Task's
	Duration    time.Duration `json:"-"`
	Concurrency int           `json:"-"` // iterations at once; 0 means 1
	MaxIter     int           `json:"-"` // 0 means no limit
	StopAtMax   bool          `json:"-"` // reaching MaxIter ends the loop with a warning, not a failure
	Group       string        `json:"-"` // names the limits that the shell puts a Task under
	Undoes      bool          `json:"-"` // the shell has code that takes it back; for the root, any step
	Code        any           `json:"-"` // the shell's functions for this node

	index      int32
	deps       []int32 // sorted
	dependants []int32
	fallback   *Node
	covers     []int32    // the siblings for which this node is the fallback
	call       *CallRules // set unless the node is in a graph
	below      atomic.Pointer[[]uint64]
}

// A List is a set of sibling nodes.
type List struct {
	Name    string  `json:"name,omitempty"`    // of a Branch's list
	Default bool    `json:"default,omitempty"` // taken when no name matches
	InOrder bool    `json:"in_order,omitempty"`
	Nodes   []*Node `json:"nodes,omitempty"`

	byID    map[string]*Node
	lenient bool // a step that fails does not stop the others
}

// The lists of the root node.
const (
	MainList = iota
	OnCompleteList
	OnErrorList
	firstUndoList // those from here on are not in the graph
)

// Expiry is what becomes of a run whose time is up.
type Expiry uint8

// The ways to expire.
const (
	ExpireFail Expiry = iota
	ExpireCancel
	ExpireSuspend
)

// A Graph is a checked workflow. It is immutable and shared by its runs.
type Graph struct {
	Root      *Node
	OnTimeout Expiry
	// Quiet leaves out the warnings that the first release did not give, for a shell that must decide as that did.
	Quiet bool
}

// precedes reports whether n is always done before its sibling m starts.
func (l *List) precedes(n, m *Node) bool {
	if _, direct := slices.BinarySearch(m.deps, n.index); direct {
		return true
	}
	below := n.below.Load()
	if below == nil {
		below = new(l.descendants(n))
		n.below.Store(below)
	}
	return (*below)[m.index/64]&(1<<(m.index%64)) != 0
}

func (l *List) descendants(n *Node) []uint64 {
	set := make([]uint64, len(l.Nodes)/64+1)
	todo := slices.Clone(n.dependants)
	for len(todo) > 0 {
		i := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if set[i/64]&(1<<(i%64)) == 0 {
			set[i/64] |= 1 << (i % 64)
			todo = append(todo, l.Nodes[i].dependants...)
		}
	}
	return set
}
