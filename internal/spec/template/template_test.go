package template

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

const world = `{
 "inputs": {"n": 7, "half": 0.5, "big": 9007199254740993, "huge": 18446744073709551615, "name": "a b/c", "price": 1.50,
            "list": [1, 2, 3], "sly": "${{ secrets.KEY }}", "host": "localhost:80", "base": "http://h/v1", "up": ".."},
 "steps": {"fetch-a": {"n": 2, "headers": {"Content-Type": "text"}, "output": "inner", "a": [{"b": true}]},
           "each": [4, 5], "pick.true.ask": {"choice": "yes"}},
 "status": {"fetch-a": "completed"},
 "loop": {"index": 3}
}`

func testScope(t testing.TB) (Scope, Checker) {
	t.Helper()
	value, err := yamlnode.DecodeJSON([]byte(world))
	if err != nil {
		t.Fatal(err)
	}
	values := Values(value.(map[string]any))
	scope := func(root, name string) (any, error) {
		if root == "steps" && name == "skipped" {
			return Void{}, nil
		}
		return values(root, name)
	}
	return scope, func(p Path) error {
		_, err := p[:min(len(p), 2)].eval(scope)
		return err
	}
}

func TestFill(t *testing.T) {
	scope, check := testScope(t)
	for text, want := range map[string]string{
		`${{ inputs.n }}`:                                           `7`,
		`n=${{inputs.n}}, ${{ inputs.list }}`:                       `"n=7, [1,2,3]"`,
		`${{ inputs.price }}`:                                       `1.50`,
		`${{ inputs.big + 2 }}`:                                     `9007199254740995`,
		`${{ inputs.huge - 1 }}`:                                    `18446744073709551614`,
		`${{ inputs.n * inputs.half + 1 }}`:                         `4.5`,
		`${{ 7 / 2 }} ${{ 7 / 2.0 }} ${{ 7.5 % 2 }}`:                `"3 3.5 1.5"`,
		`${{ inputs.n > 6.5 && inputs.n == 7.0 }}`:                  `true`,
		`${{ inputs.sly }}!`:                                        `"${{ secrets.KEY }}!"`,
		`${{ '${{' }} x }}`:                                         `"${{ x }}"`,
		`${{ {'a': {'b': '}}'}}}}`:                                  `{"a":{"b":"}}"}}`,
		`${{ steps.fetch-a.output.a[0].b }}`:                        `true`,
		`${{ steps['fetch-a'].n }}${{ steps.fetch-a.n }}`:           `"22"`,
		`${{ steps.fetch-a.output.output }}`:                        `"inner"`,
		`${{ steps.fetch-a.output.n + steps['fetch-a'].n }}`:        `4`,
		`${{ steps['fetch' + '-a'].output.n }}`:                     `2`,
		`${{ steps.fetch-a.headers.Content-Type }}`:                 `"text"`,
		`${{ steps.fetch-a.n-1 }} ${{ inputs.n-1 }}`:                `"1 6"`,
		`${{ size(steps.each.output) + steps.each[1] }}`:            `7`,
		`${{ steps.pick.true.ask.output.choice }}`:                  `"yes"`,
		`${{ steps['pick.true.ask'].choice == 'yes' }}`:             `true`,
		`${{ iter.index + loop.index }}`:                            `6`,
		`${{ status('fetch-a') }}`:                                  `"completed"`,
		`${{ [has(steps.each.x), has(steps.fetch-a.n)] }}`:          `[false,true]`,
		`${{ steps.skipped.a.b == null && !has(steps.skipped) }}`:   `true`,
		`${{ inputs.?nope.orValue('x') }}`:                          `"x"`,
		`${{ inputs.list.map(row, row * inputs.half) }}`:            `[0.5,1,1.5]`,
		`${{ 'steps.a-b'.upperAscii() + inputs.name }}`:             `"STEPS.A-Ba b/c"`,
		`${{ timestamp('2026-01-01T00:00:00Z') - duration('1h') }}`: `"2025-12-31T23:00:00Z"`,
	} {
		compiled, err := Compile(text, check)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		value, err := compiled.Fill(t.Context(), scope)
		if got := string(yamlnode.FromValue(value, yamlnode.Pos{}).AppendJSON(nil)); err != nil || got != want {
			t.Errorf("%s = %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	scope, check := testScope(t)
	const many = "lists.range(1000)"
	for text, want := range map[string]string{
		`${{ inputs.n`:                   "not closed",
		`${{ }}`:                         "empty",
		`${{ inputs.nmae }}`:             `did you mean "name"?`,
		`${{ input.name }}`:              `did you mean "inputs"?`,
		`${{ sise(inputs.list) }}`:       `did you mean "size"?`,
		`${{ steps.fetch-b.n > 1 }}`:     `did you mean "fetch-a"?`,
		`${{ env.HOME }}`:                "as an input",
		`${{ inputs.n = 1 }}`:            "compare with ==",
		`${{ true and false }}`:          "&&",
		`${{ status(inputs.name) }}`:     "in quotes",
		`${{ inputs.list[3] }}`:          "has 3 items",
		`${{ steps.fetch-a.heders > 1}}`: `did you mean "headers"?`,
		`${{ inputs.name + 1 }}`:         "cannot compute string + int",
		`${{ inputs.big * inputs.big }}`: "overflow",
		`${{ 1.0 / 0 }}`:                 "not a number",
		`${{ 'a'.matches('(') }}`:        "invalid matches argument",
		fmt.Sprintf(`${{ %[1]s.map(a, %[1]s.map(b, %[1]s)) }}`, many): "limit",
		`${{ {'a': 1}['cost limit exceeded'] }}`:                      "no such key",
	} {
		compiled, err := Compile(text, check)
		if err == nil {
			_, err = compiled.Fill(t.Context(), scope)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v; want %q in it", text, err, want)
		}
	}
}

func TestURLs(t *testing.T) {
	scope, check := testScope(t)
	for text, want := range map[string]string{
		`${{ inputs.base }}`: "http://h/v1",
		`${{ inputs.base }}/${{ inputs.name }}?q=${{ inputs.host }}`: "http://h/v1/a%20b%2Fc?q=localhost%3A80",
		`http://${{ inputs.host }}/${{ inputs.up }}/x`:               "http://localhost:80/%2E%2E/x",
		`http://${{ inputs.name }}/`:                                 "http://a%20b%2Fc/",
	} {
		var problems yamlnode.Problems
		tree := CompileTree(&yamlnode.Node{Kind: yamlnode.String, Text: text}, check, func([]string, *yamlnode.Node) Mode { return URL }, &problems)
		if got, err := tree.Fill(t.Context(), scope); err != nil || got.Text != want {
			t.Errorf("%s = %v, %v; want %s", text, got, err, want)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{
		`a ${{ inputs.n }} b`, `${{ steps.fetch-a.output.a[0]['b'] }}`, `${{ {'a': "}}"} }}`, `${{ status('fetch-a') }}`,
		`${{ inputs.list.map(x, x * 1.5 % 2) }}`, `${{ has(steps.pick.true.ask.choice) ? iter.index-1 : -1 }}`,
	} {
		f.Add(seed)
	}
	scope, check := testScope(f)
	f.Fuzz(func(t *testing.T, text string) {
		compiled, err := Compile(text, check)
		if err != nil {
			return
		}
		value, err := compiled.Fill(context.Background(), scope)
		if !strings.Contains(text, "${{") && (err != nil || value != text) {
			t.Fatalf("plain text %q became %v, %v", text, value, err)
		}
		if err != nil && strings.Contains(err.Error(), "internal error") {
			t.Fatal(err)
		}
	})
}
