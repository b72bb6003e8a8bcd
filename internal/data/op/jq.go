package op

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/millrace/millrace/internal/base/jqmeter"
	"github.com/millrace/millrace/internal/data/batch"
)

// A row's results wait in memory until its program has ended. They may take
// jqResultBytes, and jqGrowth times the size of the row besides.
const (
	jqResultBytes = 64 << 20
	jqGrowth      = 16
	jqResultCost  = 8 // counted for each result besides its text, so that empty ones add up too
)

var errJQResults = fmt.Errorf("the program gives more than the limit of %d MiB, "+
	"plus %d times the row's size, for one row; "+
	"look for a repeat, range or recursion that does not end, or spread the work over two jq stages",
	jqResultBytes>>20, jqGrowth)

type jq struct {
	code *gojq.Code
	// words are those of the program, in order. New keys are placed by them.
	words []string
}

var jqWord = regexp.MustCompile(`"[^"\\]*"|\.?[\pL_][\pL\d_]*`)

// NewJQ gives a row for each object that a jq program makes of a row.
func NewJQ(source string) (Stage, error) {
	query, err := gojq.Parse(source)
	if err != nil {
		return nil, err
	}
	code, err := gojq.Compile(query)
	if err != nil {
		return nil, err
	}
	j := &jq{code: code}
	var fields []string
	for _, word := range jqWord.FindAllString(source, -1) {
		if field, ok := strings.CutPrefix(word, "."); ok {
			fields = append(fields, field)
		} else {
			j.words = append(j.words, strings.Trim(word, `"`))
		}
	}
	j.words = append(j.words, fields...)
	return j, nil
}

func (j *jq) Plan(*Planner, *batch.Shape) (*batch.Shape, error) { return nil, nil }

func (j *jq) Bind(o Outlet) Emit {
	x := &jqRunner{jq: j, maker: maker{Outlet: o}, shapes: map[string]*batch.Shape{}}
	return func(t *batch.Table) error {
		if err := t.Walk(func(i int32) error { return x.runOn(t, i) }, x.addBad); err != nil {
			return err
		}
		return x.emit(t.More)
	}
}

// A jqRunner runs a program on one goroutine.
type jqRunner struct {
	*jq
	maker
	cost    jqmeter.Meter
	shapes  map[string]*batch.Shape
	in, out batch.Row
}

func (x *jqRunner) runOn(t *batch.Table, row int32) error {
	t.Row(row, &x.in)
	ctx := x.Worker.Context()
	x.cost.Start(ctx, math.MaxInt)
	results, err := x.run(&x.cost, &x.in)
	if errors.Is(err, jqmeter.ErrMemory) {
		err = fmt.Errorf("%w; look for a list or a text that grows without end", err)
	}
	if err != nil {
		return cmp.Or(ctx.Err(), x.reject(&x.in, t.Rank(row), err))
	}
	for _, object := range results {
		if err := x.add(x.rowOf(object), t.Rank(row)); err != nil {
			return err
		}
	}
	return nil
}

func (x *jqRunner) rowOf(object batch.Value) *batch.Row {
	out := &x.out
	out.Line, out.Values = x.in.Line, out.Values[:0]
	var names []string
	for name, v := range object.Members {
		names, out.Values = append(names, strings.Clone(name)), append(out.Values, v)
	}
	content := fmt.Sprintf("%q%q", x.in.Shape.File, names)
	out.Shape = x.shapes[content]
	if out.Shape == nil {
		if len(x.shapes) == batch.MaxShapes {
			clear(x.shapes)
		}
		out.Shape = &batch.Shape{Names: names, File: x.in.Shape.File}
		x.shapes[content] = out.Shape
	}
	return out
}

// run returns all of a row's results or none, so that a bad row leaves nothing behind.
func (j *jq) run(ctx context.Context, r *batch.Row) ([]batch.Value, error) {
	source := r.AppendJSON(nil)
	order := keyOrder{words: j.words, room: jqResultBytes + jqGrowth*len(source)}
	input := order.decode(batch.Value{S: batch.View(source), Kind: batch.Nested})
	var objects []batch.Value
	results := j.code.RunWithContext(ctx, input)
	for {
		result, more := results.Next()
		if !more {
			return objects, nil
		}
		if err, failed := result.(error); failed {
			if halt, ok := errors.AsType[*gojq.HaltError](err); ok && halt.Value() == nil {
				return objects, nil
			}
			return nil, err
		}
		text, err := order.encode(nil, result)
		if err != nil {
			return nil, err
		}
		order.room -= len(text) + jqResultCost
		if order.room < 0 {
			return nil, errJQResults
		}
		v, _ := batch.ParseJSON(batch.View(text))
		if !v.IsObject() {
			return nil, fmt.Errorf("the program gave %s, and a row must be an object; "+
				"wrap it, as in {value: …}, or give empty for no row", v.Describe())
		}
		objects = append(objects, v)
	}
}
