package step

import (
	"strings"

	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var dedupeStage = stage{
	decl.Key{Name: "dedupe", Type: decl.Names, Description: "Keep the first row for each value of these columns."},
	func(p *Parser, n *yamlnode.Node) op.Stage { return &op.Dedupe{Columns: p.Columns(n, "dedupe")} },
}

var limitStage = stage{
	decl.Key{Name: "limit", Type: decl.Int, Description: "Keep this many rows."},
	func(p *Parser, n *yamlnode.Node) op.Stage { return &op.Limit{Left: int64(p.Count(n, "limit", 0))} },
}

var sortStage = stage{
	decl.Key{
		Name: "sort", Type: decl.Map, Short: "by", Description: "Columns; a leading - sorts downwards.",
		Keys: []decl.Key{
			{Name: "by", Type: decl.Names, Required: true, Description: "The columns."},
			{Name: "memory", Type: decl.Size, Description: "A limit for this sort, within the step's memory."},
		},
	},
	func(p *Parser, n *yamlnode.Node) op.Stage {
		return &op.Sort{Order: p.order(n.Get("by"), "by"), Memory: p.Bytes(n, "memory")}
	},
}

func (p *Parser) order(n *yamlnode.Node, what string) (order op.Order) {
	for _, name := range p.Columns(n, what) {
		name, descending := strings.CutPrefix(name, "-")
		order.Columns, order.Descending = append(order.Columns, name), append(order.Descending, descending)
	}
	return order
}

var groupKey = decl.Key{Name: "by", Type: decl.Names, Description: "The columns that make a group; without them there is one."}

var topStage = stage{
	decl.Key{Name: "top", Type: decl.Map, Description: "Keep the first rows of each group.", Keys: []decl.Key{
		{Name: "n", Type: decl.Int, Required: true, Description: "How many rows of each group."},
		{Name: "order", Type: decl.Names, Required: true, Description: "Columns, as in sort; a leading - puts the largest first."},
		groupKey,
	}},
	func(p *Parser, n *yamlnode.Node) op.Stage {
		return &op.Top{Count: p.Count(n.Get("n"), "n", 1), Order: p.order(n.Get("order"), "order"), By: p.Columns(n.Get("by"), "by")}
	},
}

var overStage = stage{
	decl.Key{Name: "over", Type: decl.Map, Description: "Add columns that depend on the other rows of a group.", Keys: []decl.Key{
		groupKey,
		{Name: "order", Type: decl.Names, Description: "Columns, as in sort. With them an aggregate runs up to the present row."},
		{
			Name: "values", Type: decl.Map, Values: decl.Code, Required: true,
			Description: "Column → one call of " + strings.Join(op.OverNames, ", ") + ".",
		},
	}},
	func(p *Parser, n *yamlnode.Node) op.Stage {
		over := &op.Over{By: p.Columns(n.Get("by"), "by"), Order: p.order(n.Get("order"), "order")}
		for _, field := range p.fields(n.Get("values"), "values") {
			over.Values = append(over.Values, p.measure(field.Key, field.Value, "over", op.OverNames))
		}
		return over
	},
}
