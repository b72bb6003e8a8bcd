package op

import (
	"cmp"
	"context"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// An Over adds columns that depend on the other rows of each one's group. Rows keep their order.
// With an order, a measure runs up to the present row, and without one it covers the group.
type Over struct {
	By []string
	Order
	Values []Value

	sortedGroups
	rows rowLog
	warn func(string)
}

// Plan implements [Stage].
func (v *Over) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	v.warn = p.Warn
	if err := cmp.Or(p.need(in, v.By...), v.plan(p, in)); err != nil {
		return nil, err
	}
	out := in
	for n := range v.Values {
		if err := v.Values[n].plan(p, in); err != nil {
			return nil, err
		}
		if out != nil {
			out, _ = withColumn(out, v.Values[n].Name)
		}
	}
	return out, nil
}

// Bind implements [Stage].
func (v *Over) Bind(o Outlet) Emit {
	x := &overTaker{
		Over: v, Outlet: o, by: newColumnList(v.By), orderer: v.newOrderer(),
		reader: newArgumentReader(v.Values, o), arguments: make([]argument, len(v.Values)), logger: v.rows.newLogger(),
	}
	x.writer.keyer = &keyer{names: v.By, seed: v.seed, labelled: batch.Respelt}
	return x.take
}

// An overTaker takes rows on one goroutine.
type overTaker struct {
	*Over
	Outlet
	by        *columnList
	orderer   *orderer
	reader    *argumentReader
	arguments []argument
	logger    *rowLogger
	writer    groupWriter
	payload   []byte
}

func (x *overTaker) take(t *batch.Table) error {
	if err := x.reader.read(t, x.arguments); err != nil {
		return err
	}
	if err := x.orderer.readFor(t, &x.Outlet); err != nil {
		return err
	}
	key, err := x.by.in(t)
	if err != nil {
		return err
	}
	x.writer.read(t, key, t.Rows)
	x.logger.pack(t)
	first, err := x.number(x.Worker, t, x.logger.flush)
	if err != nil {
		return err
	}
	for n, v := range x.Values {
		if v.Measure == distinctOf { // which needs the value itself
			x.arguments[n].counted = nil
		}
	}
	for place, i := range t.Rows {
		x.payload = x.payload[:0]
		for n := range x.arguments {
			x.payload = x.arguments[n].pack(x.payload, i)
		}
		x.writer.add(i, x.orderer.keys[i], first+int64(place), batch.View(x.payload))
	}
	if err := x.add(x.Worker, t, &x.writer); err != nil {
		return err
	}
	t.Rows = nil
	return x.Next(t)
}

// Start implements [Stateful].
func (v *Over) Start(store *spill.Store) {
	v.start(store, store.Budget)
	v.rows.log = store.NewLog()
}

// Save implements [Stateful].
func (v *Over) Save(e *codec.Encoder) error { return cmp.Or(v.rows.save(e), v.save(e)) }

// Restore implements [Stateful].
func (v *Over) Restore(d *codec.Decoder) error {
	v.rows.restore(v.store, d)
	return v.restore(d)
}

// Finish implements [Blocking].
func (v *Over) Finish(ctx context.Context) error {
	return v.finish(ctx, func(p int, out *resultWriter) error {
		w := v.newWalker(v.parts[p])
		defer w.close()
		for w.rows.hasRecord && out.err == nil {
			if err := w.walkGroup(out); err != nil {
				return err
			}
		}
		return w.rows.Err()
	})
}

// NewGiver implements [Blocking].
func (v *Over) NewGiver(o Outlet) Giver {
	placers := make([]*placer, len(v.Values))
	for n, value := range v.Values {
		placers[n] = newPlacer(value.Name)
	}
	attach := func(t *batch.Table, added []*batch.Cells) error {
		for n, cells := range added {
			placers[n].put(t, cells)
		}
		return o.Next(t)
	}
	return &annexGiver{Outlet: o, log: &v.rows, results: v.results, width: len(v.Values), attach: attach}
}
