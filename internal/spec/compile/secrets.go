package compile

import (
	"encoding/json"
	"fmt"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// metSecret reports whether what the view has computed may hold a secret. If
// not, it is made only of what the journal shows anyway.
func (v *view) metSecret() bool { return v.readSecret || v.readSealed }

// stored returns JSON that was computed from templates as the journal may hold it.
func (v *view) stored(data []byte) []byte {
	if !v.metSecret() {
		return data
	}
	return v.loader.sealer.SealJSON(data)
}

// storedItems is stored for the list of a loop, which the engine must be able to take apart.
func (v *view) storedItems(data []byte) ([]byte, error) {
	if !v.metSecret() || data[0] != '[' {
		return v.stored(data), nil
	}
	var items []json.RawMessage
	if err := json.Unmarshal(data, &items); err != nil {
		return nil, err
	}
	for i, item := range items {
		items[i] = v.stored(item)
	}
	return yamlnode.EncodeJSON(items)
}

// shown masks a text that no step reads back.
func (v *view) shown(text string) string {
	if !v.metSecret() {
		return text
	}
	return v.loader.masker.Text(text)
}

// checkPublic refuses to bring a masked value to light as a name that others must see and type.
func (v *view) checkPublic(what, name string) error {
	masked := v.loader.masker.Text(name)
	if !v.readSealed || masked == name {
		return nil
	}
	return fmt.Errorf("%s %q holds a secret or a part of one, and would be stored and shown in clear; "+
		"make it from another value, such as a hash", what, masked)
}
