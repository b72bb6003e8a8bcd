package op

import (
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

// An Order is that of some columns, with nulls last.
type Order struct {
	Columns    []string
	Descending []bool

	watches []*offsetWatch
}

func (o *Order) plan(p *Planner, in *batch.Shape) error {
	p.wantNumbers(o.Columns...)
	for _, name := range o.Columns {
		column, ok := strings.CutSuffix(strings.ToLower(name), " desc")
		if ok && in != nil && in.Index(name) < 0 && in.Index(column) >= 0 {
			return batch.Mistakef("there is no column %q; for the largest first, write -%s", name, column)
		}
		o.watches = append(o.watches, p.watchOffsets(name))
	}
	return p.need(in, o.Columns...)
}

// An orderer makes for each row the bytes that sort as it does. It is for one goroutine.
type orderer struct {
	of      *Order
	list    *columnList
	columns []orderColumn
	keys    []string // at the rows' places
	space   []byte
}

type orderColumn struct {
	descending bool
	values     batch.Vector
	cells      *batch.Cells   // if that is what values are
	numbers    *batch.Numbers // once a row has needed them
}

func (o *Order) newOrderer() *orderer {
	made := &orderer{of: o, list: newColumnList(o.Columns)}
	for _, isDescending := range o.Descending {
		made.columns = append(made.columns, orderColumn{descending: isDescending})
	}
	return made
}

// readFor is read for a stage, which rejects the rows that fail.
func (o *orderer) readFor(t *batch.Table, stage *Outlet) error {
	failures, err := o.read(t)
	if err != nil {
		return err
	}
	if err := stage.Reject(t, failures); err != nil {
		return err
	}
	for n, column := range o.columns {
		o.of.watches[n].look(column.values, t.Rows, stage.Warn)
	}
	return nil
}

// read fills in keys.
func (o *orderer) read(t *batch.Table) (failures []batch.Failure, _ error) {
	vectors, err := o.list.in(t)
	if err != nil {
		return nil, err
	}
	for n, values := range vectors {
		column := &o.columns[n]
		column.values, column.numbers = values, nil
		column.cells, _ = values.(*batch.Cells)
	}
	o.keys = batch.Resize(o.keys, t.Len())
	space := o.space[:0]
	for _, i := range t.Rows {
		start := len(space)
		for n := range o.columns {
			space, err = o.columns[n].appendOrder(space, t, i)
			if err != nil {
				failures = append(failures, batch.Failure{Row: i, Err: err})
			}
		}
		o.keys[i] = batch.View(space[start:])
	}
	o.space = space
	return failures, nil
}

func (c *orderColumn) appendOrder(dst []byte, t *batch.Table, row int32) (_ []byte, err error) {
	start := len(dst)
	isText := c.cells != nil && c.cells.Kinds[row] == batch.Text
	if !isText && c.numbers == nil {
		c.numbers = t.AsNumbers(c.values, t.Rows)
	}
	switch {
	case isText:
		dst = batch.AppendTextOrder(dst, c.cells.Texts[row])
	case c.numbers.Forms[row].IsExact():
		dst = batch.AppendExactOrder(dst, c.numbers.Bits[row], c.numbers.Forms[row])
	default:
		dst, err = c.values.At(row).AppendOrder(dst)
	}
	if c.descending && err == nil {
		batch.Reverse(dst[start:])
	}
	return dst, err
}

// before returns the selected rows whose keys come before a bound, which may be "" for none.
func (o *orderer) before(t *batch.Table, bound string) []int32 {
	if bound == "" {
		return t.Rows
	}
	rows := t.Scratch.NewRows(len(t.Rows))
	for _, i := range t.Rows {
		if o.keys[i] < bound {
			rows = append(rows, i)
		}
	}
	return rows
}
