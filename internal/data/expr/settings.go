package expr

import (
	"fmt"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/millrace/millrace/internal/data/batch"
)

// A preparer makes a function for one setting: a second argument, such as a pattern or a zone, that takes
// long to read and seldom changes. It is told how many arguments there are.
//
// The function is for one goroutine. It checks a third argument even if the first is null.
type preparer func(setting string, arguments int) (*function, error)

func takesSetting(least, most int, prepare preparer) *named {
	return &named{least: least, most: most, prepare: prepare}
}

// lower reports a constant argument that would fail every row.
func (prepare preparer) lower(arguments []ast.Node) (ast.Node, error) {
	constants := make([]batch.Value, len(arguments)) // null where it is not known
	for a := 1; a < len(arguments); a++ {
		constants[a], _ = folded(arguments[a])
	}
	if isNull(constants[1]) {
		return callOf(prepare.forEachRow(), arguments...), nil
	}
	f, err := prepare(constants[1].String(), len(arguments))
	if err == nil {
		_, err = f.call(constants)
	}
	return callOf(f, arguments...), err
}

// folded returns the value of a lowered node that is made of literals and calls.
func folded(node ast.Node) (batch.Value, bool) {
	f, arguments := asCall(node)
	if f == nil {
		return literal(node)
	}
	values, areConstant := foldedAll(arguments)
	if !areConstant {
		return batch.Value{}, false
	}
	v, err := f.call(values)
	if err != nil {
		return batch.Value{}, false
	}
	return v, true
}

func foldedAll(nodes []ast.Node) ([]batch.Value, bool) {
	values := make([]batch.Value, len(nodes))
	for i, node := range nodes {
		v, isConstant := folded(node)
		if !isConstant {
			return nil, false
		}
		values[i] = v
	}
	return values, true
}

// forEachRow is the function for a setting that comes from the row.
func (prepare preparer) forEachRow() *function {
	var known memo[*function]
	return &function{call: func(v []batch.Value) (batch.Value, error) {
		if isNull(v[0]) || isNull(v[1]) {
			return batch.Value{}, nil
		}
		f, err := known.get(v[1], func(setting string) (*function, error) { return prepare(setting, len(v)) })
		if err != nil {
			return batch.Value{}, err
		}
		return f.call(v)
	}}
}

// A memo keeps what has been made of the texts of some values. The zero value is ready to use.
type memo[T any] struct {
	made map[string]T
	size int
}

func (m *memo[T]) get(v batch.Value, build func(string) (T, error)) (T, error) {
	const mostEntries, mostBytes = 1000, 1 << 16 // room for every zone
	if result, ok := m.made[v.String()]; ok {
		return result, nil
	}
	text := v.Clone().String()
	result, err := build(text)
	if err != nil {
		return result, err
	}
	if m.made == nil || len(m.made) == mostEntries || m.size > mostBytes {
		m.made, m.size = map[string]T{}, 0
	}
	m.made[text] = result
	m.size += len(text)
	return result, nil
}

// lowerNamed prepares a function if the call gives it a setting.
func lowerNamed(name string, f *named, arguments []ast.Node) (ast.Node, error) {
	if f.prepare == nil || len(arguments) == 1 {
		return callOf(&f.function, arguments...), nil
	}
	call, err := f.prepare.lower(arguments)
	if err == nil && isSwapped(name, arguments[0]) {
		err = fmt.Errorf("the date comes first, as in %s(placed, %s)", name, arguments[0])
	}
	if err != nil {
		return &ast.NilNode{}, fmt.Errorf("%s: %w", name, err)
	}
	return call, nil
}

// isSwapped tells a call whose setting comes first, as SQL has it.
func isSwapped(name string, first ast.Node) bool {
	text, _ := quoted(first)
	return name == "trunc_date" && truncations[text] != nil || name == "format_date" && strings.Contains(text, "%")
}
