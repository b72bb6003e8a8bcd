package batch

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/millrace/millrace/internal/base/suggest"
)

// A Shape is a list of column names. Rows with the same columns share one, so a
// stage works out its slots once for each shape and then compares a pointer.
// A Shape never changes once it has been searched or shared.
type Shape struct {
	Names []string
	// File is where rows of this shape come from, if from anywhere.
	File string
	// Fixed says that all rows have these columns, as under a header, so that
	// asking for another is a mistake. Otherwise an absent column is null.
	Fixed bool
	// Types has what the source has declared for the first columns, as far as no stage has changed them. See [Shape.TypeAt].
	Types []*Type

	index atomic.Pointer[nameIndex]
}

// A nameIndex has the first slot of each name.
type nameIndex struct {
	exact, folded map[string]int
	// twins has, for a folded name that several columns have, the slot of the second.
	twins map[string]int
}

func (s *Shape) indexed() *nameIndex {
	if index := s.index.Load(); index != nil {
		return index
	}
	index := &nameIndex{make(map[string]int, len(s.Names)), make(map[string]int, len(s.Names)), map[string]int{}}
	for slot, name := range slices.Backward(s.Names) {
		folded := Fold(name)
		if later, taken := index.folded[folded]; taken {
			index.twins[folded] = later
		}
		index.exact[name], index.folded[folded] = slot, slot
	}
	s.index.Store(index)
	return index
}

// With returns a shape like s that has other names, and no types.
func (s *Shape) With(names []string) *Shape {
	return &Shape{Names: names, File: s.File, Fixed: s.Fixed}
}

// Index returns the slot of a column, or -1. An exact match comes first, then one by [Fold].
func (s *Shape) Index(name string) int {
	index := s.indexed()
	if slot, ok := index.exact[name]; ok {
		return slot
	}
	if slot, ok := index.folded[Fold(name)]; ok {
		return slot
	}
	return -1
}

// HasTwins reports whether two names are the same by [Fold].
func (s *Shape) HasTwins() bool { return len(s.indexed().twins) > 0 }

// Find is Index with an error for a name that could mean two columns, or that a fixed shape lacks.
func (s *Shape) Find(name string) (int, error) {
	i := s.Index(name)
	switch {
	case i < 0 && s.Fixed:
		return i, &Mistake{s.Lacks(name)}
	case i >= 0 && s.Names[i] != name:
		if twin, ok := s.indexed().twins[Fold(name)]; ok {
			return i, Mistakef("%q could be the column %q or %q; write it exactly", name, s.Names[i], s.Names[twin])
		}
	}
	return i, nil
}

// Lacks returns the message for a name that is no column.
func (s *Shape) Lacks(name string) string { return s.noColumn(name) + suggest.Tail(name, s.Names) }

var bareName = regexp.MustCompile(`^[\pL_$][\pL\pN_$]*$`)

// LacksInExpr is Lacks with a suggestion that can be written in an expression.
func (s *Shape) LacksInExpr(name string) string {
	near := suggest.Nearest(name, s.Names)
	if i := slices.IndexFunc(s.Names, func(other string) bool { return strings.HasPrefix(other, name+".") }); i >= 0 {
		near = s.Names[i]
	}
	if near == "" || bareName.MatchString(near) {
		return s.Lacks(name)
	}
	return fmt.Sprintf("%s; did you mean row[%q]?", s.noColumn(name), near)
}

// FindInExpr is Find for a name in an expression.
func (s *Shape) FindInExpr(name string) (int, error) {
	if s.Fixed && s.Index(name) < 0 {
		return -1, &Mistake{s.LacksInExpr(name)}
	}
	return s.Find(name)
}

func (s *Shape) noColumn(name string) string {
	text := fmt.Sprintf("there is no column %q", name)
	if s.File != "" {
		text += " in the rows from " + s.File
	}
	return text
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
