package expr

import (
	"github.com/expr-lang/expr/ast"

	"github.com/millrace/millrace/internal/data/batch"
)

// A columnCall is a function of one column, such as date(seen), which a test for a range names twice.
type columnCall struct {
	function *function
	column   string
}

// A repeat is a kernel that several places share. A later one gets the earlier result, if that has its rows.
type repeat struct {
	kernel kernel
	rows   []int32 // none at the start of an evaluation
	values batch.Vector
}

func (c *compilation) sharedCall(f *function, arguments []ast.Node) operand {
	column, isColumn := columnName(arguments[0])
	if !isColumn || len(arguments) > 1 {
		return c.call(f, arguments)
	}
	key := columnCall{f, column}
	if c.shared[key] == nil {
		c.shared[key] = &repeat{kernel: c.call(f, arguments).kernel}
		c.repeats = append(c.repeats, c.shared[key])
	}
	return operand{kernel: c.shared[key].run}
}

func (r *repeat) run(t *batch.Table, rows []int32) batch.Vector {
	if len(r.rows) == 0 || !covers(r.rows, rows) {
		r.rows, r.values = rows, r.kernel(t, rows)
	}
	return r.values
}

// covers takes two selections in order.
func covers(all, some []int32) bool {
	found := 0
	for _, i := range all {
		if found == len(some) {
			break
		}
		found += int(batch.TruthOf(some[found] == i))
	}
	return found == len(some)
}
