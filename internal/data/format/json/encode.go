package json

import (
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

type encoder struct {
	opts    format.WriteOptions
	oneLine bool
	// closer ends an object.
	closer   string
	keys     batch.Cache[[]jsonKey]
	failures []batch.Failure
}

func newEncoder(opts format.WriteOptions, oneLine bool) *encoder {
	opener, closer := ",\n{", "}"
	if oneLine {
		opener, closer = "{", "}\n"
	}
	e := &encoder{opts: opts, oneLine: oneLine, closer: closer}
	e.keys.Make = func(shape *batch.Shape) ([]jsonKey, error) { return jsonKeys(opener, shape), nil }
	return e
}

func (e *encoder) Header() []byte {
	if e.oneLine {
		return e.opts.Start()
	}
	return append(e.opts.Start(), '[')
}

func (e *encoder) Append(dst []byte, t *batch.Table) ([]byte, []batch.Failure) {
	e.failures = e.failures[:0]
	for run := range t.Spelt {
		keys, _ := e.keys.Get(run.Shape) // making them cannot fail
		for _, i := range run.Rows {
			longer, err := appendMembers(dst, keys, run.Columns, i)
			if err != nil {
				e.failures = append(e.failures, batch.Failure{Row: i, Err: err})
				continue
			}
			dst = append(longer, e.closer...)
		}
	}
	return dst, e.failures
}

// A jsonKey is what goes before a value.
type jsonKey struct {
	text   string
	padded [keyRoom]byte // its start
}

const keyRoom = 16

// jsonKeys gives a shape with no column one key, which only opens the object.
func jsonKeys(opener string, shape *batch.Shape) []jsonKey {
	if len(shape.Names) == 0 {
		return []jsonKey{{text: opener}}
	}
	keys, lead := make([]jsonKey, len(shape.Names)), opener
	for i, name := range shape.Names {
		keys[i].text, lead = string(batch.AppendJSONString([]byte(lead), name))+":", ","
		copy(keys[i].padded[:], keys[i].text)
	}
	return keys
}

// appendMembers appends an object but for its end.
func appendMembers(dst []byte, keys []jsonKey, columns []*batch.Cells, row int32) ([]byte, error) {
	if len(columns) == 0 {
		return append(dst, keys[0].text...), nil
	}
	keys = keys[:len(columns)]
	buf, n := dst[:cap(dst)], len(dst)
	for place, column := range columns {
		key, text, kind := &keys[place], column.Texts[row], column.Kinds[row]
		if len(key.text) <= keyRoom && len(buf)-n >= keyRoom+len(text)+len(`""`) {
			*(*[keyRoom]byte)(buf[n : n+keyRoom]) = key.padded // one move, where copy is a call
			size := batch.CopyJSON(buf[n+len(key.text):], kind, text)
			if size > 0 {
				n += len(key.text) + size
				continue
			}
		}
		longer, err := batch.AppendJSON(append(buf[:n], key.text...), kind, text)
		if err != nil {
			return nil, err
		}
		buf, n = longer[:cap(longer)], len(longer)
	}
	return buf[:n], nil
}
