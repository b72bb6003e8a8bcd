package inputs

import (
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

func declare(text string) (*Schema, error) {
	var problems yamlnode.Problems
	s := Declare(yamlnode.Parse("f", []byte(text), &problems), &problems)
	return s, problems.Err()
}

func TestConvertAndResolve(t *testing.T) {
	s, err := declare(`
zip: { type: string, description: postal code }
id: { type: integer, default: 1, minimum: 1 }
year: { type: string, default: 2026 }
on: { type: boolean, default: null }
tags: { type: array, items: { type: string }, default: [] }
mode: { enum: [fast, safe], default: safe }
opts: { type: object, default: {}, properties: { depth: { default: 2 } } }`)
	if err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{
		"zip=00501": `{"id":1,"mode":"safe","on":null,"opts":{"depth":2},"tags":[],"year":"2026","zip":"00501"}`,
		"zip=20200219 id=9007199254740993 on=True":       `{"id":9007199254740993,"mode":"safe","on":true,"opts":{"depth":2},"tags":[],"year":"2026","zip":"20200219"}`,
		`zip=[1] tags=[a,no] opts={"depth":5} mode=fast`: `{"id":1,"mode":"fast","on":null,"opts":{"depth":5},"tags":["a","no"],"year":"2026","zip":"[1]"}`,
		"zpi=1":           "unknown input \"zpi\"; did you mean \"zip\"?\nthe input \"zip\" is required (postal code)",
		"zip=1 id=x":      `input "id" must be a whole number such as 42, not "x"`,
		"zip=1 id=0":      `input "id": must be at least 1, not 0`,
		"zip=1 mode=fsat": `input "mode": "fsat" is not allowed; did you mean "fast"?`,
		"zip=1 tags=[1]":  `input "tags.0": must be text, not a number`,
	} {
		got := func() string {
			given := map[string]any{}
			for arg := range strings.FieldsSeq(args) {
				name, text, _ := strings.Cut(arg, "=")
				if given[name], err = s.Convert(name, text); err != nil {
					return err.Error()
				}
			}
			values, err := s.Resolve(given)
			if err != nil {
				return err.Error()
			}
			return string(yamlnode.FromValue(values, yamlnode.Pos{}).AppendJSON(nil))
		}()
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", args, got, want)
		}
	}
}

func TestMistakesInDeclarations(t *testing.T) {
	for text, want := range map[string]string{
		"a: { type: int }":                    `f:1:12: unknown type "int"; did you mean "integer"?`,
		"a: { defualt: 1 }":                   `f:1:6: unknown key "defualt" in the input "a"; did you mean "default"?`,
		"a: string":                           "f:1:4: the input \"a\" must be a JSON Schema",
		"a: { required: true }":               "f:1:16: an input is required unless",
		"a: { type: integer, default: x }":    `f:1:30: the default of "a" does not fit`,
		"a: { minimum: x }":                   "f:1:15: not a valid JSON Schema: must be a number, not text",
		"a: { minLength: 3, default: x }":     "must have at least 3 characters, not 1",
		"a: { maxItems: 1, default: [1, 2] }": "must have at most 1 item, not 2",
		"a: { pattern: ^b, default: x }":      "must match the pattern ^b",
		"a: { format: date, default: x }":     "must be a date, such as",
		"a: { multipleOf: 5, default: 7 }":    "must be a multiple of 5",
		"a: { $ref: 'file:///other.json' }":   "only within the file",
	} {
		if _, err := declare(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", text, err, want)
		}
	}
}
