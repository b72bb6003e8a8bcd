// Package actions_test measures what the built-in actions add to the libraries
// that they are built on.
package actions_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/expr-lang/expr"
	"github.com/itchyny/gojq"
	"github.com/sony/gobreaker/v2"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/action/builtin"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// step loads an action as a file's step would, and returns a call of it.
func step(b *testing.B, name string, params map[string]any) func() (any, error) {
	all := builtin.Builtin()
	a := all[slices.IndexFunc(all, func(a action.Action) bool { return a.Name == name })]
	call := &action.Call{Params: yamlnode.FromValue(params, yamlnode.Pos{})}
	if run := a.Prepare(call.Params, new(yamlnode.Problems)); run != nil {
		a.Run = run
	}
	return func() (any, error) { return a.Run(b.Context(), call) }
}

func measure(b *testing.B, name, want string, run func() (any, error)) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		var result any
		for b.Loop() {
			result = must(run())
		}
		if got := string(must(json.Marshal(result))); want != "" && got != want {
			b.Fatalf("got %s, want %s", got, want)
		}
	})
}

// orders has n items, of which those with an odd price are paid.
func orders(n int) (data map[string]any, paidTotal string) {
	items := make([]any, n)
	for i := range items {
		items[i] = map[string]any{"price": i, "paid": i%2 == 1}
	}
	return map[string]any{"items": items}, fmt.Sprintf(`{"result":%d}`, n*n/4)
}

// The library's side is given Go values. The action also converts its
// parameters, meters the cost and checks the result.
func BenchmarkExpr(b *testing.B) {
	const source = `sum(filter(data.items, .paid), .price)`
	program := must(expr.Compile(source))
	for _, n := range []int{2, 100} {
		data, want := orders(n)
		env := map[string]any{"data": data}
		measure(b, fmt.Sprintf("Items%d/impl=millrace", n), want, step(b, "expr.eval", map[string]any{"expression": source, "data": data}))
		measure(b, fmt.Sprintf("Items%d/impl=library", n), want, func() (any, error) {
			result, err := expr.Run(program, env)
			return map[string]any{"result": result}, err
		})
	}
}

func BenchmarkJQ(b *testing.B) {
	const source = `[.items[] | select(.paid) | .price] | add`
	code := must(gojq.Compile(must(gojq.Parse(source))))
	for _, n := range []int{2, 100} {
		data, want := orders(n)
		measure(b, fmt.Sprintf("Items%d/impl=millrace", n), want, step(b, "jq.eval", map[string]any{"expression": source, "data": data}))
		measure(b, fmt.Sprintf("Items%d/impl=library", n), want, func() (any, error) {
			result, _ := code.Run(data).Next()
			return map[string]any{"result": result}, nil
		})
	}
}

func BenchmarkBreaker(b *testing.B) {
	ours, theirs := policy.NewBreaker(10, time.Second), gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{})
	for _, c := range []struct {
		impl string
		call func() error
	}{
		{"millrace", func() error { return ours.Do(func() error { return nil }) }},
		{"gobreaker", func() error {
			_, err := theirs.Execute(func() (struct{}, error) { return struct{}{}, nil })
			return err
		}},
	} {
		b.Run("Closed/impl="+c.impl, func(b *testing.B) {
			b.ReportAllocs()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if err := c.call(); err != nil {
						b.Error(err)
					}
				}
			})
		})
	}
}

func BenchmarkHTTP(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"id":1,"status":"paid"}`)
	}))
	defer server.Close()
	measure(b, "Get/impl=millrace", "", step(b, "http.get", map[string]any{"url": server.URL})) // it fails on a bad status
	measure(b, "Get/impl=nethttp", `{"id":1,"status":"paid"}`, func() (body any, err error) {
		resp, err := server.Client().Get(server.URL)
		if err != nil {
			return nil, err
		}
		defer resp.Body.Close()
		err = json.Unmarshal(must(io.ReadAll(resp.Body)), &body)
		return body, err
	})
}
