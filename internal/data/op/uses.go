package op

import (
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/expr"
)

// Uses reports whether a column may matter to the good rows from some point of a step on.
type Uses func(column string) bool

// UsesAll is the Uses of an output.
func UsesAll(string) bool { return true }

func usesNone(string) bool { return false }

// UsesBefore returns what is used of a stage's input, given what is used of its output.
func UsesBefore(stage Stage, later Uses) Uses {
	switch s := stage.(type) {
	case Filter:
		return later.andBy(s.Test)
	case Check:
		return later.andBy(s.Exprs...)
	case Set:
		return later.andBy(s.Exprs...)
	case *Limit:
		return later
	case Explode:
		return later.and(s.Column)
	case *Dedupe:
		return later.and(s.Columns...)
	case *Lookup:
		return later.and(s.Left...)
	case *Join:
		return later.and(s.Left...)
	case *Aggregate:
		return Uses(usesNone).and(s.by...).andBy(argumentsOf(s.values)...)
	case *Windowed:
		return Uses(usesNone).and(s.by...).andBy(argumentsOf(s.values)...).andBy(s.time)
	case reshape:
		return s.usesBefore(later)
	}
	return UsesAll
}

func (u Uses) and(names ...string) Uses {
	named := &batch.Shape{Names: names}
	return func(column string) bool { return named.Index(column) >= 0 || u(column) }
}

// andBy passes over an expression that is nil.
func (u Uses) andBy(exprs ...*expr.Expr) Uses {
	var names []string
	for _, e := range exprs {
		switch {
		case e == nil:
		case e.UsesRow:
			return UsesAll
		default:
			names = append(names, e.Columns...)
		}
	}
	return u.and(names...)
}

func (s reshape) usesBefore(later Uses) Uses {
	switch {
	case s.fixed != nil:
		return Uses(usesNone).and(s.uses...)
	case s.drops:
		return func(column string) bool { return !slices.Contains(s.uses, column) && later(column) }
	}
	return later.and(s.uses...)
}
