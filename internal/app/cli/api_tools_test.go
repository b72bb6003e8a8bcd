package cli

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	mcpserver "github.com/millrace/millrace/internal/app/mcp"
	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/testutil/check"
)

func (s surface) addCommand(cmd *cobra.Command) {
	if !cmd.HasParent() {
		cmd.InitDefaultCompletionCmd()
		cmd.InitDefaultVersionFlag()
	}
	s.add("cli %s", strings.TrimSuffix(cmd.UseLine(), " [flags]"))
	for _, alias := range cmd.Aliases {
		s.add("cli %s, also called %s", cmd.CommandPath(), alias)
	}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		s.add("cli %s --%s %s, default %q", cmd.CommandPath(), f.Name, f.Value.Type(), f.DefValue)
		if f.Shorthand != "" {
			s.add("cli %s -%s is --%s", cmd.CommandPath(), f.Shorthand, f.Name)
		}
	})
	for _, sub := range cmd.Commands() {
		s.addCommand(sub)
	}
}

type object = map[string]any

func fields(value any) object {
	o, _ := value.(object)
	return o
}

func items(value any) []any {
	list, _ := value.([]any)
	return list
}

// addSchema records the keys, types and choices of a JSON Schema.
func (s surface) addSchema(at string, value any) {
	schema := fields(value)
	if ref, ok := schema["$ref"].(string); ok {
		s.add("%s may be a %s", at, path.Base(ref))
	}
	for _, kind := range append(items(schema["type"]), schema["type"]) {
		if kind, ok := kind.(string); ok {
			s.add("%s takes %s", at, kind)
		}
	}
	for _, choice := range append(items(schema["enum"]), schema["const"]) {
		if choice != nil {
			s.add("%s = %v", at, choice)
		}
	}
	for key, inner := range fields(schema["properties"]) {
		s.add("%s.%s%s", at, key, required(slices.Contains(items(schema["required"]), any(key))))
		s.addSchema(at+"."+key, inner)
	}
	for key, suffix := range map[string]string{"items": "[]", "additionalProperties": ".*", "schema": ""} {
		if schema[key] != nil {
			s.addSchema(at+suffix, schema[key])
		}
	}
	for _, media := range fields(schema["content"]) { // of OpenAPI, as is "schema"
		s.addSchema(at, media)
	}
	for _, inner := range slices.Concat(items(schema["allOf"]), items(schema["anyOf"]), items(schema["oneOf"])) {
		s.addSchema(at, inner)
	}
	for key, test := range fields(fields(schema["if"])["properties"]) {
		s.addSchema(fmt.Sprintf("%s(%s: %v)", at, key, fields(test)["const"]), schema["then"])
	}
}

func required(is bool) string {
	if is {
		return " (required)"
	}
	return ""
}

// addRoutes reads the OpenAPI document, which the server's tests hold to its routes.
func (s surface) addRoutes() {
	var document object
	check.MustOK(yaml.Unmarshal(check.Must(os.ReadFile(repoRoot+"server/openapi.yaml")), &document))
	components := fields(document["components"])
	for _, kind := range []string{"schemas", "requestBodies", "responses"} {
		for name, schema := range fields(components[kind]) {
			s.addSchema("http "+kind+"/"+name, schema)
		}
	}
	for route, operations := range fields(document["paths"]) {
		for method, value := range fields(operations) {
			operation, at := fields(value), "http "+route+" "+strings.ToUpper(method)
			if operation == nil {
				continue
			}
			s.add("%s", at)
			for _, value := range slices.Concat(items(fields(operations)["parameters"]), items(operation["parameters"])) {
				param := fields(value)
				if ref, ok := param["$ref"].(string); ok {
					param = fields(fields(components["parameters"])[path.Base(ref)])
				}
				name := fmt.Sprint(at, " ", param["in"], ".", param["name"])
				s.add("%s%s", name, required(param["required"] == true))
				s.addSchema(name, param)
			}
			s.addSchema(at+" body", operation["requestBody"])
			for status, response := range fields(operation["responses"]) {
				s.addSchema(at+" "+status, response)
			}
		}
	}
	// The document leaves out what is not the JSON API.
	for _, match := range regexp.MustCompile(`mux\.Handle\("([^"]+)"`).FindAllSubmatch(check.Must(os.ReadFile(repoRoot+"server/routes.go")), -1) {
		s.add("http %s", match[1])
	}
}

