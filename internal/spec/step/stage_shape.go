package step

import (
	"cmp"
	"slices"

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

var unpivotStage = stage{
	decl.Key{Name: "unpivot", Type: decl.Map, Description: "One row for each cell outside some columns.", Keys: []decl.Key{
		{Name: "keep", Type: decl.Names, Description: "The columns that each new row keeps."},
		{Name: "name", Type: decl.String, Description: "The column for the name of the cell's column; name by default."},
		{Name: "value", Type: decl.String, Description: "The column for its value; value by default."},
	}},
	func(p *Parser, n *yamlnode.Node) op.Stage {
		u := op.Unpivot{
			Keep: p.Columns(n.Get("keep"), "keep"), Name: cmp.Or(p.Filled(n, "name"), "name"), Value: cmp.Or(p.Filled(n, "value"), "value"),
		}
		if u.Name == u.Value || slices.Contains(u.Keep, u.Name) || slices.Contains(u.Keep, u.Value) {
			p.Add(n.Pos, "unpivot would have two columns of one name; set name and value to names that differ from those in keep")
		}
		return u
	},
}

var flattenSettings = decl.Key{Name: "flatten", Type: decl.Map, Keys: []decl.Key{{Name: "separator", Type: decl.String}}}

var flattenStage = stage{
	decl.Key{
		Name: "flatten", Description: "true, or { separator }: nested objects become columns such as address_city.",
		Schema: []byte(`{"anyOf": [{"const": true}, {"type": "object", "properties": {"separator": {"type": "string"}}, ` +
			`"additionalProperties": false}]}`),
	},
	func(p *Parser, n *yamlnode.Node) op.Stage {
		if n.Is(yamlnode.Map) {
			flattenSettings.Check(n, p.Problems)
		} else if !n.IsTemplate() && n.Text != "true" {
			p.Add(n.Pos, "flatten takes true, or a map with separator; it flattens every column, so drop those that you do not want")
		}
		return op.NewFlatten(cmp.Or(p.Filled(n, "separator"), "_"))
	},
}
