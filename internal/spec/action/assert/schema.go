package assert

import (
	"context"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

func compileSchema(n *yamlnode.Node) (*jsonschema.Schema, error) {
	const name = "millrace:///schema"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // $ref reads no file and no URL
	compiler.AssertFormat()
	if err := compiler.AddResource(name, n.Value()); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(name)
	if err != nil {
		return nil, fmt.Errorf("not a valid, self-contained JSON Schema: %s", causes(err))
	}
	return schema, nil
}

func fits(schema *jsonschema.Schema) action.Func {
	return func(_ context.Context, call *action.Call) (any, error) {
		if err := schema.Validate(call.Params.Get("data").Value()); err != nil {
			return failed(call, "the data does not fit the schema: %s", causes(err))
		}
		return passed()
	}
}

// causes puts the library's tree of faults on one line, without its heading.
func causes(err error) string {
	lines := strings.Split(err.Error(), "\n")
	if len(lines) > 1 {
		lines = lines[1:]
	}
	for i, line := range lines {
		lines[i] = strings.TrimPrefix(strings.TrimLeft(line, " -"), "at '': ")
	}
	return suggest.FirstOf([]byte(strings.Join(lines, "; ")))
}
