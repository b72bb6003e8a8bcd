package temporal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// A view is a run as a worker's steps see it.
type view struct {
	*backend.RunView
	mismatch error // says why, if Def is nil
	isFile   bool
}

func newView(def *backend.Definition, header *journal.Header, state *core.Run) *view {
	return &view{RunView: backend.NewRunView(def, header, state)}
}

// A mirror is a view that follows one execution's history, so that a worker
// reads each event once, however many of the run's steps it is given.
type mirror struct {
	*view
	reader reader
	broken error
	used   time.Time // under the lock of mirrors
}

type mirrors struct {
	mu          sync.Mutex
	byExecution map[string]*mirror
}

func (ms *mirrors) get(execution string) *mirror {
	const most, idle = 128, 5 * time.Minute
	ms.mu.Lock()
	defer ms.mu.Unlock()
	m := ms.byExecution[execution]
	if m == nil {
		if ms.byExecution == nil {
			ms.byExecution = map[string]*mirror{}
		}
		oldest := time.Now().Add(-idle)
		if len(ms.byExecution) >= most {
			all := slices.Collect(maps.Values(ms.byExecution))
			oldest = slices.MinFunc(all, func(a, b *mirror) int { return a.used.Compare(b.used) }).used
		}
		maps.DeleteFunc(ms.byExecution, func(_ string, m *mirror) bool { return !m.used.After(oldest) })
		m = &mirror{view: newView(nil, nil, nil)}
		ms.byExecution[execution] = m
	}
	m.used = time.Now()
	return m
}

func (ms *mirrors) drop(execution string) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	delete(ms.byExecution, execution)
}

// viewFor returns the run as it was when the call was made, or later.
func (d *driver) viewFor(ctx context.Context, c *call) (*view, error) {
	if def := d.known(c.Plan); def != nil && c.Header != nil {
		v := newView(def, c.Header, new(core.Run))
		graph, _ := def.Graph() // only those that pass are known
		v.State.Init(graph)
		_, err := fold(v.State, c.Journal, nil)
		return v, err
	}
	execution := activity.GetInfo(ctx).WorkflowExecution.RunID
	m := d.mirrors.get(execution)
	m.Mu.Lock()
	defer m.Mu.Unlock()
	r := &m.reader
	if r.d == nil {
		r.d, r.id = d, c.Run
		r.turnTo(d.life, execution, true)
	}
	for m.broken == nil && r.folded < c.Length { // those events came before the call
		m.broken = r.next()
	}
	if m.broken != nil {
		d.mirrors.drop(execution)
		return nil, fmt.Errorf("reading the run's history: %w", m.broken)
	}
	if m.State == nil {
		m.Header, m.State, m.isFile = &r.launch.Header, &r.state, r.launch.Plan.Source != nil
		m.Def, m.mismatch = d.definition(&r.launch.Plan)
	}
	if m.Def == nil { // the engine may learn it yet
		d.mirrors.drop(execution)
	}
	return m.view, nil
}

// A loadRequest asks for the journal of an execution that has closed, a chunk at a time.
type loadRequest struct {
	Run       string `json:"run"`
	Execution string `json:"execution"`
	Offset    int    `json:"offset"`
	End       int    `json:"end"`
}

func (d *driver) loadChunk(ctx context.Context, q loadRequest) (entry, error) {
	key := q.Execution + " closed"
	m := d.mirrors.get(key)
	m.Mu.Lock()
	defer m.Mu.Unlock()
	if len(m.reader.log) < q.End {
		m.reader = reader{d: d, id: q.Run}
		err := d.do(ctx, func(ctx context.Context) error { return m.reader.readAll(ctx, q.Execution) })
		if errors.Is(err, journal.ErrNotFound) || err == nil && len(m.reader.log) < q.End {
			return entry{}, sdk.NewNonRetryableApplicationError("the run's previous execution has been deleted, "+
				"and its state with it; start a new run", "StateLost", nil)
		} else if err != nil {
			return entry{}, err
		}
	}
	end := min(q.Offset+chunkSize, q.End)
	if end == q.End {
		d.mirrors.drop(key)
	}
	return entry{Offset: q.Offset, Bytes: m.reader.log[q.Offset:end]}, nil
}
