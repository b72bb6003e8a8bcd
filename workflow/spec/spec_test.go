package spec_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/encoding/unicode"

	"github.com/millrace/millrace/internal/spec/secret"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/spec"
)

type common struct {
	Wait time.Duration `json:"wait,omitzero"`
}

type shipment struct {
	common
	Zip   string   `json:"zip"`
	Count int64    `json:"count"`
	Rush  *bool    `json:"rush"`
	Tags  []string `json:"tags,omitempty"`
}

type receipt struct {
	Text string `json:"text"`
}

func ship(ctx context.Context, s shipment) (receipt, error) {
	call := spec.CallOf(ctx)
	return receipt{fmt.Sprint(s.Zip, " ", s.Count, *s.Rush, s.Wait, s.Tags, len(call.IdempotencyKey), filepath.IsAbs(call.Dir))}, nil
}

func TestTypedAction(t *testing.T) {
	w := newWorld(t, spec.Action("shop.ship", ship))
	w.wantOutputs(w.run(`
steps: [{ id: a, action: shop.ship, params: { zip: 10115, count: "9007199254740993", rush: "true", wait: 1d, tags: [x] } }]
outputs: { text: "${{ steps.a.text }}" }`, nil), `{"text":"10115 9007199254740993 true 24h0m0s [x] 32 true"}`)

	_, err := w.loader.Parse("f.yaml", []byte(`{steps: [{id: a, action: shop.ship, params: {zpi: 1, count: x}}], outputs: {t: "${{ steps.a.txt }}"}}`))
	problems, _ := errors.AsType[spec.Problems](err)
	want := `f.yaml:1:45: shop.ship needs the parameter "zip"
f.yaml:1:46: shop.ship has no parameter "zpi"; did you mean "zip"?
f.yaml:1:61: count must be a whole number, not "x"
f.yaml:1:80: the output of step "a" has no key "txt"; did you mean "text"?`
	if problems.Error() != want {
		t.Errorf("got:\n%v\nwant:\n%s", err, want)
	}
}

