package op

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/expr"
	"github.com/millrace/millrace/internal/data/spill"
)

// Windowed is an aggregate over tumbling windows of event time. Times are in microseconds.
//
// State cannot forget single groups. So it has two generations, and the older is dropped once all its windows are closed.
type Windowed struct {
	grouping
	time           *expr.Expr
	size, lateness int64

	gates Gates
	// closed is the time up to which windows have been emitted.
	closed int64
	// older has the windows that start no later than boundary, and newer those up to latest.
	older, newer     *generation
	boundary, latest int64
	ranked           int64
}

// WindowColumns come first in the rows of a [Windowed].
var WindowColumns = []string{"window_start", "window_end"}

// NewWindowed is [NewAggregate] for each window. One closes once a row's time is lateness past its end.
func NewWindowed(by []string, values []Value, timeOf *expr.Expr, size, lateness time.Duration) *Windowed {
	return &Windowed{
		grouping: newGrouping(WindowColumns, by, values),
		time:     timeOf, size: size.Microseconds(), lateness: lateness.Microseconds(),
		closed: math.MinInt64, boundary: math.MinInt64, latest: math.MinInt64,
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
	x := &windower{closer: w.newCloser(o), reader: w.newReader(o), timeOf: w.time.Bind(o.Warn)}
	x.distinct = make([]*keyer, len(w.measures))
	for n, m := range w.measures {
		if m == distinctOf {
			x.distinct[n] = &keyer{names: w.distinctNames(n), rule: w.rule, seed: w.seed, labelled: batch.Respelt, warn: o.Warn}
		}
	}
	return func(t *batch.Table) error {
		if err := x.read(t); err != nil {
			return err
		}
		if err := w.gates.InTurn(o.Worker, t.More, func() error { return x.take(t) }); err != nil {
			return err
		}
		return x.emit(t.More)
	}
}

// A windower takes rows on one goroutine.
type windower struct {
	*closer
	reader   *groupReader
	timeOf   *expr.Evaluator
	distinct []*keyer // for each measure that counts distinct values, and otherwise nil
	// At each row's place, its time and the start of its window.
	times, starts []int64
	buf           []byte
}

func (x *windower) read(t *batch.Table) error {
	values, failures := x.timeOf.Values(t, t.Rows)
	starts := t.NewNumbers()
	x.times, x.starts, failures = batch.Resize(x.times, t.Len()), starts.Bits, slices.Clip(failures)
	for _, i := range t.Rows {
		at, err := eventTime(values.At(i))
		if err != nil {
			failures = append(failures, batch.Failure{Row: i, Err: err})
		}
		x.times[i] = at
		starts.Set(i, batch.OfInt(at-(at%x.size+x.size)%x.size))
	}
	if err := x.Reject(t, failures); err != nil {
		return err
	}
	if err := x.reader.read(t, starts); err != nil {
		return err
	}
	for n, k := range x.distinct {
		if k != nil {
			key, rows := x.reader.distinctKey(t, n)
			k.read(t, append(key, &batch.Constant{Value: batch.OfInt(int64(n))}), rows)
		}
	}
	return nil
}

// eventTime takes a date, or a number of seconds since 1970.
func eventTime(v batch.Value) (int64, error) {
	if !v.IsNumber() {
		at, err := v.AsTime()
		seconds, nanos := at.Seconds()
		return seconds*1e6 + nanos/1e3, err
	}
	n, err := v.Number()
	if math.Abs(n.Float()) >= 1e11 {
		return 0, &batch.Misfit{
			Value: v, Want: "a time in seconds since 1970", Cure: "if it is in milliseconds, divide it by 1000 in time",
		}
	}
	return int64(math.Round(n.Float() * 1e6)), err
}

func instant(micros int64) batch.Value { return batch.OfTime(time.UnixMicro(micros).UTC()) }

// take adds all rows before it closes any window. That changes no result, since a row for a closed one is late.
func (x *windower) take(t *batch.Table) error {
	if err := x.Reject(t, x.findLate(t)); err != nil {
		return err
	}
	if err := x.addRows(t); err != nil {
		return err
	}
	err := t.Walk(func(i int32) error { return x.closeUpTo(x.times[i]-x.lateness, t.Rank(i)) }, x.addBad)
	if err == nil && !t.More && x.Worker.IsLast() {
		err = x.closeUpTo(math.MaxInt64, 0)
	}
	if x.boundary < x.latest && x.boundary+x.size <= x.closed {
		x.older.drop()
		x.older, x.newer, x.boundary = x.newer, x.newGeneration(), x.latest
	}
	return err
}

func (x *windower) findLate(t *batch.Table) (failures []batch.Failure) {
	closed := x.closed
	for _, i := range t.Rows {
		if x.starts[i]+x.size <= closed {
			failures = append(failures, batch.Failure{Row: i, Err: fmt.Errorf("the row's time %s is late, "+
				"as its window has been closed; raise lateness, or sort by time first", instant(x.times[i]))})
		}
		closed = max(closed, x.times[i]-x.lateness)
	}
	return failures
}

func (x *windower) addRows(t *batch.Table) error {
	f, isOlder := &x.reader.feed, t.NewBools()
	for _, i := range t.Rows {
		isOlder.Truths[i] = batch.TruthOf(x.starts[i] <= x.boundary)
		f.ranks[i], x.latest = x.ranked+int64(i), max(x.latest, x.starts[i])
	}
	x.ranked += int64(t.Len())
	older, newer := t.Split(t.Rows, isOlder, batch.True)
	if err := x.addTo(x.older, t, older); err != nil {
		return err
	}
	return x.addTo(x.newer, t, newer)
}

func (x *windower) addTo(g *generation, t *batch.Table, rows []int32) error {
	f := &x.reader.feed
	for n, k := range x.distinct {
		if k == nil {
			continue
		}
		counted := f.arguments[n].counted
		present, _ := t.Split(rows, counted, batch.True)
		if err := markFirst(g.distinct, k, present, counted, &x.buf); err != nil {
			return err
		}
	}
	return g.add(f, rows, x.starts)
}

// Start implements [Stateful].
func (w *Windowed) Start(store *spill.Store) {
	w.store = store
	w.older, w.newer = w.newGeneration(), w.newGeneration()
}

// Save implements [Stateful].
func (w *Windowed) Save(e *codec.Encoder) error {
	e.WriteUint64(uint64(w.seed))
	e.WriteUint8(uint8(w.rule))
	for _, n := range []int64{w.closed, w.boundary, w.latest, w.ranked} {
		e.WriteVarint(n)
	}
	if err := w.older.save(e); err != nil {
		return err
	}
	return w.newer.save(e)
}

// Restore implements [Stateful].
func (w *Windowed) Restore(d *codec.Decoder) error {
	w.seed, w.rule = spill.Seed(d.ReadUint64()), batch.KeyRule(d.ReadUint8())
	w.closed, w.boundary, w.latest, w.ranked = d.ReadVarint(), d.ReadVarint(), d.ReadVarint(), d.ReadVarint()
	w.Start(w.store)
	if err := w.older.restore(d); err != nil {
		return err
	}
	return w.newer.restore(d)
}

// Free implements [Stateful].
func (w *Windowed) Free() {
	w.older.free()
	w.newer.free()
}
