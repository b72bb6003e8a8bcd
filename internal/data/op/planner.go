package op

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/expr"
	"github.com/millrace/millrace/internal/data/spill"
)

// A Planner helps a stage to check its columns before any row is read.
type Planner struct {
	Warn func(text string)
	// Sample has the columns of the step's input, or is nil. Hints is nil unless the input has some.
	Sample *batch.Shape
	Hints  Hints
	// Others are the step's other stages.
	Others []Stage
	// Table is the stage's second input, if it has one.
	Table Table
	// Feed takes that input, shaped by any stages of its own, through a last stage. It returns at its end.
	Feed func(last Stage) error
	// IsEndless says that the stage's input has no end.
	IsEndless bool
	// Store is where a stage that is not [Stateful] may keep that input.
	Store *spill.Store
	// Watch is set by planning if the stage names columns that could not be checked.
	Watch *ColumnWatch
}

// Hints tell how an input has read a column, so that a stage can warn of a likely mistake.
type Hints interface {
	// DeclaresText reports whether an empty cell of the column is "" rather than null.
	DeclaresText(column string) bool
	// Declares reports whether the column has been given a type.
	Declares(column string) bool
	// HasQuotedNumbers reports whether its text is all numbers.
	HasQuotedNumbers(column string) bool
}

// A Table is an input that a stage reads whole.
type Table interface {
	// Sample returns the columns, or nil if they are not known.
	Sample() *batch.Shape
	// Each fails at a bad row.
	Each(visit Emit) error
}

func (p *Planner) warnf(format string, args ...any) { p.Warn(fmt.Sprintf(format, args...)) }

// need checks that columns exist. Where rows may differ, it can only warn.
func (p *Planner) need(in *batch.Shape, names ...string) error {
	return p.needAll(in, names, false)
}

func (p *Planner) needAll(in *batch.Shape, names []string, inExpr bool) error {
	find := in.Find
	if inExpr {
		find = in.FindInExpr
	}
	for _, name := range names {
		if in == nil {
			p.watch().want(name, inExpr)
			continue
		}
		slot, err := find(name)
		if err != nil {
			return err
		}
		if slot < 0 {
			p.warnf("among the first rows, %s", wantedColumn{name, inExpr}.lackedBy(in))
		}
	}
	return nil
}

func (p *Planner) watch() *ColumnWatch {
	if p.Watch == nil {
		p.Watch = new(ColumnWatch)
	}
	return p.Watch
}

// watchFor is for an expression whose columns are not known, but for some that its own stage has made.
func (p *Planner) watchFor(e *expr.Expr, made []string) {
	w, own := p.watch(), &batch.Shape{Names: made}
	w.paths = append(w.paths, e.Paths...)
	for _, name := range e.Columns {
		if own.Index(name) < 0 {
			w.want(name, true)
		}
	}
}

func (p *Planner) needFor(in *batch.Shape, e *expr.Expr) error {
	for _, name := range e.Empties {
		if p.Hints != nil && p.Sample != nil && p.Sample.Index(name) >= 0 && !p.Hints.DeclaresText(name) {
			p.warnf(`an empty cell of %q is null, which is not ""; compare it with nil, or set types: {%s: string}`,
				name, name)
		}
	}
	p.wantNumbers(e.Paired...)
	if in == nil {
		p.watchFor(e, nil)
		return nil
	}
	return p.needAll(in, e.Columns, true)
}

// wantNumbers warns of columns that look like numbers, and will be added or ordered as text.
func (p *Planner) wantNumbers(names ...string) {
	for _, name := range names {
		if p.Hints != nil && p.Hints.HasQuotedNumbers(name) && !p.computed(name) {
			p.warnf(`%q holds numbers in quotes, which are text, so "9" comes after "10" and + joins them; `+
				`set types: {%s: decimal}, or types: {%[2]s: string} if they are text`, name, name)
		}
	}
}

func (p *Planner) computed(name string) bool { return Computes(p.Others, name) }

// Computes reports whether one of some stages may make or replace a column.
func Computes(stages []Stage, name string) bool {
	return slices.ContainsFunc(stages, func(stage Stage) bool {
		made := new(batch.Shape)
		switch s := stage.(type) {
		case Set:
			made.Names = s.Names
		case *Over:
			for _, v := range s.Values {
				made.Names = append(made.Names, v.Name)
			}
		case *Aggregate:
			made.Names = s.shape.Names[len(s.by):]
		}
		return made.Index(name) >= 0
	})
}

// Tune tells stages what those after them need. It takes a chain of them that has no fork.
func Tune(chain []Stage) {
	var wanted int64
	for _, stage := range slices.Backward(chain) {
		switch stage := stage.(type) {
		case *Limit:
			wanted = stage.Left
		case *Sort:
			stage.keep, wanted = int(wanted), 0
		case reshape:
		default:
			wanted = 0
		}
	}
}
