package decl

import (
	"encoding/json"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var jsonTypes = map[Type]string{
	String: "string", URL: "string", Database: "string", Code: "string", Duration: "string", Size: "string",
	Bool: "boolean", Int: "integer", Number: "number", Names: "array", List: "array", Map: "object", Source: "object",
}

// PlainSchema describes a map with the given keys as a JSON Schema that shows one way
// to write each, for an agent. That of package parse admits every way, for an editor.
func PlainSchema(keys []Key) json.RawMessage {
	return encode(mapSchema(keys))
}

// PlainSchema is [PlainSchema] for the value of one key.
func (k *Key) PlainSchema() json.RawMessage {
	schema := map[string]any{}
	switch {
	case k.Schema != nil:
		_ = json.Unmarshal(k.Schema, &schema) // one that is no object admits anything
	case k.Keys != nil:
		schema = mapSchema(k.Keys)
	case jsonTypes[k.Type] != "":
		schema["type"] = jsonTypes[k.Type]
	}
	schema["description"] = k.Description
	if k.Choices != nil {
		schema["enum"] = k.Choices
	}
	return encode(schema)
}

func mapSchema(keys []Key) map[string]any {
	properties, required := &yamlnode.Node{Kind: yamlnode.Map}, []string{} // a node keeps the order
	for _, key := range keys {
		schema, _ := yamlnode.FromJSON(key.PlainSchema()) // it has just been encoded
		properties = properties.With(key.Name, schema)
		if key.Required {
			required = append(required, key.Name)
		}
	}
	return map[string]any{"type": "object", "properties": properties, "required": required}
}

func encode(schema map[string]any) json.RawMessage {
	data, _ := yamlnode.EncodeJSON(schema) // it holds only text, lists and maps
	return data
}
