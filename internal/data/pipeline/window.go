package pipeline

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/expr"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// windowed is an aggregate over tumbling windows of event time. Times are in microseconds.
type windowed struct {
	grouping
	time           *expr.Expr
	size, lateness int64

	outlet outlet
	open   []window // by start
	// closed is the time up to which windows have been emitted.
	closed int64
}

type window struct {
	start  int64
	groups *groups
}

func (p *parser) windowed(g grouping, n *yamlnode.Node) *windowed {
	p.Map(n, "window", "size", "time", "lateness")
	size := p.Require(n, "window", "size")
	w := &windowed{
		grouping: g, closed: math.MinInt64,
		size:     p.Duration(size, "size").Microseconds(),
		lateness: p.Duration(n.Get("lateness"), "lateness").Microseconds(),
	}
	if w.size == 0 && !size.Absent() && !size.IsTemplate() {
		p.Add(size.Pos, "a window's size must be more than zero")
	}
	if column := p.Require(n, "window", "time"); !column.Absent() {
		w.time = p.expr(column, "time")
	}
	return w
}

func (w *windowed) plan(p *planner, in *batch.Shape) (*batch.Shape, error) {
	if err := p.needFor(in, w.time); err != nil {
		return nil, err
	}
	return w.grouping.plan(p, in)
}

func (w *windowed) bind(o outlet) emit {
	w.outlet = o
	gauge, timeOf := w.newGauge(o), w.time.Bind(o.warn)
	return func(r *batch.Row) error {
		at, err := eventTime(timeOf, r)
		if err == nil {
			err = gauge.read(r)
		}
		if err != nil {
			return o.reject(r, err)
		}
		start := at - (at%w.size+w.size)%w.size
		if start+w.size <= w.closed {
			return o.reject(r, fmt.Errorf("the row's time %s is late, as its window has been closed; raise lateness, or sort by time first", instant(at)))
		}
		w.groupsAt(start).add(gauge.key, gauge.values, gauge.prepared)
		return w.closeUpTo(at - w.lateness)
	}
}

// eventTime takes a date, or a number of seconds since 1970.
func eventTime(timeOf expr.Func, r *batch.Row) (int64, error) {
	v, err := timeOf(r)
	if err != nil {
		return 0, err
	}
	if !v.IsNumber() {
		return v.Micros()
	}
	n, err := v.Number()
	if math.Abs(n.Float()) >= 1e11 {
		return 0, &batch.Misfit{Value: v, Want: "a time in seconds since 1970", Cure: "if it is in milliseconds, divide it by 1000 in time"}
	}
	return int64(math.Round(n.Float() * million)), err
}

func instant(micros int64) batch.Value { return batch.OfTime(time.UnixMicro(micros).UTC()) }

func (w *windowed) groupsAt(start int64) *groups {
	i, found := slices.BinarySearchFunc(w.open, start, func(w window, start int64) int { return cmp.Compare(w.start, start) })
	if !found {
		w.open = slices.Insert(w.open, i, window{start, &groups{measures: w.measures}})
	}
	return w.open[i].groups
}

func (w *windowed) closeUpTo(at int64) error {
	w.closed = max(w.closed, at)
	for len(w.open) > 0 && w.open[0].start+w.size <= w.closed {
		first := w.open[0]
		w.open[0], w.open = window{}, w.open[1:]
		if err := first.groups.emitAll(w.outlet, w.shape, instant(first.start), instant(first.start+w.size)); err != nil {
			return err
		}
	}
	return nil
}

func (w *windowed) flush() error { return w.closeUpTo(math.MaxInt64) }

func (w *windowed) save(e *codec.Encoder, full bool) error {
	e.WriteVarint(w.closed)
	e.WriteLen(len(w.open))
	for _, window := range w.open {
		e.WriteVarint(window.start)
		window.groups.save(e, full)
	}
	return nil
}

func (w *windowed) restore(d *codec.Decoder) error {
	w.closed = d.ReadVarint()
	w.open = slices.DeleteFunc(w.open, func(window window) bool { return window.start+w.size <= w.closed })
	for range d.ReadLen(1) {
		w.groupsAt(d.ReadVarint()).restore(d)
	}
	return nil
}
