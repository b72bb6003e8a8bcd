package core

// State is where a run stands. The numbers are stored.
type State uint8

// The states of a run.
const (
	Active    State = iota // something is running or will start by itself
	Suspended              // only a signal, a decision or a resume moves it
	Succeeded
	Broken  // it failed
	Aborted // it was cancelled
)

var stateNames = [...]string{"running", "suspended", "completed", "failed", "cancelled"}

func (s State) String() string { return stateNames[s] }

// Finished reports whether a run in this state is over, unless it is retried.
func (s State) Finished() bool { return s >= Succeeded }

// Phase is where a step stands. The numbers are stored.
type Phase uint8

// The phases of a step.
const (
	Pending    Phase = iota
	Guarding         // the shell evaluates its guard
	Preparing        // the shell evaluates its argument
	Testing          // the shell evaluates a loop's test
	Running          // its task, its scopes or its child run
	Waiting          // for a time, a signal, a decision or a suspended child
	Backoff          // for its next attempt
	Stopping         // for what it started to return
	Recovering       // for its fallback step
	Completed
	Skipped
	Failed
	Cancelled
)

var phaseNames = [...]string{
	"pending", "guarding", "preparing", "testing", "running", "waiting", "backoff", "stopping", "recovering",
	"completed", "skipped", "failed", "cancelled",
}

func (p Phase) String() string { return phaseNames[p] }

func (p Phase) active() bool { return p > Pending && p < Completed }

// done reports whether dependants may start.
func (p Phase) done() bool { return p == Completed || p == Skipped }

// A Run is the state of one run: where each of its steps stands, and what they have returned.
//
// It changes only by folding events, so replaying the same frames gives the same
// Run on every back end. It must not be copied or used concurrently.
type Run struct {
	graph  *Graph
	root   Step
	top    detail // the root's
	main   Scope
	scopes []*Scope  // by Ref.Scope - 1
	first  [2]*Scope // room for the usual single entry of scopes and top.scopes

	seq       int64
	nonce     uint64
	input     []byte
	mailboxes mailboxes
	context   map[string][]byte

	working, sleeping, asking int32 // steps, by what they wait for
	parentTry                 int32
	ends                      uint32 // of steps, so far
	verdict                   State  // once it is ending
	hooked, ended             bool
	failedStep                string

	fx  *Effects // during Apply
	now Time     // of the last input or replayed event
}

// A Scope is one pass through a list, such as one iteration of a loop or the branch
// that was taken. It has a step for each node of the list, and its id never changes.
type Scope struct {
	parent       *Step
	list         *List
	steps        []Step
	cause        *Step // the first to fail
	id, place    int32
	active, left int32
	phase        Phase // Running, Stopping, Completed, Failed or Cancelled
}

// A Step is the state of a node within a scope, so a node in a loop has one for each
// iteration. Only a [Revision] changes its address, and the shell owes it
// at most one Return at a time.
type Step struct {
	Node *Node
	// Work and Timer are for the shell's handles. The core never reads them.
	Work, Timer any

	scope          *Scope
	more           *detail
	output         []byte
	wake           Time
	started, ended Time
	waiting        int32 // dependencies that are not done
	attempts       int32
	order          uint32 // of its last end among those of the run
	phase          Phase
	owed           bool // the shell owes an input for it
}

// detail is what a task that succeeds at once has no need of.
type detail struct {
	argument   []byte
	err        string
	past       *past
	items      [][]byte
	scopes     []*Scope
	decisive   *Scope // the winner of a race, or else the scope that failed the step
	cursor     int    // the scopes before it have been opened in this attempt
	open       int32
	failures   int32
	tested     bool
	again      bool
	waived     bool
	wasWorking bool // it is stopping its task or child, not an evaluation
	timedOut   bool // it is stopping for its deadline, or its sleep will end at it
}

// Init makes r a run of g before its first event.
func (r *Run) Init(g *Graph) {
	*r = Run{graph: g}
	r.root = Step{Node: g.Root, more: &r.top}
	r.scopes, r.top.scopes = r.first[:0:1], r.first[1:1:2]
}

// Root returns the step that stands for the run. Its output is the run's.
func (r *Run) Root() *Step { return &r.root }

