package files_test

import (
	"encoding/json"
	"strings"
	"testing"
	texttemplate "text/template"

	"cel.dev/cel-go/cel"

	"github.com/millrace/millrace/internal/spec/template"
)

func values(total any) map[string]any {
	return map[string]any{
		"inputs": map[string]any{"name": "Ada", "region": "north"},
		"steps":  map[string]any{"order": map[string]any{"id": "A-17", "total": total}},
	}
}

var roots = template.Only("inputs", "steps")

func BenchmarkTemplate(b *testing.B) {
	const want = "Order A-17 for Ada comes to 250"
	data := values(json.Number("250"))
	b.Run("ThreePaths/impl=millrace", func(b *testing.B) {
		t, err := template.Compile("Order ${{ steps.order.output.id }} for ${{ inputs.name }} comes to ${{ steps.order.total }}", roots)
		must(b, err)
		scope, ctx := template.Values(data), b.Context()
		b.ReportAllocs()
		for b.Loop() {
			if got, err := t.Fill(ctx, scope); got != want {
				b.Fatal(got, err)
			}
		}
	})
	b.Run("ThreePaths/impl=texttemplate", func(b *testing.B) {
		t, err := texttemplate.New("").Parse("Order {{.steps.order.id}} for {{.inputs.name}} comes to {{.steps.order.total}}")
		must(b, err)
		b.ReportAllocs()
		for b.Loop() {
			var got strings.Builder
			if err := t.Execute(&got, data); got.String() != want {
				b.Fatal(got.String(), err)
			}
		}
	})
}

// BenchmarkCEL sets a guard beside the bare library, compiled once and under the same limit on cost.
func BenchmarkCEL(b *testing.B) {
	const guard = "steps.order.total * 2 > 100 && inputs.region == 'north'"
	b.Run("Guard/impl=millrace", func(b *testing.B) {
		e, err := template.CompileExpr(guard, roots)
		must(b, err)
		scope, ctx := template.Values(values(json.Number("250"))), b.Context()
		b.ReportAllocs()
		for b.Loop() {
			if got, err := e.Bool(ctx, scope); !got {
				b.Fatal(got, err)
			}
		}
	})
	b.Run("Guard/impl=celgo", func(b *testing.B) {
		env, err := cel.NewEnv(cel.Variable("inputs", cel.DynType), cel.Variable("steps", cel.DynType))
		must(b, err)
		ast, issues := env.Compile(guard)
		must(b, issues.Err())
		program, err := env.Program(ast, cel.CostLimit(10_000_000))
		must(b, err)
		data := values(250)
		b.ReportAllocs()
		for b.Loop() {
			if got, _, err := program.Eval(data); err != nil || got.Value() != true {
				b.Fatal(got, err)
			}
		}
	})
}
