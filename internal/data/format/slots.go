package format

import (
	"fmt"

	"github.com/millrace/millrace/internal/data/batch"
)

// SlotsIn returns, for each column of an output, its slot in a shape or -1. It is an error if
// the shape has a further column. The holder is what has the output's columns, such as "the CSV header".
func SlotsIn(shape *batch.Shape, columns []string, holder string) ([]int, error) {
	slots, used := make([]int, len(columns)), make([]bool, len(shape.Names))
	exact := make(map[string][]int, len(shape.Names))
	for slot, name := range shape.Names {
		exact[name] = append(exact[name], slot)
	}
	for i, name := range columns {
		slots[i] = -1
		if free := exact[name]; len(free) > 0 {
			slots[i], used[free[0]], exact[name] = free[0], true, free[1:]
		}
	}
	for i, name := range columns {
		if slot := shape.Index(name); slots[i] < 0 && slot >= 0 && !used[slot] {
			slots[i], used[slot] = slot, true
		}
	}
	for slot, name := range shape.Names {
		if !used[slot] {
			return nil, fmt.Errorf("the row has a column %q that the earlier rows, and so %s, lack; "+
				"name the columns to write with select", name, holder)
		}
	}
	return slots, nil
}
