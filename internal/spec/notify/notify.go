// Package notify tells webhooks and mail addresses what has become of runs, at least once.
//
// The journal is the truth, and an outbox beside it records what is still owed. Before a run's last event is
// stored, a mark is put there, from which any later process can find that event. A run that waits is found by
// looking at the unfinished ones. Either becomes a letter, which stays until every receiver has taken it.
// One goroutine writes letters and another sends them, so a slow receiver holds up neither a run nor a record.
package notify

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/spec/secret"
	"github.com/millrace/millrace/internal/spec/settings"
	"github.com/millrace/millrace/workflow"
)

// mostUnstored bounds the notices that are kept only in memory.
const mostUnstored = 1000

// A Notifier serves one engine. It is safe for concurrent use, and a nil *Notifier does nothing.
type Notifier struct {
	config   *backend.Config
	settings *settings.Settings
	masker   *secret.Masker
	// grace is how long a receiver may keep a process that wants to end.
	grace time.Duration

	mu      sync.Mutex
	shift   *shift // nil unless it is at work
	outbox  outbox // empty until the first Start, and if the back end has no folder
	marks   map[string]*os.File
	endings []notice        // that have no letter yet
	stirred map[string]bool // the runs that may have begun to wait
}

// Watch hooks a notifier into the engine that is about to be opened. It sends nothing before [Notifier.Start].
func Watch(c *backend.Config, s *settings.Settings, masker *secret.Masker) *Notifier {
	n := &Notifier{
		config: c, settings: s, masker: masker, grace: 5 * time.Second,
		marks: map[string]*os.File{}, stirred: map[string]bool{},
	}
	c.Observers = append(c.Observers, n.observe)
	earlier := c.Finishing
	c.Finishing = func(run string, ended core.Time) {
		if earlier != nil {
			earlier(run, ended)
		}
		n.mark(run, ended)
	}
	return n
}

// A shift is the time from one Start to its Stop.
type shift struct {
	*Notifier
	engine *workflow.Engine
	// command spells the command that shows a run.
	command func(run string) string
	// embedded is false on Temporal, whose runs are too many, and too far away, to look through.
	embedded bool
	box      outbox

	toCollect, toSend chan struct{}
	catchingUp        atomic.Bool

	// closing ends when Stop begins.
	closing      context.Context
	beginToClose context.CancelFunc
	// These are closed in this order: the journal has been read, all letters are written, and sending has ended.
	collected, posted, sent chan struct{}

	// waits has the names of the wait files that the outbox could not store. Only the collector uses it.
	waits map[string]bool

	unstored []*letter // under mu
	link     string    // under mu
}

// Start sends the news of the engine's own runs from now on, with the command that shows each.
// It reports false if that had begun already.
func (n *Notifier) Start(engine *workflow.Engine, command func(run string) string) bool {
	if n == nil {
		return false
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.shift != nil {
		return false
	}
	s := &shift{
		Notifier: n, engine: engine, command: command, waits: map[string]bool{},
		toCollect: make(chan struct{}, 1), toSend: make(chan struct{}, 1),
		collected: make(chan struct{}), posted: make(chan struct{}), sent: make(chan struct{}),
	}
	s.closing, s.beginToClose = context.WithCancel(context.Background())
	driver := (*backend.Engine)(engine).Driver()
	_, s.embedded = driver.(journal.Timetable)
	if _, rounds := driver.States(); rounds != "" {
		n.outbox = outbox(filepath.Join(filepath.Dir(rounds), "outbox"))
	}
	s.box, n.shift = n.outbox, s
	go s.collect()
	go s.send()
	wake(s.toCollect)
	return true
}

func wake(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (n *Notifier) atWork() *shift {
	if n == nil {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.shift
}

// CatchUp also sends what other processes have left undone, now and from time to time.
func (n *Notifier) CatchUp() {
	if s := n.atWork(); s != nil && !s.catchingUp.Swap(true) {
		wake(s.toCollect)
	}
}

// LinkTo gives the address of the web pages, for the case that the settings do not.
func (n *Notifier) LinkTo(serverURL string) {
	if s := n.atWork(); s != nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		s.link = serverURL
	}
}

// Stop gives what is owed a last, short chance to be sent. Only one goroutine may call it. If closeEngine is not
// nil, it is called once the journal is no longer needed, and the runs that end meanwhile are reported too.
func (n *Notifier) Stop(closeEngine func() error) (err error) {
	s := n.atWork()
	if s != nil {
		s.beginToClose()
		<-s.collected
	}
	if closeEngine != nil {
		err = closeEngine()
	}
	if s == nil {
		return err
	}
	s.postEndings()
	close(s.posted)
	<-s.sent

	n.mu.Lock()
	defer n.mu.Unlock()
	for _, mark := range n.marks { // the next process finds out whether their runs have ended
		mark.Close()
	}
	clear(n.marks)
	n.shift = nil
	return err
}

// receiversOf lists those who want the news that a workflow's run has come to a state, each once.
func receiversOf(s *settings.Settings, state workflow.State, name string) (all []settings.Receiver) {
	for _, rule := range s.Notify {
		if !rule.Matches(string(state), name) {
			continue
		}
		for _, r := range rule.Receivers {
			if !slices.ContainsFunc(all, func(other settings.Receiver) bool { return other.Written == r.Written }) {
				all = append(all, r)
			}
		}
	}
	return all
}

func (n *Notifier) wants(state workflow.State, name string) bool {
	return len(receiversOf(n.settings, state, name)) > 0
}

// mark is called before a run's last event is stored.
func (n *Notifier) mark(run string, ended core.Time) {
	n.mu.Lock()
	box := n.outbox
	n.mu.Unlock()
	if box == "" {
		return
	}
	file, err := box.mark(run, ended.Std())
	if err != nil { // a run is better finished without its mark, which only a crash would miss
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.shift == nil {
		file.Close()
		return
	}
	n.marks[endingID(run, ended.Std())] = file
}

// observe only takes a note, since the engine waits for it.
func (n *Notifier) observe(e backend.Event) {
	top, _, isChild := strings.Cut(e.Run, core.ChildMark)
	ends := e.Kind == core.RunEnded && !isChild
	if !ends && e.Node != core.Decision && e.Node != core.Await {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case n.shift == nil && len(n.endings)+len(n.stirred) >= mostUnstored:
		return
	case ends && e.Outcome.State.Finished():
		n.endings = append(n.endings, n.endingOf(e))
	default:
		n.stirred[top] = true
	}
	if n.shift != nil {
		wake(n.shift.toCollect)
	}
}

func (s *shift) warn(message, run string, err error) {
	if errors.Is(err, workflow.ErrClosed) || errors.Is(err, workflow.ErrNotFound) || errors.Is(err, context.Canceled) {
		return
	}
	s.config.Logger.Warn(message+": "+s.masker.Message(err.Error()), "run", run)
}

func (s *shift) report(news notice) report {
	s.mu.Lock()
	defer s.mu.Unlock()
	return reportOf(news, cmp.Or(s.settings.ServerURL, s.link), s.command(news.Run))
}