// Step returns the step that ref names, or nil.
func (r *Run) Step(ref Ref) *Step {
	if ref == (Ref{}) {
		return &r.root
	}
	if ref.Scope < 1 || int(ref.Scope) > len(r.scopes) {
		return nil
	}
	steps := r.scopes[ref.Scope-1].steps
	if ref.Node < 0 || int(ref.Node) >= len(steps) {
		return nil
	}
	return &steps[ref.Node]
}

// State returns where the run stands.
func (r *Run) State() State {
	switch {
	case r.ended:
		return r.verdict
	case r.asking > 0 && r.working == 0 && r.sleeping == 0:
		return Suspended
	}
	return Active
}

// Ended reports whether the run is finished, or was suspended by its timeout.
func (r *Run) Ended() bool { return r.ended }

// Queued reports whether the run is waiting for [Admit].
func (r *Run) Queued() bool { return r.root.phase == Pending && r.verdict == Active }

// Idle reports whether the shell is doing nothing for the run but wait.
func (r *Run) Idle() bool { return r.working == 0 }

// Failure returns why the run did not complete, and the step at fault, if any.
func (r *Run) Failure() (step, message string) { return r.failedStep, r.top.err }

// Seq returns the number of events so far.
func (r *Run) Seq() int64 { return r.seq }

// Input returns the run's input.
func (r *Run) Input() []byte { return r.input }

// Nonce returns the random number that the run was started with.
func (r *Run) Nonce() uint64 { return r.nonce }

// Fresh returns how often the run's checkpoints were discarded, and whether
// the last retry did so.
func (r *Run) Fresh() (times int, last bool) {
	p := r.root.recall()
	return p.fresh, p.lastFresh
}

// ParentTry returns the attempt of the parent's step that last started the run.
func (r *Run) ParentTry() int { return int(r.parentTry) }

// Context returns the values that steps have set. The caller must not change it.
func (r *Run) Context() map[string][]byte { return r.context }

// Ref returns the step's name in events and inputs.
func (s *Step) Ref() Ref {
	if s.scope == nil {
		return Ref{}
	}
	return Ref{s.scope.id, s.Node.index}
}

// Phase returns where the step stands.
func (s *Step) Phase() Phase { return s.phase }

// Attempts returns how often the step was started. A crash does not add to it.
func (s *Step) Attempts() int { return int(s.attempts) }

// Due returns when the step's timer fires.
func (s *Step) Due() Time { return s.wake }

// Times returns when the step first started and when it ended.
func (s *Step) Times() (started, ended Time) { return s.started, s.ended }

// Err returns the step's last error, unless a later attempt succeeded.
func (s *Step) Err() string {
	if s.more == nil {
		return ""
	}
	return s.more.err
}

// Argument returns what the shell evaluated for the step, such as a Question.
func (s *Step) Argument() []byte {
	if s.Node.call != nil {
		return s.Node.call.Question
	}
	if s.more == nil {
		return nil
	}
	return s.more.argument
}

func (s *Step) detail() *detail {
	if s.more == nil {
		s.more = new(detail)
	}
	return s.more
}

func (s *Step) sibling(i int32) *Step { return &s.scope.steps[i] }

func (s *Step) fallback() *Step { return s.sibling(s.Node.fallback.index) }

// scopeAt returns the scope for an iteration, or for the list at place.
func (s *Step) scopeAt(place int) *Scope {
	if s.more == nil || place < 0 {
		return nil
	}
	scopes := s.more.scopes
	if kind := s.Node.Kind; kind == Branch || kind == Root {
		for _, sc := range scopes {
			if int(sc.place) == place {
				return sc
			}
		}
	} else if place < len(scopes) {
		return scopes[place]
	}
	return nil
}

func (s *Step) canOpen(place int64) bool {
	d, kind := s.detail(), s.Node.Kind
	switch {
	case kind == Func:
		return place >= 0 && place < int64(len(d.scopes))
	case place < 0, !kind.loops() && place >= int64(len(s.Node.Lists)), kind == ForEach && place >= int64(len(d.items)):
		return false
	case kind == Root:
		return place == MainList || len(d.scopes) > 0
	}
	return kind == Branch || place <= int64(len(d.scopes))
}

func (sc *Scope) isOpen() bool { return sc.phase == Running || sc.phase == Stopping }
