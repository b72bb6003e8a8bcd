package op

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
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
	shapes, out := map[string]*batch.Shape{}, new(batch.Row)
	cost := new(jqmeter.Meter)
	return func(r *batch.Row) error {
		cost.Start(o.Worker.Context(), math.MaxInt)
		results, err := j.run(cost, r)
		if errors.Is(err, jqmeter.ErrMemory) {
			err = fmt.Errorf("%w; look for a list or a text that grows without end", err)
		}
		if err != nil {
			return o.rejectUnlessStopped(r, err)
		}
		for _, object := range results {
			out.Line, out.Values = r.Line, out.Values[:0]
			var names []string
			for name, v := range object.Members {
				names, out.Values = append(names, strings.Clone(name)), append(out.Values, v)
			}
			content := fmt.Sprintf("%q%q", r.Shape.File, names)
			out.Shape = shapes[content]
			if out.Shape == nil {
				if len(shapes) == batch.MaxShapes {
					clear(shapes)
				}
				out.Shape = &batch.Shape{Names: names, File: r.Shape.File}
				shapes[content] = out.Shape
			}
			if err := o.Next(out); err != nil {
				return err
			}
		}
		return nil
	}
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

// keyOrder restores the order of keys, which gojq's maps lose.
type keyOrder struct {
	objects [][]string // the keys of each object of the input, outermost first
	words   []string
	room    int // how many more bytes may be encoded
}

func (k *keyOrder) decode(v batch.Value) any {
	switch {
	case v.IsNumber():
		return json.Number(v.S)
	case v.IsList():
		list := []any{}
		for _, item := range v.Members {
			list = append(list, k.decode(item))
		}
		return list
	case v.IsObject():
		object, i := map[string]any{}, len(k.objects)
		k.objects = append(k.objects, nil)
		for key, item := range v.Members {
			k.objects[i] = append(k.objects[i], key)
			object[key] = k.decode(item)
		}
		return object
	}
	plain, _ := v.Any() // null, a Bool or text
	return plain
}

// keys lists an object's keys. If it has all those of an object of the input,
// or only such, they keep their order. The others are in the program's order.
func (k *keyOrder) keys(object map[string]any) []string {
	var keys []string
	for _, model := range k.objects {
		shared := slices.DeleteFunc(slices.Clone(model), func(key string) bool { _, ok := object[key]; return !ok })
		isNamed := !slices.ContainsFunc(shared, func(key string) bool { return !slices.Contains(k.words, key) })
		if len(shared) > len(keys) && (len(shared) == len(model) || !isNamed) {
			keys = shared
		}
	}
	for _, key := range slices.Concat(k.words, slices.Sorted(maps.Keys(object))) {
		if _, ok := object[key]; ok && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (k *keyOrder) encode(dst []byte, tree any) (_ []byte, err error) {
	if len(dst) > k.room { // a value that holds itself many times over is cheap to make and huge to write
		return nil, errJQResults
	}
	switch tree := tree.(type) {
	case map[string]any:
		dst = append(dst, '{')
		for i, key := range k.keys(tree) {
			dst, err = k.encode(append(batch.AppendJSONString(comma(dst, i), key), ':'), tree[key])
			if err != nil {
				return nil, err
			}
		}
		return append(dst, '}'), nil
	case []any:
		dst = append(dst, '[')
		for i, item := range tree {
			dst, err = k.encode(comma(dst, i), item)
			if err != nil {
				return nil, err
			}
		}
		return append(dst, ']'), nil
	case json.Number:
		return append(dst, tree...), nil
	}
	v, err := batch.OfAny(tree)
	if err != nil {
		return nil, err
	}
	return v.AppendJSON(dst)
}

func comma(dst []byte, index int) []byte {
	if index == 0 {
		return dst
	}
	return append(dst, ',')
}
