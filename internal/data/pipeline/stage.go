package pipeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/expr"
)

// An emit takes a row, which it must neither change nor keep.
type emit = func(*batch.Row) error

// A stage is one entry of `stages`.
type stage interface {
	// plan checks the stage against the columns that it will get, and returns
	// those that it gives. Either is nil if they are not known.
	plan(p *planner, in *batch.Shape) (*batch.Shape, error)
	// bind returns the function that takes the stage's rows on one goroutine.
	bind(o outlet) emit
}

// A stateful stage is bound once, and sees all rows in order.
type stateful interface {
	stage
	// flush emits what is left at the end of input.
	flush() error
	// save writes all state if full is set, and otherwise at least what has changed.
	save(e *codec.Encoder, full bool) error
	// restore reads what each save wrote, oldest first.
	restore(d *codec.Decoder) error
}

// An outlet is where a bound stage sends its rows.
type outlet struct {
	onward emit
	passed *int64 // the worker's own
	meter  *meter
	// reject makes a bad row. It returns an error only for a [batch.Mistake].
	reject func(*batch.Row, error) error
	warn   func(string)
	worker *worker
}

// next passes a row on. It is small enough to be inlined.
func (o *outlet) next(r *batch.Row) error {
	*o.passed++
	return o.onward(r)
}

// rejectUnlessStopped is reject for an error that the end of the job may have caused.
func (o *outlet) rejectUnlessStopped(r *batch.Row, err error) error {
	if stopped := o.worker.ctx.Err(); stopped != nil {
		return stopped
	}
	return o.reject(r, err)
}

// A planner helps a stage to check its columns before any row is read.
type planner struct {
	ctx  context.Context
	job  *job
	step step
}

func (p *planner) warnf(format string, args ...any) {
	p.job.say(p.step.place()+": "+fmt.Sprintf(format, args...), true)
}

func (s step) place() string {
	if pos := s.pos.String(); pos != "" {
		return pos + ": " + s.name
	}
	return s.name
}

// need checks that columns exist. Where rows may differ, it can only warn.
func (p *planner) need(in *batch.Shape, names ...string) error {
	if in == nil {
		return nil
	}
	for _, name := range names {
		slot, err := in.Find(name)
		if err != nil {
			return err
		}
		if slot < 0 {
			p.warnf("among the first rows, %s", in.Lacks(name))
		}
	}
	return nil
}

func (p *planner) needFor(in *batch.Shape, e *expr.Expr) error {
	for _, name := range e.Empties {
		file, ok := p.job.from.(*fileSource)
		if sample := p.job.input.sample(); ok && sample != nil && sample.Index(name) >= 0 && !file.declaresText(name) {
			p.warnf(`an empty cell of %q is null, which is not ""; compare it with nil, or set types: {%s: string}`, name, name)
		}
	}
	p.wantNumbers(e.Paired...)
	return p.need(in, e.Columns...)
}

// wantNumbers warns of columns that look like numbers, and will be added or ordered as text.
func (p *planner) wantNumbers(names ...string) {
	for _, name := range names {
		if file, ok := p.job.input.(*fileInput); ok && file.HasQuotedNumbers(name) && !p.computed(name) {
			p.warnf(`%q holds numbers in quotes, which are text, so "9" comes after "10" and + joins them; set types: {%s: float}, or types: {%[2]s: string} if they are text`, name, name)
		}
	}
}

// computed reports whether another stage may have replaced a column of the input.
func (p *planner) computed(name string) bool {
	return slices.ContainsFunc(p.job.allSteps(), func(other step) bool {
		made := new(batch.Shape)
		switch s := other.stage.(type) {
		case set:
			made.Names = s.names
		case *aggregate:
			made.Names = s.shape.Names[len(s.by):]
		}
		return other.pos != p.step.pos && made.Index(name) >= 0
	})
}

// withColumn returns a shape that has the column, and its slot.
func withColumn(in *batch.Shape, name string) (*batch.Shape, int) {
	if slot := in.Index(name); slot >= 0 {
		return in, slot
	}
	return in.With(append(slices.Clip(in.Names), name)), len(in.Names)
}

// A keyer makes a key of some columns of a row. It is for one goroutine.
type keyer struct {
	columns []*batch.Column
	loose   bool // see [batch.Value.AppendKey]
	key     []byte
	// values are those of the last key.
	values []batch.Value
}

func newKeyer(names []string) *keyer {
	k := &keyer{values: make([]batch.Value, len(names))}
	for _, name := range names {
		k.columns = append(k.columns, batch.NewColumn(name))
	}
	return k
}

// of returns a key that is valid until the next call.
func (k *keyer) of(r *batch.Row) ([]byte, error) {
	key := k.key[:0]
	for i, column := range k.columns {
		v, err := column.Get(r)
		if err != nil {
			return nil, err
		}
		k.values[i], key = v, v.AppendKey(key, k.loose)
	}
	k.key = key
	return key, nil
}

func (k *keyer) hasNull() bool {
	return slices.ContainsFunc(k.values, func(v batch.Value) bool { return v.Kind == batch.Null })
}

func writeStrings(e *codec.Encoder, list []string) {
	e.WriteLen(len(list))
	for _, s := range list {
		e.WriteString(s)
	}
}

func readStrings(d *codec.Decoder) []string {
	var list []string
	for range d.ReadLen(1) {
		list = append(list, d.ReadString())
	}
	return list
}
