package step

import (
	"cmp"

	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var (
	secondSourceKey = decl.Key{Name: "from", Type: decl.Source, Required: true, Description: "The second source, which is read whole at the start."}
	onKey           = decl.Key{Name: "on", Required: true, Description: "A column, a list of columns, or left → right."}
	prefixKey       = decl.Key{Name: "prefix", Type: decl.String, Description: "Put before the names of the columns that are added."}
)

var lookupStage = stage{
	decl.Key{Name: "lookup", Type: decl.Map, Description: "Join with a second source.", Keys: []decl.Key{
		secondSourceKey,
		onKey,
		prefixKey,
		{
			Name: "missing", Type: decl.String, Choices: []string{"fail", "keep", "drop"},
			Description: "For a row with no match; by default it is a bad row.",
		},
	}},
	buildLookup,
}

func buildLookup(p *Parser, n *yamlnode.Node) op.Stage {
	l := &op.Lookup{Prefix: p.Text(n, "prefix"), Missing: cmp.Or(op.Missing(p.Text(n, "missing")), op.FailMissing)}
	l.Left, l.Right = p.keyPairs(n.Get("on"))
	return l
}

func (p *Parser) keyPairs(on *yamlnode.Node) (left, right []string) {
	if on.Is(yamlnode.Map) {
		for _, field := range on.Fields {
			left, right = append(left, field.Key), append(right, p.String(field.Value, "a column"))
		}
	} else {
		left = p.Columns(on, "on")
		right = left
	}
	if len(left) == 0 && !on.Absent() && !on.IsTemplate() {
		p.Add(on.Pos, "on needs at least one column")
	}
	return left, right
}

var joinStage = stage{
	decl.Key{Name: "join", Type: decl.Map, Description: "Pair rows with those of a second source, many to many.", Keys: []decl.Key{
		secondSourceKey,
		{Name: "stages", Description: "Stages that shape the second source.", Schema: []byte(`{"$ref": "#/definitions/stages"}`)},
		onKey,
		{
			Name: "how", Type: decl.String, Choices: []string{"inner", "left", "right", "full", "semi", "anti"},
			Description: "Which rows are kept; inner by default.",
		},
		prefixKey,
	}},
	func(p *Parser, n *yamlnode.Node) op.Stage {
		j := &op.Join{Prefix: p.Text(n, "prefix"), How: cmp.Or(op.How(p.Text(n, "how")), op.Inner)}
		j.Left, j.Right = p.keyPairs(n.Get("on"))
		return j
	},
}
