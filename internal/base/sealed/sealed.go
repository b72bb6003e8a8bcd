// Package sealed is the stored form of a JSON value that holds a secret:
//
//	{"\u0073ealed":"BOX","shown":VALUE}
//
// VALUE is the value with its secrets masked, so showing it takes no key. BOX is
// what package vault needs to put them back. Such an envelope may stand wherever
// a value may, since the outputs of loops and branches are made of other outputs.
//
// The first key spells "sealed" with a needless escape. Compacting JSON keeps
// that, and [Disarm] removes it without changing the value, so no data is ever
// taken for an envelope.
package sealed

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
)

const (
	opening      = `{"\u0073ealed":`
	plainOpening = `{"sealed":`
)

// Wrap returns the envelope of a masked value.
func Wrap(box, shown []byte) []byte {
	encoded := base64.StdEncoding.AppendEncode(nil, box)
	return slices.Concat([]byte(opening+`"`), encoded, []byte(`","shown":`), shown, []byte("}"))
}

// In reports whether there is an envelope anywhere in a JSON text.
func In(data []byte) bool { return bytes.Contains(data, []byte(opening)) }

// Disarm returns the same JSON value, spelt so that no part of it is an envelope.
func Disarm(data []byte) []byte {
	if !In(data) {
		return data
	}
	return bytes.ReplaceAll(data, []byte(opening), []byte(plainOpening))
}

// Replace puts what open returns in the place of each envelope. It returns data
// itself if there is none.
func Replace(data []byte, open func(box, shown []byte) ([]byte, error)) ([]byte, error) {
	var out []byte
	for {
		start := bytes.Index(data, []byte(opening))
		if start < 0 && out == nil {
			return data, nil
		}
		if start < 0 {
			return append(out, data...), nil
		}
		var envelope struct {
			Box   []byte          `json:"sealed"`
			Shown json.RawMessage `json:"shown"`
		}
		decoder := json.NewDecoder(bytes.NewReader(data[start:]))
		if err := decoder.Decode(&envelope); err != nil {
			return nil, err
		}
		value, err := open(envelope.Box, envelope.Shown)
		if err != nil {
			return nil, err
		}
		out = append(append(out, data[:start]...), value...)
		data = data[start+int(decoder.InputOffset()):]
	}
}

// Shown returns a JSON text with its secrets masked. It returns data itself if it has none.
func Shown(data []byte) []byte {
	shown, err := Replace(data, func(_, shown []byte) ([]byte, error) { return shown, nil })
	if err != nil {
		return data // what is no envelope after all holds no secret in clear either
	}
	return shown
}

// IsName reports whether a name, such as a key of a run's context, is the
// envelope of a JSON string, which is how one that holds a secret is stored.
func IsName(name string) bool { return strings.HasPrefix(name, opening) }

// ShownName is [Shown] for a name.
func ShownName(name string) string {
	if !IsName(name) {
		return name
	}
	var shown string
	if err := json.Unmarshal(Shown([]byte(name)), &shown); err != nil {
		return name
	}
	return shown
}
