package step

import (
	"cmp"

	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var lookupStage = stage{
	decl.Key{Name: "lookup", Type: decl.Map, Description: "Join with a second source.", Keys: []decl.Key{
		{Name: "from", Type: decl.Source, Required: true, Description: "The second source, which is read whole at the start."},
		{Name: "on", Required: true, Description: "A column, a list of columns, or left → right."},
		{Name: "prefix", Type: decl.String, Description: "Put before the names of the columns that are added."},
		{
			Name: "missing", Type: decl.String, Choices: []string{"fail", "keep", "drop"},
			Description: "For a row with no match; by default it is a bad row.",
		},
	}},
	buildLookup,
}

func buildLookup(p *Parser, n *yamlnode.Node) op.Stage {
	l := &op.Lookup{Prefix: p.Text(n, "prefix"), Missing: cmp.Or(op.Missing(p.Text(n, "missing")), op.FailMissing)}
	on := n.Get("on")
	if on.Is(yamlnode.Map) {
		for _, field := range on.Fields {
			l.Left = append(l.Left, field.Key)
			l.Right = append(l.Right, p.String(field.Value, "a column"))
		}
	} else {
		l.Left = p.Columns(on, "on")
		l.Right = l.Left
	}
	if len(l.Left) == 0 && !on.Absent() && !on.IsTemplate() {
		p.Add(on.Pos, "on needs at least one column")
	}
	return l
}