func (s surface) addTools(t *testing.T, service *service.Service) {
	server := check.Must(mcpserver.New(service, ""))
	defer server.Close()
	near, far := net.Pipe()
	go func() { _ = server.Serve(t.Context(), far, far) }() // the client hears of a failure
	session := check.Must(mcp.NewClient(&mcp.Implementation{Name: "record"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: near, Writer: near}, nil))
	defer session.Close()
	for tool, err := range session.Tools(t.Context(), nil) {
		s.add("mcp %s", check.Must(tool, err).Name)
		s.addSchema("mcp "+tool.Name, tool.InputSchema)
	}
	for resource, err := range session.Resources(t.Context(), nil) {
		s.add("mcp resource %s", check.Must(resource, err).URI)
	}
}

func (s surface) addFileFormat(t *testing.T, loader *compile.Loader) {
	var schema object
	check.MustOK(json.Unmarshal(check.Must(loader.Schema()), &schema))
	s.addSchema("file workflow", schema)
	definitions := fields(schema["definitions"])
	// Of stages and connectors the schema gives the names, and addStreamKeys what is within them.
	for at, definition := range map[string]any{"stages[]": fields(definitions["stages"])["items"], "to[]": definitions["sink"]} {
		for name := range fields(fields(definition)["properties"]) {
			s.add("file stream.%s.%s", at, name)
		}
	}
	for name, definition := range definitions {
		if name == "stages" || name == "source" || name == "sink" {
			continue
		}
		s.addSchema("file "+name, definition)
	}
	s.addStreamKeys(t, loader)
}

const strangeKey = "zzzzzzzzzzzz"

var keysOffered = regexp.MustCompile(`unknown [\w ]+ "` + strangeKey + `"[^;\n]*; choose from (.*)`)

// addStreamKeys finds the options of connectors and stages that the parser
// takes: it puts a strange key in each place, and notes those that the error offers.
func (s surface) addStreamKeys(t *testing.T, loader *compile.Loader) {
	type place struct{ name, around string }
	places, described := []place{{"stream", "%s"}}, map[string]string{}
	for i := 0; i < len(places); i++ {
		at := places[i]
		for _, shape := range []string{"%s", "[%s]"} {
			around := fmt.Sprintf(at.around, shape)
			_, err := loader.Parse("probe.yaml", fmt.Appendf(nil, "steps: [{id: a, type: stream, config: "+around+"}]", "{"+strangeKey+": 1}"))
			offer := keysOffered.FindStringSubmatch(fmt.Sprint(err))
			if offer == nil {
				continue
			}
			if strings.Contains(offer[1], "…") {
				t.Fatalf("the keys of %s are cut short: %s", at.name, offer[1])
			}
			// A connector's options depend on its direction, and places nest without end.
			identity := at.name[strings.LastIndex(at.name, ".")+1:] + offer[0]
			if first, ok := described[identity]; ok && strings.Count(at.name, ".") > strings.Count(first, ".") {
				s.add("file %s is like %s", at.name, first)
				break
			}
			described[identity] = at.name
			for key := range strings.SplitSeq(offer[1], ", ") {
				s.add("file %s.%s", at.name, key)
				places = append(places, place{at.name + "." + key, fmt.Sprintf(around, "{"+key+": %s}")})
			}
			break
		}
	}
	if !s["file stream.from.csv.delimiter"] {
		t.Fatal("the options of connectors were not found; has the wording of the error for an unknown key changed?")
	}
}
