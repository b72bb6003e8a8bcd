package pipeline

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/millrace/millrace/stream"
)

// A meter counts the rows of a source, a stage or an output in one run. Workers
// count in plain integers, and their counts travel with the batch to the ledger.
type meter struct {
	index      int
	name, kind string
	after      *meter // whose rows it gets

	out, rejected, errors atomic.Int64
}

// A board tells the hook about the user's stages and rows, where the stream
// knows only segments and batches.
type board struct {
	meters []*meter // the source's first
	// shownOn finds, for a stage of the stream, the meter that shows its buffer.
	shownOn map[string]*meter
	badRows *meter // of the output for them, or nil

	mu    sync.Mutex
	tally tally
}

func (b *board) source() *meter { return b.meters[0] }

func (b *board) add(name, kind string, after *meter) *meter {
	m := &meter{index: len(b.meters), name: name, kind: kind, after: after}
	for n := 2; b.has(m.name); n++ {
		m.name = fmt.Sprintf("%s-%d", name, n)
	}
	b.meters = append(b.meters, m)
	return m
}

func (b *board) has(name string) bool {
	for _, m := range b.meters {
		if m.name == name {
			return true
		}
	}
	return false
}

// addSteps returns the last one's meter.
func (b *board) addSteps(steps []step, after *meter) *meter {
	for i := range steps {
		after = b.add(steps[i].name, steps[i].name, after)
		steps[i].meter = after
	}
	return after
}

// setUp gives each part of s a meter. Names are keys of the file format, never a user's values.
func (b *board) setUp(s *spec) {
	shared := b.addSteps(s.stages, b.add("from "+s.fromKind, "source", nil))
	for i := range s.branches {
		branch := &s.branches[i]
		branch.meter = b.add("to "+branch.kind, "sink", b.addSteps(branch.stages, shared))
	}
	if s.bad.to != nil {
		b.badRows = b.add("bad rows to "+s.bad.kind, "sink", nil)
	}
	b.shownOn = map[string]*meter{sourceName: b.source()}
}

// counts has, for each meter, the rows that it has passed on.
type counts []int64

// newCounts fills whole cache lines, so that workers share none.
func (b *board) newCounts() counts {
	const perLine = 16
	return make(counts, len(b.meters), (len(b.meters)/perLine+1)*perLine)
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

func (b *board) record(arrived *Batch) {
	b.source().out.Add(arrived.read)
	for i, n := range arrived.passed {
		if n > 0 {
			b.meters[i].out.Add(n)
		}
	}
}

func (b *board) recordBad(bad badRow) {
	if bad.meter == nil { // it was read, but is no row
		bad.meter = b.source()
		bad.meter.out.Add(-1)
	}
	bad.meter.rejected.Add(1)
}

func (b *board) publish(t *tally) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tally = *t
}

func (b *board) translating(hook stream.Hook) stream.Hook {
	return stream.HookFunc(func(ctx context.Context, e stream.Event) {
		if e.Stage == "" {
			e.Report = b.translate(e.Report)
		} else if m := b.shownOn[e.Stage]; m != nil {
			e.Stage = m.name
		} else {
			return
		}
		e.Err = plainError(e.Err)
		hook.Observe(ctx, e)
	})
}

func (b *board) translate(r stream.Report) stream.Report {
	b.mu.Lock()
	t := b.tally
	b.mu.Unlock()
	stages := make([]stream.StageStats, len(b.meters))
	for i, m := range b.meters {
		stages[i] = stream.StageStats{Name: m.name, Kind: m.kind, Out: m.out.Load(), Rejected: m.rejected.Load(), Errors: m.errors.Load()}
		if m.after != nil {
			stages[i].In = stages[m.after.index].Out
		} else if m == b.badRows {
			stages[i].In = stages[i].Out
		}
	}
	stages[0].Done, stages[0].Total = t.progress.Done, t.progress.Total
	for _, inner := range r.Stages {
		if m := b.shownOn[inner.Name]; m != nil {
			stages[m.index].Buffered += inner.Buffered
			stages[m.index].Capacity += inner.Capacity
		}
	}
	r.Read, r.Written, r.Rejected, r.Stages = t.Read, t.Written, t.Rejected, stages
	return r
}
