package expr

import (
	"errors"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/millrace/millrace/internal/data/batch"
)

// parseExactly reads numbers as cells are read, where Expr's parser would round them or refuse them.
func parseExactly(source string) (ast.Node, error) {
	tree, err := parser.Parse(disguiseLongIntegers(source))
	if err != nil {
		return nil, err
	}
	characters := []rune(source)
	walk(&tree.Node, func(n *ast.Node) {
		if float, ok := (*n).(*ast.FloatNode); ok {
			place := float.Location()
			number, numberErr := numberLiteral(string(characters[place.From:place.To]))
			*n, err = &ast.ConstantNode{Value: number}, errors.Join(err, numberErr)
		}
	})
	return tree.Node, err
}

// disguiseLongIntegers makes a float of the same length out of each integer that needs more than 64 bits.
func disguiseLongIntegers(source string) string {
	tokens, _ := lexer.Lex(file.NewSource(source)) // the parser reports any error
	characters := []rune(source)
	for _, token := range tokens {
		digits := strings.ReplaceAll(token.Value, "_", "")
		_, err := strconv.ParseInt(digits, 10, 64)
		if token.Kind == lexer.Number && errors.Is(err, strconv.ErrRange) && !strings.ContainsAny(digits, ".eE") {
			characters[token.From+1] = '.'
		}
	}
	return string(characters)
}

func numberLiteral(spelling string) (batch.Value, error) {
	return asResult(batch.OfText(strings.ReplaceAll(spelling, "_", "")))
}

func literal(node ast.Node) (batch.Value, bool) {
	switch n := node.(type) {
	case *ast.NilNode:
		return batch.Value{}, true
	case *ast.BoolNode:
		return batch.OfBool(n.Value), true
	case *ast.IntegerNode:
		return batch.OfInt(int64(n.Value)), true
	case *ast.StringNode:
		return batch.OfText(n.Value), true
	case *ast.ConstantNode:
		v, ok := n.Value.(batch.Value)
		return v, ok
	}
	return batch.Value{}, false
}

func quoted(node ast.Node) (string, bool) {
	if text, ok := node.(*ast.StringNode); ok {
		return text.Value, true
	}
	return "", false
}
