package json

import (
	"errors"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

// A MessageDecoder makes rows of JSON objects that come one by one rather than
// in a file. It is for one goroutine.
type MessageDecoder struct {
	json objectReader
	row  batch.Row
}

// NewMessageDecoder returns a decoder whose rows say that they are from origin.
func NewMessageDecoder(origin string) *MessageDecoder {
	d := &MessageDecoder{}
	d.json.origin = origin
	d.json.forgetKeys()
	return d
}

// Decode reads text, which must be valid UTF-8. The row is valid until the next call.
func (d *MessageDecoder) Decode(text string) (*batch.Row, error) {
	text = strings.Trim(text, " \t\r\n")
	if !strings.HasPrefix(text, "{") {
		return nil, fmt.Errorf("a row must be a JSON object, not %s", batch.Quote(text))
	}
	d.json.Reset()
	path, end := d.json.read(text, 0)
	switch {
	case end == ^len(text):
		return nil, errors.New("the JSON object does not end")
	case end != len(text):
		at := min(max(end, ^end), len(text))
		return nil, fmt.Errorf("invalid JSON before %s", batch.Quote(text[at:]))
	case path.repeated != nil:
		return nil, fmt.Errorf("the object has the key %q twice", *path.repeated)
	}
	d.row.Shape, d.row.Values = path.shape, d.row.Values[:0]
	for _, c := range d.json.cells {
		d.row.Values = append(d.row.Values, batch.Spelt(c.kind, c.text))
	}
	return &d.row, nil
}
