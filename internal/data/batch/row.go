package batch

import (
	"errors"
	"fmt"
	"unsafe"
)

// A Row is one row outside a table, for what cannot work by column: a parser's careful way, a
// program in another language, a message about a bad row.
type Row struct {
	Shape  *Shape
	Values []Value
	Line   int64 // in Shape.File, or 0
}

// Object returns the row as a Nested.
func (r *Row) Object() Value { return Value{S: View(r.AppendJSON(nil)), Kind: Nested} }

// Explain returns the message of an error met in r. If it is about one of r's
// cells, it names the column: values do not carry their column, as that would
// cost every row what only a bad one needs. atSource, unless nil, gives the name that the column has in the input.
func (r *Row) Explain(err error, atSource func(string) string) string {
	misfit, ok := errors.AsType[*Misfit](err)
	if !ok {
		return err.Error()
	}
	for i, v := range r.Values {
		if misfit.Column == "" && v.S != "" && unsafe.StringData(v.S) == unsafe.StringData(misfit.Value.S) {
			misfit.Column = r.Shape.Names[i]
		}
	}
	if atSource != nil && misfit.Column != "" {
		misfit.AtSource = atSource(misfit.Column)
	}
	return misfit.Error()
}

// A BadRow is a row that could not be read, computed or written, with where it came from and why.
type BadRow struct {
	Row           Value // an object, or the text that could not be parsed
	File          string
	Line          int64
	Stage, Reason string

	// At is its place in its table: it comes before any selected row from there on.
	At int32
	// Rank is its place among the rows that several outputs share.
	Rank int32
	// Meter is the number by which a job counts the stage's rows. That of the source is 0.
	Meter int
}

// A Failure is why one row of a table cannot go on.
type Failure struct {
	Row int32
	Err error
}

// A Mistake is a fault of the job rather than of one row. It is never skipped.
type Mistake struct{ Text string }

// Mistakef returns a Mistake.
func Mistakef(format string, args ...any) error { return &Mistake{fmt.Sprintf(format, args...)} }

func (m *Mistake) Error() string { return m.Text }
