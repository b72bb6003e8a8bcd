package yamlnode

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func TestValues(t *testing.T) {
	for text, want := range map[string]string{
		`[no, on, y, yes, 00501, +49, 0x1F, 1_000, 2026-01-02, 12:30, .inf]`: `["no","on","y","yes","00501","+49","0x1F","1_000","2026-01-02","12:30",".inf"]`,
		`[9007199254740993, 20200219, 1.50, 1e3, -.5, "1", ~, True]`:         `[9007199254740993,20200219,1.50,1e3,-0.5,"1",null,true]`,
		"b: 1\na: 2\ntrue: x\n7:":                      `{"b":1,"a":2,"true":"x","7":null}`,
		"a: &r {x: 1, y: 2}\nb: {<<: *r, y: 3}\nc: *r": `{"a":{"x":1,"y":2},"b":{"y":3,"x":1},"c":{"x":1,"y":2}}`,
		"{\n\t\"a\": \"\\ud83d\\ude00<\\/\"\n}":        `{"a":"😀</"}`,
		"---\na: x != y\nb: '!c'\n---\n":               `{"a":"x != y","b":"!c"}`,
		"":                                             `null`,
	} {
		var problems Problems
		if got := string(Parse("f", []byte(text), &problems).AppendJSON(nil)); got != want || problems.Err() != nil {
			t.Errorf("%s\n got %s, %v\nwant %s", text, got, problems.Err(), want)
		}
	}
}

func TestEncodingsReadTheSame(t *testing.T) {
	for _, text := range []string{"é: 1\nb: |\n  two\n  lines\n", "{\"é\": 1,\n   \"b\": \"two\\nlines\\n\"}"} {
		variants := []string{"\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r")}
		for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
			wide, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(variants[1])
			variants = append(variants, wide)
		}
		for _, variant := range variants {
			var problems Problems
			n := Parse("f", []byte(variant), &problems)
			if string(n.AppendJSON(nil)) != `{"é":1,"b":"two\nlines\n"}` || n.Get("b").Pos.Line != 2 {
				t.Errorf("%q: got %s, %v", variant, n.AppendJSON(nil), problems.Err())
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for _, c := range [][2]string{
		{"a: 1\nb: 2\na: 3", `f:3:1: the key "a" is repeated (first on line 1)`},
		{"{\"é\": 1, \"é\": 2}", `f:1:10: the key "é" is repeated`},
		{"a:\n  filter: ! paid", "f:2:11: YAML reads a leading"},
		{"filter: !paid", "f:1:9: YAML reads a leading"},
		{"set: { total: round(price, 2), b: 1 }", "f:1:15: inside { } or [ ] a comma ends the value; put it in quotes: 'round(price, 2)'"},
		{"by: [max(a, b, c)]", "'max(a, b, c)'"},
		{"a: 1\nb: 2\nfrom: { csv: ${{ inputs.file }} }\nc: 1", "f:3:1: not valid YAML: did not find expected ',' or '}'; inside { } or [ ] a template needs quotes"},
		{"a: 1\nfrom: { csv: ${{ inputs.file }} }", "f:2:1: not valid YAML: did not find expected ',' or '}'; inside"},
		{"a: 1\nb: x ? y : z", `f:2:1: not valid YAML: mapping values`},
		{"a:\n\tb: 1", "f:2:2: not valid YAML: found character that cannot start any token; indent with spaces"},
		{"a: 1\nb: \"C:\\data\"", "f:2:1: not valid YAML: found unknown escape character; put text with backslashes"},
		{"a:\n  - b: 1\n    c: \"x\" == y\n", "f:3:5: not valid YAML"},
		{"a: 1\n---\nb: 2", "f:3:1: a second document"},
		{"a: 1\nb: caf\xe9", "f:2:7: this is not UTF-8"},
		{"a:\u00a01\nb: 2", "before, a no-break space"},
		{"a:\n\u00a0\u00a0b: 2", "f:2:1: a no-break space"},
		{"```yaml\na: 1\n```", "f:1:1: this line belongs to Markdown"},
		{bomb, "limit of 500000 values"},
		{"a: &a [*a]", "nested deeper"},
		{"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [*a, *a, *a, *a]", "aliases expand"},
		{strings.Repeat("[", 200) + strings.Repeat("]", 200), "nested deeper"},
		{strings.Repeat("[", 20000), "nested deeper"},
		{strings.Repeat(" ", MaxSize+1), "larger than the limit"},
	} {
		var problems Problems
		Parse("f", []byte(c[0]), &problems)
		if all := problems.All(); len(all) != 1 || !strings.Contains(all[0].Error(), c[1]) {
			t.Errorf("%.60q\n got %v\nwant %s", c[0], all, c[1])
		}
	}
}

func TestDecodingReportsEveryMistake(t *testing.T) {
	var p Problems
	n := Parse("f", []byte("tiemout: 1s\nwait: 30\nn: 0\nmode: al\nlater: ${{ x }}\nok: 1d12h"), &p)
	p.Map(n, "a step", "timeout", "wait", "n", "mode", "later", "ok")
	p.Require(n, "a step", "id")
	p.Duration(n.Get("wait"), "wait")
	p.Count(n.Get("n"), "n", 1)
	p.Choice(n.Get("mode"), "mode", "all", "race")
	p.Int(n.Get("later"), "later")
	if d := p.Duration(n.Get("ok"), "ok"); d != 36*time.Hour {
		t.Errorf("1d12h = %v", d)
	}
	const want = `f:1:1: unknown key "tiemout" in a step; did you mean "timeout"?
f:1:1: a step needs "id"
f:2:7: wait must be a duration with a unit, such as 500ms, 30s, 1h30m or 7d, not 30
f:3:4: n must be at least 1, not 0
f:4:7: unknown mode "al"; did you mean "all"?`
	if got := p.Err().Error(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a: &x [1, {b: f(c, d)}]\ne: {<<: *x}", `{"a": [1.0, null, "\u00e9"]}`, "\xff\xfea\x00", "- ! a\n- |\n  b"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var problems Problems
		n := Parse("f", data, &problems)
		if problems.Err() != nil {
			return
		}
		text := n.AppendJSON(nil)
		again, err := FromJSON(text)
		if n == nil || !json.Valid(text) || err != nil || string(again.AppendJSON(nil)) != string(text) {
			t.Fatalf("%q became %s, which reads back with %v", data, text, err)
		}
	})
}
