package peek

import (
	"encoding/json"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
)

// A Table is the first rows of a source or of an output.
type Table struct {
	// To names the connector of an output, and the file or the table that it writes.
	To      string   `json:"to,omitempty"`
	Columns []Column `json:"columns"`
	Rows    []Row    `json:"rows"`
}

// A Column has the type that its source declares, or else the one that its values show.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// A Row has its own columns, as an object may lack some.
type Row []Cell

// A Cell is one value, spelt as a file would have it.
type Cell struct {
	Column, Text string
	kind         batch.Kind
}

// IsNull tells a null from empty text.
func (c Cell) IsNull() bool { return c.kind == batch.Null }

// IsNumber is false for text that only looks like one.
func (c Cell) IsNumber() bool { return c.kind.IsNumber() }

// Cell returns a null for a column that the row lacks.
func (r Row) Cell(column string) Cell {
	if at := slices.IndexFunc(r, func(c Cell) bool { return c.Column == column }); at >= 0 {
		return r[at]
	}
	return Cell{}
}

// MarshalJSON keeps the order of the columns and the digits of numbers.
func (r Row) MarshalJSON() (_ []byte, err error) {
	out := []byte{'{'}
	for i, c := range r {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(batch.AppendJSONString(out, c.Column), ':')
		if out, err = batch.AppendJSON(out, c.kind, c.Text); err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}

var _ json.Marshaler = Row{}

// describe sets the columns. The shape may be nil, and sampled has kinds that hold for more than these rows.
func (t *Table) describe(shape *batch.Shape, sampled map[string]batch.Kind) {
	t.Columns, t.Rows = []Column{}, append([]Row{}, t.Rows...)
	places, isSettled := map[string]int{}, map[string]bool{}
	if shape != nil {
		for slot, name := range shape.Names {
			column := Column{name, typeOfKind(sampled[name])}
			if declared := shape.TypeAt(slot); declared != nil && declared.Name != "" {
				column.Type = declared.Name
			}
			places[name], isSettled[name], t.Columns = slot, column.Type != noType, append(t.Columns, column)
		}
	}
	for _, row := range t.Rows {
		for _, cell := range row {
			if _, known := places[cell.Column]; !known {
				places[cell.Column], t.Columns = len(t.Columns), append(t.Columns, Column{cell.Column, noType})
			}
			if column := &t.Columns[places[cell.Column]]; !isSettled[cell.Column] {
				column.Type = commonType(column.Type, typeOfKind(cell.kind))
			}
		}
	}
}

// noType is that of a column in which no value has been seen.
const noType = "null"

func typeOfKind(kind batch.Kind) string {
	if kind.IsNumber() {
		return "number"
	}
	return map[batch.Kind]string{
		batch.Null: noType, batch.Bool: "bool", batch.Text: "text", batch.Mixed: "text", batch.Time: "date",
		batch.Span: "duration", batch.Bytes: "bytes", batch.Nested: "json", batch.Document: "json",
	}[kind]
}

func commonType(a, b string) string {
	switch {
	case a == noType:
		return b
	case b == noType || a == b:
		return a
	}
	return "mixed"
}

// rewrite changes every name and cell. A cell that has changed becomes text.
func (t *Table) rewrite(change func(string) string) {
	t.To = change(t.To)
	for i, column := range t.Columns {
		t.Columns[i].Name = change(column.Name)
	}
	for _, row := range t.Rows {
		for i, cell := range row {
			row[i].Column = change(cell.Column)
			if changed := change(cell.Text); changed != cell.Text {
				row[i].Text, row[i].kind = changed, batch.Text
			}
		}
	}
}

// Narrow keeps the first columns, and passes every name and cell through shorten.
func (t *Table) Narrow(columns int, shorten func(string) string) {
	t.Columns = t.Columns[:min(len(t.Columns), columns)]
	kept := map[string]bool{}
	for _, column := range t.Columns {
		kept[column.Name] = true
	}
	for i, row := range t.Rows {
		t.Rows[i] = slices.DeleteFunc(row, func(c Cell) bool { return !kept[c.Column] })
	}
	t.rewrite(shorten)
}
