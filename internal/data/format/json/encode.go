package json

import (
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

type encoder struct {
	opts    format.WriteOptions
	oneLine bool
	keys    batch.Cache[[]jsonKey]
}

func newEncoder(opts format.WriteOptions, oneLine bool) *encoder {
	return &encoder{opts, oneLine, batch.Cache[[]jsonKey]{Make: jsonKeys}}
}

func (e *encoder) Header() []byte {
	if e.oneLine {
		return e.opts.Start()
	}
	return append(e.opts.Start(), '[')
}

func (e *encoder) Append(dst []byte, r *batch.Row) (out []byte, err error) {
	if e.oneLine {
		out, err = e.appendObject(dst, r)
		out = append(out, '\n')
	} else {
		out, err = e.appendObject(append(dst, ",\n"...), r)
	}
	if err != nil {
		return dst, err
	}
	return out, nil
}

// A jsonKey is what goes before a value.
type jsonKey struct {
	text   string
	padded [16]byte // its start
}

func jsonKeys(shape *batch.Shape) ([]jsonKey, error) {
	keys, lead := make([]jsonKey, len(shape.Names)), "{"
	for i, name := range shape.Names {
		keys[i].text, lead = string(batch.AppendJSONString([]byte(lead), name))+":", ","
		copy(keys[i].padded[:], keys[i].text)
	}
	return keys, nil
}

func (e *encoder) appendObject(dst []byte, r *batch.Row) ([]byte, error) {
	keys, err := e.keys.Get(r.Shape)
	if len(keys) == 0 {
		dst = append(dst, '{')
	}
	for i := range keys {
		if key := &keys[i]; len(key.text) <= len(key.padded) && cap(dst)-len(dst) >= len(key.padded) {
			*(*[16]byte)(dst[len(dst):cap(dst)]) = key.padded // one move, where append is a call
			dst = dst[:len(dst)+len(key.text)]
		} else {
			dst = append(dst, key.text...)
		}
		if v := &r.Values[i]; v.Kind == batch.Text {
			dst = batch.AppendJSONString(dst, v.S)
		} else if dst, err = v.AppendJSON(dst); err != nil {
			break
		}
	}
	return append(dst, '}'), err
}
