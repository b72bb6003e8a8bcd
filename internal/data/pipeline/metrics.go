package pipeline

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/millrace/millrace/internal/base/trouble"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/stream"
)

// A meter counts the rows of a source, a stage or an output in one run. Workers
// count in plain integers, and their counts travel with the batch to the sink set.
type meter struct {
	index      int
	name, kind string
	after      *meter // whose rows it gets

	out, rejected, errors atomic.Int64
	// earlier has the rows that an output had taken at the checkpoint from which the run went on.
	earlier atomic.Int64
}

// written counts the rows of an output across resumes.
func (m *meter) written() int64 { return m.earlier.Load() + m.out.Load() }

// metrics tells the hook about the user's stages and rows, where the stream knows
// only segments and batches. Its meters are fixed before the first row is read.
type metrics struct {
	meters []*meter // the source's first
	// shownOn finds, for a stage of the stream, the meter that shows its buffer.
	shownOn map[string]*meter
	badRows *meter // of the output for them, or nil

	mu        sync.Mutex
	tally     tally
	lastError trouble.CallError
	retrying  int // calls
}

func (ms *metrics) source() *meter { return ms.meters[0] }

func (ms *metrics) add(name, kind string, after *meter) *meter {
	m := &meter{index: len(ms.meters), name: name, kind: kind, after: after}
	for n := 2; ms.has(m.name); n++ {
		m.name = fmt.Sprintf("%s-%d", name, n)
	}
	ms.meters = append(ms.meters, m)
	return m
}

func (ms *metrics) has(name string) bool {
	for _, m := range ms.meters {
		if m.name == name {
			return true
		}
	}
	return false
}

// addSteps returns the last one's meter.
func (ms *metrics) addSteps(steps []Step, after *meter) *meter {
	for i := range steps {
		if i == 0 || !steps[i-1].IsPart {
			after = ms.add(steps[i].Name, steps[i].Name, after)
		}
		steps[i].meter = after
	}
	return after
}

// setUp gives each part of s a meter. Names are keys of the file format, never a user's values.
func (ms *metrics) setUp(s *Plan) {
	shared := ms.addSteps(s.Stages, ms.add("from "+s.FromKind, "source", nil))
	for i := range s.Branches {
		branch := &s.Branches[i]
		branch.meter = ms.add("to "+branch.Kind, "sink", ms.addSteps(branch.Stages, shared))
	}
	if s.BadRows.To != nil {
		ms.badRows = ms.add("bad rows to "+s.BadRows.Kind, "sink", nil)
	}
	ms.shownOn = map[string]*meter{sourceName: ms.source()}
}

// counts has, for each meter, the rows that it has passed on.
type counts []int64

// newCounts fills whole cache lines, so that workers share none.
func (ms *metrics) newCounts() counts {
	const perLine = 16
	return make(counts, len(ms.meters), (len(ms.meters)/perLine+1)*perLine)
}

// take moves the counts of other into c.
func (c *counts) take(other counts) {
	for len(*c) < len(other) {
		*c = append(*c, 0)
	}
	for i, n := range other {
		(*c)[i] += n
	}
	clear(other)
}

func (ms *metrics) record(arrived *Batch) {
	ms.source().out.Add(arrived.read)
	for i, n := range arrived.passed {
		if n > 0 {
			ms.meters[i].out.Add(n)
		}
	}
}

func (ms *metrics) recordBad(bad batch.BadRow) {
	m := ms.meters[bad.Meter]
	if m == ms.source() { // it was read, but is no row
		m.out.Add(-1)
	}
	m.rejected.Add(1)
}

func (ms *metrics) publish(t *tally) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	ms.tally = *t
}

func (ms *metrics) translating(hook stream.Hook) stream.Hook {
	return stream.HookFunc(func(ctx context.Context, e stream.Event) {
		if e.Stage == "" {
			e.Report = ms.translate(e.Report)
			ctx = trouble.With(ctx, ms.trouble())
		} else if m := ms.shownOn[e.Stage]; m != nil {
			e.Stage = m.name
		} else {
			return
		}
		e.Err = plainError(e.Err)
		hook.Observe(ctx, e)
	})
}

func (ms *metrics) translate(r stream.Report) stream.Report {
	ms.mu.Lock()
	t := ms.tally
	ms.mu.Unlock()
	stages := make([]stream.StageStats, len(ms.meters))
	for i, m := range ms.meters {
		stages[i] = stream.StageStats{Name: m.name, Kind: m.kind}
		stages[i].Out, stages[i].Rejected, stages[i].Errors = m.written(), m.rejected.Load(), m.errors.Load()
		if m.after != nil {
			stages[i].In = stages[m.after.index].Out + m.earlier.Load()
		} else if m == ms.badRows {
			stages[i].In = stages[i].Out
		}
	}
	stages[0].Done, stages[0].Total = t.progress.Done, t.progress.Total
	for _, inner := range r.Stages {
		if m := ms.shownOn[inner.Name]; m != nil {
			stages[m.index].Buffered += inner.Buffered
			stages[m.index].Capacity += inner.Capacity
		}
	}
	r.Read, r.Written, r.Rejected, r.Stages = t.Read, t.Written, t.Rejected, stages
	return r
}
