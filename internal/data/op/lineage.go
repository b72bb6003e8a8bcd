package op

import (
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

// NameAtSource returns what a column was called before some stages renamed or copied it.
func NameAtSource(stages []Stage, name string) string {
	for _, stage := range slices.Backward(stages) {
		switch s := stage.(type) {
		case reshape:
			if i := slices.Index(s.renamed, name); i >= 0 {
				name = s.uses[i]
			}
		case Set:
			for i, e := range slices.Backward(s.Exprs) {
				if copied, isCopy := e.Column(); isCopy && s.Names[i] == name {
					name = copied
				}
			}
		}
	}
	return name
}

// ColumnsOfNoRows returns the columns that planned stages give if a pivot among them gets no row, or nil.
func ColumnsOfNoRows(stages []Stage) []string {
	var shape *batch.Shape
	for _, stage := range stages {
		if pivot, ok := stage.(*spreading); ok {
			shape = &batch.Shape{Names: pivot.by}
		} else if shape != nil {
			shape = shapeAfter(stage, shape)
		}
	}
	if shape == nil {
		return nil
	}
	return shape.Names
}

// shapeAfter is [Stage.Plan] without its checks and effects, for a stage that gives no shape unless it gets one.
func shapeAfter(stage Stage, in *batch.Shape) *batch.Shape {
	out, err := projection{shape: in}, error(nil)
	switch s := stage.(type) {
	case reshape:
		out, err = s.projectionOf(in)
	case *Lookup:
		out, err = s.joined(in)
	case *Join:
		out, err = s.joined(in)
	case Unpivot:
		return s.shapeFor(in)
	case Set:
		for _, name := range s.Names {
			out.shape, _ = withColumn(out.shape, name)
		}
	case *Over:
		for _, v := range s.Values {
			out.shape, _ = withColumn(out.shape, v.Name)
		}
	case *Call:
		if s.Into != "" {
			out.shape, _ = withColumn(in, s.Into)
		}
	case *jq:
		return nil
	}
	if err != nil {
		return nil
	}
	return out.shape
}

// SortsBy reports whether one of some stages orders rows by a column of the source, which may be nested as a.b,
// or by one that may have been computed from it.
func SortsBy(stages []Stage, path string) bool {
	plain := func(name string) string { return batch.Squeeze(strings.ReplaceAll(name, ".", "")) }
	for i, stage := range stages {
		var columns []string
		switch s := stage.(type) {
		case *Sort:
			columns = s.Columns
		case *Top:
			columns = s.Columns
		}
		for _, name := range columns {
			if plain(NameAtSource(stages[:i], name)) == plain(path) || Computes(stages[:i], name) {
				return true
			}
		}
	}
	return false
}
