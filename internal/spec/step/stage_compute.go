package step

import (
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var filterStage = stage{
	decl.Key{Name: "filter", Type: decl.Code, Description: "Keep the rows for which an expression is true."},
	func(p *Parser, n *yamlnode.Node) op.Stage { return op.Filter{Test: p.Expr(n, "filter")} },
}

var checkStage = stage{
	decl.Key{
		Name: "check", Type: decl.Map, Values: decl.Code,
		Description: "Reason → expression; a row that fails is a bad row.",
	},
	func(p *Parser, n *yamlnode.Node) op.Stage { return op.Check{NamedExprs: p.namedExprs(n, "check")} },
}

var setStage = stage{
	decl.Key{Name: "set", Type: decl.Map, Values: decl.Code, Description: "Column → expression."},
	func(p *Parser, n *yamlnode.Node) op.Stage { return op.Set{NamedExprs: p.namedExprs(n, "set")} },
}

func (p *Parser) namedExprs(n *yamlnode.Node, what string) (all op.NamedExprs) {
	for _, field := range p.fields(n, what) {
		all.Names = append(all.Names, field.Key)
		all.Exprs = append(all.Exprs, p.Expr(field.Value, what))
	}
	return all
}

var jqStage = stage{
	decl.Key{Name: "jq", Type: decl.Code, Description: "A jq program."},
	func(p *Parser, n *yamlnode.Node) op.Stage {
		source := p.String(n, "jq")
		if n.IsTemplate() || n.Kind >= yamlnode.List {
			return nil
		}
		program, err := op.NewJQ(source)
		if err != nil {
			p.Add(n.Pos, "jq has an invalid program: %v", err)
		}
		return program
	},
}
