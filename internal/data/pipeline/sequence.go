package pipeline

import (
	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// holdsNoRows is part of a stateful stage that has nothing to emit at the end.
type holdsNoRows struct{}

func (holdsNoRows) flush() error { return nil }

type dedupe struct {
	holdsNoRows
	columns []string
	seen    keySet
}

func parseDedupe(p *parser, n *yamlnode.Node) stage {
	return &dedupe{columns: p.columnNames(n, "dedupe")}
}

func (d *dedupe) plan(p *planner, in *batch.Shape) (*batch.Shape, error) {
	return in, p.need(in, d.columns...)
}

func (d *dedupe) bind(o outlet) emit {
	keys := newKeyer(d.columns)
	return func(r *batch.Row) error {
		key, err := keys.of(r)
		if err != nil {
			return o.reject(r, err)
		}
		if _, isNew := d.seen.add(key); !isNew {
			return nil
		}
		return o.next(r)
	}
}

func (d *dedupe) save(e *codec.Encoder, full bool) error {
	e.WriteRaw(d.seen.unsaved(full))
	return nil
}

func (d *dedupe) restore(saved *codec.Decoder) error {
	d.seen.load(saved.BorrowRaw(saved.Remaining()))
	return nil
}

type limit struct {
	holdsNoRows
	left int64
}

func parseLimit(p *parser, n *yamlnode.Node) stage {
	return &limit{left: int64(p.Count(n, "limit", 0))}
}

func (l *limit) plan(_ *planner, in *batch.Shape) (*batch.Shape, error) { return in, nil }

func (l *limit) bind(o outlet) emit {
	return func(r *batch.Row) error {
		l.left--
		if err := o.next(r); err != nil || l.left > 0 {
			return err
		}
		return errEnough
	}
}

func (l *limit) save(e *codec.Encoder, _ bool) error {
	e.WriteVarint(l.left)
	return nil
}

func (l *limit) restore(d *codec.Decoder) error {
	l.left = d.ReadVarint()
	return nil
}

// firstColumns finds the header of an output whose columns planning could not tell.
type firstColumns struct {
	holdsNoRows
	names []string
}

func (f *firstColumns) plan(_ *planner, in *batch.Shape) (*batch.Shape, error) { return in, nil }

func (f *firstColumns) bind(o outlet) emit {
	return func(r *batch.Row) error {
		if f.names == nil {
			f.names = r.Shape.Names
		}
		return o.next(r)
	}
}

func (f *firstColumns) save(e *codec.Encoder, _ bool) error {
	writeStrings(e, f.names)
	return nil
}

func (f *firstColumns) restore(d *codec.Decoder) error {
	f.names = readStrings(d)
	return nil
}