func TestActionsThatCannotWork(t *testing.T) {
	for want, option := range map[string]spec.Option{
		"already is an action": spec.Action("fs.read", ship),
		"a name is made of":    spec.Action("a b", ship),
		"is nil":               spec.Action[shipment, receipt]("a", nil),
		"a struct or a map":    spec.Action("a", func(context.Context, int) (int, error) { return 0, nil }),
		"chan":                 spec.Action("a", func(context.Context, shipment) (chan int, error) { return nil, nil }),
	} {
		if _, err := spec.NewLoader(option); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestACallStageReadsSecretsAndKeysEachRow(t *testing.T) {
	path := filepath.Join(t.TempDir(), "vault.json")
	if err := secret.New(path, func() (string, error) { return "phrase", nil }).Set(t.Context(), "KEY", "hunter22"); err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	w := newWorld(t, spec.Vault(path, "phrase"), spec.Stdio(strings.NewReader("n\n1\n2\n"), &out))
	status := w.run(`
steps:
  - id: rows
    type: stream
    config:
      from: { csv: "-" }
      stages:
        - call: { action: echo, params: { value: "${{ row.n * 2 }} ${{ secrets.KEY }} ${{ size(secrets.KEY) }}" }, into: echoed }
        - call: { action: echo, params: { value: "${{ step.idempotency_key }}" }, into: key }
        - dedupe: [key]
        - select: [echoed]
      to: { csv: "-" }`, nil)
	if want := "echoed\n2 hunter22 8\n4 hunter22 8\n"; out.String() != want {
		t.Errorf("got %q (%v), want %q", out.String(), status.Error, want)
	}
}

func TestStartChecksInputsAndSetsTheTime(t *testing.T) {
	w := newWorld(t)
	file := w.parse(`{description: d, inputs: {n: {type: integer}}, steps: [{id: a, action: crypto.uuid}], outputs: {at: "${{ workflow.date }} ${{ workflow.scheduled_at }}"}}`)
	if _, err := file.Start(t.Context(), w.engine, map[string]any{"n": "x"}); err == nil || !strings.Contains(err.Error(), `input "n"`) {
		t.Errorf("a wrong input gave %v", err)
	}
	run, err := file.Start(t.Context(), w.engine, map[string]any{"n": 1}, spec.At(time.Date(2026, 3, 1, 0, 30, 0, 0, time.FixedZone("", 3600))))
	w.must(err)
	w.wantOutputs(w.rest(run), `{"at":"2026-03-01 2026-03-01T00:30:00+01:00"}`)
	if file.Name() != "flow" || file.Description() != "d" || len(file.Warnings()) != 0 {
		t.Errorf("the file is %q, %q, %v", file.Name(), file.Description(), file.Warnings())
	}
}

func TestEveryEncodingReadsTheSame(t *testing.T) {
	const text = "steps:\n  - { id: a, action: crypto.uuid }\noutputs:\n  text: |\n    größe\n    2\n"
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	w := newWorld(t)
	for _, variant := range []string{text, crlf, "\ufeff" + text, utf16} {
		w.wantOutputs(w.run(variant, nil), `{"text":"größe\n2\n"}`)
	}
	if _, err := w.loader.Parse("latin.yaml", []byte("name: gr\xf6\xdfe")); err == nil || !strings.Contains(err.Error(), "latin.yaml:1:9: this is not UTF-8") {
		t.Errorf("Latin-1 gave %v", err)
	}
}

func TestSchemaAdmitsTheExamplesAndRefusesSlips(t *testing.T) {
	w := newWorld(t)
	text, err := w.loader.Schema()
	w.must(err)
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	w.must(err)
	compiler := jsonschema.NewCompiler()
	w.must(compiler.AddResource("schema.json", value))
	schema, err := compiler.Compile("schema.json")
	w.must(err)
	check := func(data []byte) error {
		return schema.Validate(yamlnode.Parse("", data, new(yamlnode.Problems)).Value())
	}

	examples, _ := filepath.Glob("../../examples/*/*.yaml")
	for _, path := range examples {
		data, err := os.ReadFile(path)
		if err = errors.Join(err, check(data)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	if len(examples) < 5 {
		t.Errorf("found only %v", examples)
	}
	for _, slip := range []string{
		`steps: []`, `steps: [{action: echo}]`, `steps: [{id: a, typ: wait}]`, `steps: [{id: a, type: loop, config: {mode: each}}]`,
		`steps: [{id: a, action: http.get, params: {ulr: x}}]`, `steps: [{id: a, action: flaky, params: {failures: x}}]`,
	} {
		if check([]byte(slip)) == nil {
			t.Errorf("the schema admits %s", slip)
		}
	}
}

func TestAStoredFileStartsByName(t *testing.T) {
	w := newWorld(t)
	_, err := w.engine.Define(t.Context(), w.parse(`{inputs: {n: {default: 3}}, steps: [{id: a, action: echo, params: {value: "${{ inputs.n }}"}}], outputs: {a: "${{ steps.a }}"}}`))
	w.must(err)
	run, err := w.engine.Start(t.Context(), "flow", []byte("{}"), workflow.ID("stored"))
	w.must(err)
	w.wantOutputs(w.rest(run), `{"a":3}`)
}

func TestSettingsAreChecked(t *testing.T) {
	path := filepath.Join(t.TempDir(), "settings.yaml")
	if err := os.WriteFile(path, []byte("mcp_server: {}"), 0o666); err != nil {
		t.Fatal(err)
	}
	_, err := spec.NewLoader(spec.Settings(path))
	if problems, _ := errors.AsType[spec.Problems](err); len(problems) != 1 || !strings.Contains(problems[0].Message, "mcp_servers") {
		t.Errorf("got %v, want the key's right name", err)
	}
}

func TestAGoWorkflowCannotBeRestored(t *testing.T) {
	loader, err := spec.NewLoader()
	if err == nil {
		_, err = loader.Restore(nil)
	}
	if err == nil || !strings.Contains(err.Error(), "written in Go") {
		t.Errorf("got %v", err)
	}
}
