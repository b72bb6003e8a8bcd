package expr

import (
	"regexp"
	"testing"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
)

// withNulls returns an expression once for each of its parts, with that part replaced by a column that is null.
func withNulls(source string) (variants []string) {
	for nth := 0; ; nth++ {
		tree, err := parser.Parse(source)
		if err != nil {
			return nil
		}
		var parts []*ast.Node
		walk(&tree.Node, func(n *ast.Node) {
			switch n := (*n).(type) {
			case *ast.CallNode:
				for i := range n.Arguments {
					parts = append(parts, &n.Arguments[i])
				}
			case *ast.BuiltinNode:
				for i := range n.Arguments {
					if _, isPredicate := n.Arguments[i].(*ast.PredicateNode); !isPredicate {
						parts = append(parts, &n.Arguments[i])
					}
				}
			case *ast.PredicateNode:
				parts = append(parts, &n.Node)
			case *ast.BinaryNode:
				parts = append(parts, &n.Left, &n.Right)
			case *ast.MemberNode:
				parts = append(parts, &n.Node)
				if !n.Method {
					parts = append(parts, &n.Property)
				}
			case *ast.ArrayNode:
				for i := range n.Nodes {
					parts = append(parts, &n.Nodes[i])
				}
			}
		})
		if nth == len(parts) {
			return variants
		}
		*parts[nth] = &ast.IdentifierNode{Value: "discount"}
		variants = append(variants, tree.Node.String())
	}
}

var adviceOnNull = regexp.MustCompile(`write \?\. in place|give it a default with \?\?`)

func TestEachExampleOfTheManualTakesNulls(t *testing.T) {
	examples, row := manual(t)
	for _, e := range examples {
		for _, source := range withNulls(e.source) {
			_, failures := bind(t, source).Values(row, row.Rows)
			if len(failures) > 0 && !adviceOnNull.MatchString(failures[0].Err.Error()) {
				t.Errorf("%s: %v", source, failures[0].Err)
			}
		}
	}
}

func TestNullPassesThroughTheFunctionsOfExpr(t *testing.T) {
	checkRules(t, map[string]string{
		`[log2(none), bitand(1, none), repeat(none, 2), toBase64(none), join(none), 1..none]`:   "[null,null,null,null,null,null]",
		`[map(none, # + 1), any(none, # > 1), sum(none, #), keys(none), nested.b[none]]`:        "[null,null,null,null,null]",
		`let t = date(date); [t.Add(none), t.AddDate(0, none, 0), t.Before(none), t.Sub(none)]`: "[null,null,null,null]",
		`[count(items, .price > 0.1), all(items, .price > 0), len(filter(items, .price < 1))]`:  "[1,false,2]",
		`map(items, map(.tags, # + count))`:                                                     "[null,null,null]",
		`[type(none), reduce([1], #acc ?? #, none)]`:                                            `["nil",1]`,
		`[1 < log2(count) < 2, 1 < log2(none) < 2, 1 < len(filter(1..count, # > 1)) < 3]`:       "[true,null,true]",
		`[none?.AddDate(0, count, 0)?.Year(), date(date)?.AddDate(0, count, 0).Month()]`:        "[null,6]",
		`sort([2, none, 1])`:                   "error: filter(list, # != nil)",
		`sort(filter([2, none, 1], # != nil))`: "[1,2]",
	})
}
