package op

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/expr"
)

// Windowed is an aggregate over tumbling windows of event time. Times are in microseconds.
type Windowed struct {
	grouping
	time           *expr.Expr
	size, lateness int64

	outlet Outlet
	open   []window // by start
	// closed is the time up to which windows have been emitted.
	closed int64
}

type window struct {
	start  int64
	groups *groups
}

// WindowColumns come first in the rows of a [Windowed].
var WindowColumns = []string{"window_start", "window_end"}

// NewWindowed is [NewAggregate] for each window. One closes once a row's time is lateness past its end.
func NewWindowed(by []string, values []Value, timeOf *expr.Expr, size, lateness time.Duration) *Windowed {
	return &Windowed{
		grouping: newGrouping(WindowColumns, by, values), closed: math.MinInt64,
		time: timeOf, size: size.Microseconds(), lateness: lateness.Microseconds(),
	}
}

// Plan implements [Stage].
func (w *Windowed) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	if err := p.needFor(in, w.time); err != nil {
		return nil, err
	}
	return w.grouping.Plan(p, in)
}

// Bind implements [Stage].
func (w *Windowed) Bind(o Outlet) Emit {
	w.outlet = o
	reader, timeOf := w.newReader(o), w.time.Bind(o.Warn)
	return func(r *batch.Row) error {
		at, err := eventTime(timeOf, r)
		if err == nil {
			err = reader.read(r)
		}
		if err != nil {
			return o.Reject(r, err)
		}
		start := at - (at%w.size+w.size)%w.size
		if start+w.size <= w.closed {
			return o.Reject(r, fmt.Errorf("the row's time %s is late, as its window has been closed; "+
				"raise lateness, or sort by time first", instant(at)))
		}
		w.groupsAt(start).add(reader.key, reader.values, reader.prepared)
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
		return 0, &batch.Misfit{
			Value: v, Want: "a time in seconds since 1970", Cure: "if it is in milliseconds, divide it by 1000 in time",
		}
	}
	return int64(math.Round(n.Float() * million)), err
}

func instant(micros int64) batch.Value { return batch.OfTime(time.UnixMicro(micros).UTC()) }

func (w *Windowed) groupsAt(start int64) *groups {
	i, found := slices.BinarySearchFunc(w.open, start,
		func(w window, start int64) int { return cmp.Compare(w.start, start) })
	if !found {
		w.open = slices.Insert(w.open, i, window{start, &groups{measures: w.measures}})
	}
	return w.open[i].groups
}

func (w *Windowed) closeUpTo(at int64) error {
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

// Flush implements [Stateful].
func (w *Windowed) Flush() error { return w.closeUpTo(math.MaxInt64) }

// Save implements [Stateful].
func (w *Windowed) Save(e *codec.Encoder, full bool) error {
	e.WriteVarint(w.closed)
	e.WriteLen(len(w.open))
	for _, window := range w.open {
		e.WriteVarint(window.start)
		window.groups.save(e, full)
	}
	return nil
}

// Restore implements [Stateful].
func (w *Windowed) Restore(d *codec.Decoder) error {
	w.closed = d.ReadVarint()
	w.open = slices.DeleteFunc(w.open, func(window window) bool { return window.start+w.size <= w.closed })
	for range d.ReadLen(1) {
		w.groupsAt(d.ReadVarint()).restore(d)
	}
	return nil
}
