package server

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/millrace/millrace/internal/testutil/check"
)

// TestMain fails if a whole run of the tests has left a documented answer unseen.
func TestMain(m *testing.M) {
	status := m.Run()
	for _, route := range routes {
		for code := range objectAt(operationOf(route) + "/responses") {
			_, seen := exercised.Load(operationOf(route) + code)
			if !seen && code != "default" && status == 0 && flag.Lookup("test.run").Value.String()+flag.Lookup("test.list").Value.String() == "" {
				fmt.Println("no test got the answer", code, "from", route.method, route.path)
				defer os.Exit(1)
			}
		}
	}
}

var exercised sync.Map

type object = map[string]any

// document is the OpenAPI document, changed so that a field which it does not describe is an error.
var document = sync.OnceValue(func() object {
	root := check.Must(jsonschema.UnmarshalJSON(bytes.NewReader(check.Must(openAPI())))).(object)
	var closeUp func(key string, value any)
	closeUp = func(key string, value any) {
		schema, _ := value.(object)
		for key, inner := range schema {
			closeUp(key, inner)
		}
		if key != "properties" && (schema["properties"] != nil || schema["$ref"] != nil) && !strings.ContainsAny(key[:1], "ABCDEFGHIJKLMNOPQRSTUVWXYZ") {
			if ref, _ := schema["$ref"].(string); ref == "" || strings.Contains(ref, "/schemas/") {
				schema["unevaluatedProperties"] = false // where a schema is used, so that named ones can be extended
			}
		}
	}
	closeUp("root", root)
	return root
})

var compiler = sync.OnceValue(func() *jsonschema.Compiler {
	c := jsonschema.NewCompiler()
	c.AssertFormat()
	check.MustOK(c.AddResource("mem:api", document()))
	return c
})

var compiling sync.Mutex

func operationOf(r route) string {
	return "#/paths/" + strings.ReplaceAll(r.path, "/", "~1") + "/" + strings.ToLower(r.method)
}

func objectAt(pointer string) object {
	at := document()
	for _, key := range strings.Split(pointer, "/")[1:] {
		at, _ = at[strings.ReplaceAll(key, "~1", "/")].(object)
	}
	return at
}

func resolve(pointer string) string {
	if ref, ok := objectAt(pointer)["$ref"].(string); ok {
		return ref
	}
	return pointer
}

func conforms(t *testing.T, pointer string, data []byte) {
	t.Helper()
	compiling.Lock()
	defer compiling.Unlock()
	schema, err := compiler().Compile("mem:api" + resolve(pointer) + "/content/application~1json/schema")
	if err == nil {
		err = schema.Validate(check.Must(jsonschema.UnmarshalJSON(bytes.NewReader(data))))
	}
	if err != nil {
		t.Errorf("%s does not describe %.500s: %v", pointer, data, err)
	}
}

var operations = sync.OnceValue(func() *http.ServeMux {
	mux := http.NewServeMux()
	for _, r := range routes {
		mux.Handle(r.method+" /jobs"+r.path, http.NotFoundHandler())
	}
	return mux
})

func checkContract(t *testing.T, response *http.Response, sent string, received []byte) {
	t.Helper()
	_, pattern := operations().Handler(response.Request)
	method, path, isAPI := strings.Cut(pattern, " /jobs")
	if !isAPI {
		return
	}
	operation, code := operationOf(route{method: method, path: path}), strconv.Itoa(response.StatusCode)
	exercised.Store(operation+code, true)
	if response.StatusCode >= 400 {
		code = "default"
	} else if sent != "" {
		conforms(t, operation+"/requestBody", []byte(sent))
	}
	if objectAt(operation+"/responses/"+code) == nil {
		t.Errorf("%s has no answer %s", operation, code)
	} else if response.Header.Get("Content-Type") == "application/json" {
		conforms(t, operation+"/responses/"+code, received)
	}
}

func TestTheDocumentHasEveryRouteAndNoOther(t *testing.T) {
	served := decode[struct {
		Paths map[string]map[string]struct{ Parameters []map[string]json.RawMessage }
	}](newRig(t).do(200, "GET openapi.json", ""))
	documented, real := map[string][]string{}, map[string][]string{}
	for path, methods := range served.Paths {
		for method, operation := range methods {
			var query []string
			for _, p := range operation.Parameters {
				name, in := strings.Trim(string(p["name"]), `"`), strings.Trim(string(p["in"]), `"`)
				if ref := p["$ref"]; ref != nil {
					shared := objectAt(strings.Trim(string(ref), `"`))
					name, in = shared["name"].(string), shared["in"].(string)
				}
				if in == "query" {
					query = append(query, name)
				}
			}
			documented[strings.ToUpper(method)+" "+path] = query
		}
	}
	for _, r := range routes {
		real[r.method+" "+r.path] = r.query
	}
	if !maps.EqualFunc(documented, real, slices.Equal) {
		t.Errorf("documented: %v\nreal:       %v", documented, real)
	}
}

func TestAnUndocumentedFieldWouldBeFound(t *testing.T) {
	compiling.Lock()
	defer compiling.Unlock()
	schema := check.Must(compiler().Compile("mem:api#/components/responses/Recorded/content/application~1json/schema"))
	if schema.Validate(object{"id": "a"}) != nil || schema.Validate(object{"id": "a", "extra": "b"}) == nil {
		t.Error("the schema does not tell the two apart")
	}
}
