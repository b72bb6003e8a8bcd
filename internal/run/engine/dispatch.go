package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/hot"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/policy"
)

// A queue links invocations in order of arrival.
type queue struct{ head, tail *invocation }

func (q *queue) push(inv *invocation) {
	if q.head == nil {
		q.head = inv
	} else {
		q.tail.next = inv
	}
	q.tail = inv
}

func (q *queue) pop() *invocation {
	inv := q.head
	if inv != nil {
		q.head, inv.next = inv.next, nil
		if q.head == nil {
			q.tail = nil
		}
	}
	return inv
}

// The dispatcher hands invocations to workers. It calls up one worker at a time, and
// only while none is already on its way to the queue. Quick steps therefore
// share a few goroutines, and each step that blocks soon has its own.
type dispatcher struct {
	pool    *hot.Pool
	most    int
	task    func()
	groups  map[string]*group
	seeking atomic.Int32 // workers that will look at the queue before they run anything
	exits   atomic.Int32 // calls of Goexit that the pool has yet to report

	mu      sync.Mutex
	ready   queue
	workers int
	closed  bool

	// A worker whose invocation waits for another run is not among workers, but still fills a place in the pool.
	yielded   map[*invocation]int // how many such waits each has
	returning int                 // those that wait for room
	room      sync.Cond
	unpooled  sync.WaitGroup
}

// A group holds its invocations back from the queue until its limits allow.
type group struct {
	waiting    queue
	most, used int
	rate       *policy.Limiter
	timer      *time.Timer // while it waits for a turn that it has reserved
	hasTurn    bool
}

func newDispatcher(config *backend.Config) *dispatcher {
	const mostWorkers = 1 << 17
	d := &dispatcher{most: min(config.MaxSteps, mostWorkers), groups: map[string]*group{}}
	d.yielded = map[*invocation]int{}
	d.room.L = &d.mu
	d.pool = hot.NewPool(d.most, hot.OnPanic(d.rethrow))
	d.task = d.serve
	for name, limits := range config.Groups {
		d.groups[name] = &group{most: limits.Steps}
		if limits.Starts > 0 {
			d.groups[name].rate = policy.NewLimiter(limits.Starts, limits.Period)
		}
	}
	return d
}

// rethrow keeps the pool from hiding a panic of the engine or of an observer.
// Those of steps never reach it, but their calls of runtime.Goexit do.
func (d *dispatcher) rethrow(p *hot.PanicError) {
	if d.exits.Add(-1) < 0 {
		panic(p)
	}
}

func (d *dispatcher) add(invocations queue) {
	if invocations.head == nil {
		return
	}
	d.mu.Lock()
	for invocations.head != nil {
		inv := invocations.pop()
		if len(d.groups) > 0 && inv.kind == core.Execute {
			inv.group = d.groups[inv.StepState.Node.Group]
		}
		if inv.group == nil {
			d.ready.push(inv)
		} else {
			inv.group.waiting.push(inv)
			d.admit(inv.group)
		}
	}
	d.unlockAndWake()
}

// addAhead is add, but a lone invocation goes before those that are waiting, so that its caller's worker takes it next.
func (d *dispatcher) addAhead(invocations queue) {
	inv := invocations.head
	if inv == nil || inv.next != nil || inv.StepState.Node.Group != "" {
		d.add(invocations)
		return
	}
	d.mu.Lock()
	if inv.next, d.ready.head = d.ready.head, inv; inv.next == nil {
		d.ready.tail = inv
	}
	d.unlockAndWake()
}

// unlockAndWake lets go of the lock, and calls up a worker if one is needed.
func (d *dispatcher) unlockAndWake() {
	needed := d.ready.head != nil && d.seeking.Load() == 0 && d.workers+d.returning < d.most && !d.closed
	if needed {
		d.workers++
		d.seeking.Add(1)
	}
	pooled := len(d.yielded) == 0
	if needed && !pooled {
		d.unpooled.Go(func() { d.work(nil, false) })
	}
	d.mu.Unlock()
	if needed && pooled {
		_ = d.pool.Submit(context.Background(), d.task) // it fails only once closed
	}
}

func (d *dispatcher) admit(g *group) {
	for g.waiting.head != nil && g.timer == nil && (g.most == 0 || g.used < g.most) && !d.closed {
		if g.waiting.head.taken.Load() { // it was stopped
			g.waiting.pop()
			continue
		}
		if g.rate != nil && !g.hasTurn {
			delay := g.rate.Reserve()
			if delay > 0 {
				g.timer = time.AfterFunc(delay, func() {
					d.mu.Lock()
					g.timer, g.hasTurn = nil, true
					d.admit(g)
					g.hasTurn = false
					d.unlockAndWake()
				})
				return
			}
		}
		g.hasTurn = false
		g.used++
		d.ready.push(g.waiting.pop())
	}
}

// take returns the next invocation for a worker that has finished last, if any.
func (d *dispatcher) take(last *invocation) *invocation {
	d.mu.Lock()
	defer d.unlockAndWake()
	d.seeking.Add(-1)
	if last != nil {
		last.onWorker = false
		d.endYield(last) // it may have left a goroutine waiting
	}
	inv := last
	for {
		if inv != nil && inv.group != nil {
			inv.group.used--
			d.admit(inv.group)
		}
		if d.ready.head == nil || d.workers+d.returning > d.most {
			d.workers--
			d.room.Broadcast()
			return nil
		}
		inv = d.ready.pop()
		if inv.taken.CompareAndSwap(false, true) {
			inv.onWorker = true
			return inv
		}
	}
}

func (d *dispatcher) serve() { d.work(nil, true) }

// work runs invocations until there are none. If a step calls runtime.Goexit, the dying
// goroutine keeps its place in the pool while a substitute works on.
func (d *dispatcher) work(inv *invocation, pooled bool) {
	defer func() {
		if inv != nil && inv.exited {
			var substitute sync.WaitGroup
			last := inv
			substitute.Go(func() { d.work(last, false) })
			substitute.Wait()
			if pooled {
				d.exits.Add(1)
			}
		}
	}()
	for {
		inv = d.take(inv)
		if inv == nil {
			return
		}
		inv.execute()
	}
}

// close waits for the invocations that have been taken.
func (d *dispatcher) close() {
	d.mu.Lock()
	d.closed = true
	d.room.Broadcast()
	for _, g := range d.groups {
		if g.timer != nil {
			g.timer.Stop()
		}
	}
	d.mu.Unlock()
	_ = d.pool.Close() // rethrow has had any panic
	d.unpooled.Wait()
}
