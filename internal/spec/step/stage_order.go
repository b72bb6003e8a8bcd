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
		s := &op.Sort{Memory: p.Bytes(n, "memory")}
		for _, name := range p.Columns(n.Get("by"), "by") {
			name, descending := strings.CutPrefix(name, "-")
			s.Columns = append(s.Columns, name)
			s.Descending = append(s.Descending, descending)
		}
		return s
	},
}
