package step

import (
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var selectStage = stage{
	decl.Key{Name: "select", Type: decl.Names, Description: "Keep these columns."},
	func(p *Parser, n *yamlnode.Node) op.Stage { return op.Select(p.Columns(n, "select")) },
}

var dropStage = stage{
	decl.Key{Name: "drop", Type: decl.Names, Description: "Remove these columns."},
	func(p *Parser, n *yamlnode.Node) op.Stage { return op.Drop(p.Columns(n, "drop")) },
}

var renameStage = stage{
	decl.Key{Name: "rename", Type: decl.Map, Description: "Old name → new."},
	func(p *Parser, n *yamlnode.Node) op.Stage {
		var from, to []string
		for _, field := range p.fields(n, "rename") {
			name := p.String(field.Value, "a new name")
			if name == "" {
				p.Add(field.Pos, "rename needs a new name for %q", field.Key)
			}
			from = append(from, field.Key)
			to = append(to, name)
		}
		return op.Rename(from, to)
	},
}

var explodeStage = stage{
	decl.Key{Name: "explode", Type: decl.String, Description: "One row for each item of a column."},
	func(p *Parser, n *yamlnode.Node) op.Stage { return op.Explode{Column: p.String(n, "explode")} },
}
