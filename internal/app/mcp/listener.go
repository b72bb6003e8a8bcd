package mcp

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/workflow"
)

// maxFollowed bounds the runs that one listener hears of at a time.
const maxFollowed = 1000

// A listener is a client's open line, and the runs that it is to hear of.
//
// It has a goroutine for each such run, which reads the journal at the client's pace. So
// nothing is queued, and a slow client holds up neither a run nor another client.
type listener struct {
	*Server
	ctx context.Context // ends with the line
	// tell may block, and be called by several goroutines.
	tell func(notice)
	// session, if there is one, is kept from expiring while a run is followed.
	session *session

	mu     sync.Mutex
	agents map[string]bool
	// runs is true for a run that is to be read again, since it may have been retried.
	runs   map[string]bool
	isFull bool
}

// listen returns a listener that lasts as long as ctx.
func (s *Server) listen(ctx context.Context, current *session, tell func(notice)) *listener {
	l := &listener{Server: s, ctx: ctx, tell: tell, session: current, agents: map[string]bool{}, runs: map[string]bool{}}
	s.audience.add(l)
	context.AfterFunc(ctx, func() { s.audience.remove(l) })
	return l
}

// adopt follows an agent's unfinished runs, and from now on those that are started in its name.
func (l *listener) adopt(agent string) {
	if agent == "" || !l.addAgent(agent) {
		return
	}
	since := time.Now()
	runs, err := l.service.Runs(l.ctx, workflow.Filter{
		States: []workflow.State{workflow.Running, workflow.Suspended},
		Labels: map[string]string{service.AgentLabel: agent}, Limit: maxFollowed + 1,
	})
	if err != nil {
		go l.tell(gapNotice("", fmt.Sprintf("the earlier runs of %s cannot be listed, so ask for their status: %v", agent, err)))
	}
	for _, run := range runs {
		if run.Ended.IsZero() { // or else its timeout has suspended it
			l.follow(run.ID, since)
		}
	}
}

func (l *listener) addAgent(agent string) (isNew bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	isNew = !l.agents[agent]
	l.agents[agent] = true
	return isNew
}

func (l *listener) isFor(agent string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.agents[agent]
}

// follow tells of a run until it ends. Messages from before since are left out.
func (l *listener) follow(id string, since time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, isFollowed := l.runs[id]
	switch {
	case isFollowed:
		l.runs[id] = true
	case len(l.runs) < maxFollowed:
		l.runs[id], l.isFull = false, false
		go l.watch(id, since)
	case !l.isFull:
		l.isFull = true
		go l.tell(gapNotice(id, fmt.Sprintf("%d runs are followed, which is the most; ask for the status of %s and any others",
			maxFollowed, id)))
	}
}

func (l *listener) watch(id string, since time.Time) {
	if l.session != nil {
		l.session.addCalls(1)
		defer l.session.addCalls(-1)
	}
	w := newWatch(l, id, since)
	w.untilEnd()
	for !l.release(id) {
		w.untilEnd()
	}
}

// release forgets a run, unless that is to be read again.
func (l *listener) release(id string) (released bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.runs[id] {
		l.runs[id] = false
		return false
	}
	delete(l.runs, id)
	return true
}

// An audience holds the listeners whose lines are open.
type audience struct {
	mu        sync.Mutex
	listeners map[*listener]bool
}

func (a *audience) add(l *listener) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.listeners == nil {
		a.listeners = map[*listener]bool{}
	}
	a.listeners[l] = true
}

func (a *audience) remove(l *listener) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.listeners, l)
}

func (a *audience) all() []*listener {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Keys(a.listeners))
}

// follow has the caller, which may be nil, and the agent's listeners hear of a run.
func (a *audience) follow(caller *listener, agent, id string, since time.Time) {
	for _, l := range a.all() {
		if l == caller || l.isFor(agent) {
			l.follow(id, since)
		}
	}
}
