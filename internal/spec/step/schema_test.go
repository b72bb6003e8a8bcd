package step_test

import (
	"bytes"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/parse"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var streamSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	text, err := parse.Schema([]*action.Action{{Name: "noop"}}, connectors)
	if err != nil {
		return nil, err
	}
	whole, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("workflow.json", whole); err != nil {
		return nil, err
	}
	return compiler.Compile("workflow.json#/definitions/stream")
})

func validate(t testing.TB, config *yamlnode.Node) error {
	schema, err := streamSchema()
	if err != nil {
		t.Fatal(err)
	}
	return schema.Validate(config.Value())
}

// wantSchemaToAdmit is called for every config that a test has run with success.
func wantSchemaToAdmit(t testing.TB, config *yamlnode.Node) {
	t.Helper()
	if err := validate(t, config); err != nil {
		t.Errorf("the JSON Schema refuses a config that works: %v", err)
	}
}

func TestSchemaKnowsTheKeysOfConnectorsAndStages(t *testing.T) {
	for text, want := range map[string]string{
		`from: {csv: {path: a, delimeter: ";"}}, to: {csv: b}`:                  "delimeter",
		`from: {csv: a}, to: [{sql: {database: d, table: t, mode: merge}}]`:     "upsert",
		`from: {csv: a}, to: {csv: b, stages: [{lookup: {from: {kafka: {}}}}]}`: "brokers",
	} {
		if err := validate(t, config(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want a word on %s", text, err, want)
		}
	}
}
