package batch

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/millrace/millrace/internal/base/suggest"
)

// A Shape is a list of column names. Rows with the same columns share one, so a
// stage works out its slots once for each shape and then compares a pointer.
// A Shape never changes.
type Shape struct {
	Names []string
	// File is where rows of this shape come from, if from anywhere.
	File string
	// Fixed says that all rows have these columns, as under a header, so that
	// asking for another is a mistake. Otherwise an absent column is null.
	Fixed bool
}

// A Row is a value for each name of its shape.
type Row struct {
	Shape  *Shape
	Values []Value
	Line   int64 // in Shape.File, or 0
}

// With returns a shape like s that has other names.
func (s *Shape) With(names []string) *Shape {
	return &Shape{Names: names, File: s.File, Fixed: s.Fixed}
}

// Index returns the slot of a column, or -1. An exact match comes first, then
// one by [Fold].
func (s *Shape) Index(name string) int {
	if i := slices.Index(s.Names, name); i >= 0 {
		return i
	}
	folded := Fold(name)
	return slices.IndexFunc(s.Names, func(n string) bool { return Fold(n) == folded })
}

// Find is Index with an error for a name that could mean two columns, or that a
// fixed shape lacks.
func (s *Shape) Find(name string) (int, error) {
	i := s.Index(name)
	switch {
	case i < 0 && s.Fixed:
		return i, &Mistake{s.Lacks(name)}
	case i >= 0 && s.Names[i] != name:
		for _, other := range s.Names[i+1:] {
			if Fold(other) == Fold(name) {
				return i, Mistakef("%q could be the column %q or %q; write it exactly", name, s.Names[i], other)
			}
		}
	}
	return i, nil
}

// Lacks returns the message for a name that is no column.
func (s *Shape) Lacks(name string) string {
	text := fmt.Sprintf("there is no column %q", name)
	if s.File != "" {
		text += " in the rows from " + s.File
	}
	return text + suggest.Tail(name, s.Names)
}

// A Mistake is a fault of the job rather than of one row. It is never skipped.
type Mistake struct{ Text string }

// Mistakef returns a Mistake.
func Mistakef(format string, args ...any) error { return &Mistake{fmt.Sprintf(format, args...)} }

func (m *Mistake) Error() string { return m.Text }

// Explain returns the message of an error met in r. If it is about one of r's
// cells, it names the column: values do not carry their column, as that would
// cost every row what only a bad one needs.
func (r *Row) Explain(err error) string {
	misfit, ok := errors.AsType[*Misfit](err)
	if !ok {
		return err.Error()
	}
	for i, v := range r.Values {
		if misfit.Column == "" && v.S != "" && unsafe.StringData(v.S) == unsafe.StringData(misfit.Value.S) {
			misfit.Column = r.Shape.Names[i]
		}
	}
	return misfit.Error()
}

// A Cache remembers what was worked out for each shape. It is for one goroutine.
type Cache[T any] struct {
	// Make works out the value for a new shape.
	Make   func(*Shape) (T, error)
	shape  *Shape
	value  T
	others map[*Shape]T
}

// MaxShapes bounds what is kept for input in which every row has other keys.
const MaxShapes = 512

// Get returns the value for s.
func (c *Cache[T]) Get(s *Shape) (T, error) {
	if s == c.shape {
		return c.value, nil
	}
	return c.miss(s)
}

func (c *Cache[T]) miss(s *Shape) (T, error) {
	value, ok := c.others[s]
	if !ok {
		var err error
		if value, err = c.Make(s); err != nil {
			return value, err
		}
		if c.others == nil || len(c.others) >= MaxShapes {
			c.others = map[*Shape]T{}
		}
		c.others[s] = value
	}
	c.shape, c.value = s, value
	return value, nil
}

// A Column reads one column by name from rows of any shape. It is for one goroutine.
type Column struct{ slots Cache[int] }

// NewColumn returns a reader of the named column.
func NewColumn(name string) *Column {
	return &Column{Cache[int]{Make: func(s *Shape) (int, error) { return s.Find(name) }}}
}

// Get returns the column's value in r.
func (c *Column) Get(r *Row) (Value, error) {
	i := c.slots.value
	if r.Shape != c.slots.shape {
		var err error
		if i, err = c.slots.miss(r.Shape); err != nil {
			return Value{}, err
		}
	}
	if i < 0 {
		return Value{}, nil
	}
	return r.Values[i], nil
}
