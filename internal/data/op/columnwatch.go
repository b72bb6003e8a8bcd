package op

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/millrace/millrace/internal/data/batch"
)

// A ColumnWatch looks in a stage's rows for the columns that planning could not check, as after a flatten.
type ColumnWatch struct {
	mu     sync.Mutex
	unseen []wantedColumn
	// paths are the chains of members in the stage's expressions, such as a.b.
	paths []string
	// seen has some of the names that rows have had, for a suggestion. It is nil before the first row.
	seen map[string]bool
}

type wantedColumn struct {
	name   string
	inExpr bool
}

const mostSeenNames = 2000

func (w *ColumnWatch) want(name string, inExpr bool) {
	w.unseen = append(w.unseen, wantedColumn{name, inExpr})
}

// Before returns take, with a look at each table first.
func (w *ColumnWatch) Before(take Emit, warn func(string)) Emit {
	if w == nil {
		return take
	}
	var last *batch.Shape
	isDone := false
	return func(t *batch.Table) error {
		if !isDone && len(t.Rows) > 0 && t.Shape != last {
			last, isDone = t.Shape, w.look(t.Shape, warn)
		}
		return take(t)
	}
}

// look reports whether there is nothing left to look for.
func (w *ColumnWatch) look(shape *batch.Shape, warn func(string)) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.seen == nil {
		w.seen = map[string]bool{}
	}
	// This cannot wait for the end, as such a row may well fail the step.
	w.paths = slices.DeleteFunc(w.paths, func(path string) bool {
		if shape.Index(path) < 0 {
			return false
		}
		root, _, _ := strings.Cut(path, ".")
		warn(fmt.Sprintf("%s looks into a column %q; for the column %q, write row[%[3]q]", path, root, path))
		w.unseen = slices.DeleteFunc(w.unseen, func(c wantedColumn) bool { return c.name == root })
		return true
	})
	w.unseen = slices.DeleteFunc(w.unseen, func(c wantedColumn) bool { return shape.Index(c.name) >= 0 })
	for _, name := range shape.Names {
		if len(w.unseen) > 0 && len(w.seen) < mostSeenNames && !w.seen[name] {
			w.seen[strings.Clone(name)] = true
		}
	}
	return len(w.unseen)+len(w.paths) == 0
}

// Missed returns a message for each column that no row has had, unless there was no row.
func (w *ColumnWatch) Missed() (messages []string) {
	if w == nil || w.seen == nil {
		return nil
	}
	all := &batch.Shape{Names: slices.Sorted(maps.Keys(w.seen))}
	for _, c := range w.unseen {
		messages = append(messages, c.lackedBy(all))
	}
	return messages
}

func (c wantedColumn) lackedBy(shape *batch.Shape) string {
	if c.inExpr {
		return shape.LacksInExpr(c.name)
	}
	return shape.Lacks(c.name)
}
