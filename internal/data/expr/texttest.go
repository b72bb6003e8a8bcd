package expr

import (
	"fmt"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/millrace/millrace/internal/data/batch"
)

// A textTest is the commonest filter of all: column == "text", or its opposite.
// It warns once of a cell that only just differs.
type textTest struct {
	column, text string
	want         bool
	warn         func(string)
}

// textTest returns nil if n is none.
func (c *closures) textTest(n *ast.BinaryNode) *textTest {
	name, isColumn := columnName(n.Left)
	if text, ok := n.Right.(*ast.StringNode); ok && isColumn && batch.IsASCII(text.Value) && (n.Operator == "==" || n.Operator == "!=") {
		return &textTest{name, text.Value, n.Operator == "==", c.warn}
	}
	return nil
}

func (t *textTest) of(cell string) batch.Value {
	equal := cell == t.text
	if !equal && t.warn != nil && resembles(cell, t.text) {
		t.warnOnce()
	}
	return batch.OfBool(equal == t.want)
}

func (t *textTest) warnOnce() {
	t.warn(fmt.Sprintf("some cells of %q differ from %q only in letter case, outer spaces or a full stop, and are not equal to it; if they should be, clean them with lower() or trim()", t.column, t.text))
	t.warn = nil
}

// function leaves the cells that are not text to general.
func (t *textTest) function(general Func) Func {
	column := batch.NewColumn(t.column)
	return func(r *batch.Row) (batch.Value, error) {
		v, err := column.Get(r)
		if err != nil || v.Kind != batch.Text {
			return general(r)
		}
		return t.of(v.S), nil
	}
}

// vector leaves the cells that are not text to operate.
func (t *textTest) vector(operate operator) Vector {
	var out []batch.Value
	column, r := ColumnVector(t.column), new(batch.Row)
	return func(b *batch.Block) []batch.Value {
		cells := column(b)
		if cells == nil {
			return nil
		}
		out, r.Shape = b.Fit(out), b.Shape
		for _, i := range b.Rows {
			var err error
			if cells[i].Kind == batch.Text {
				out[i] = t.of(cells[i].S)
			} else if out[i], err = operate(r, cells[i], batch.OfText(t.text)); err != nil {
				return nil
			}
		}
		return out
	}
}

func resembles(cell, text string) bool {
	if len(cell) < len(text) || text == "" || cell[0]|0x20 != text[0]|0x20 && cell[0] != ' ' {
		return false
	}
	for cell != "" && (cell[len(cell)-1] == ' ' || cell[len(cell)-1] == '.') {
		cell = cell[:len(cell)-1]
	}
	for cell != "" && cell[0] == ' ' {
		cell = cell[1:]
	}
	return len(cell) == len(text) && strings.EqualFold(cell, text)
}
