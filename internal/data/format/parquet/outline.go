package parquet

import (
	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
)

// An outline is a column that is being written.
type outline struct {
	name string
	// declared is nil if the values give the type. With no value, it is of the class otherwise.
	declared  *column
	otherwise batch.Class

	inferred map[batch.Type]*column
}

func newOutline(name string, t *batch.Type) *outline {
	o := &outline{name: name}
	if elements := elementsFor(name, t); elements != nil {
		o.declared = columnOf(elements)
	} else if t != nil {
		o.otherwise = t.Class
	}
	return o
}

// columnFor returns the same pointer for the same type. It is for one goroutine.
func (o *outline) columnFor(seen traits) *column {
	if o.declared != nil {
		return o.declared
	}
	best := seen.best(o.otherwise)
	if o.inferred[best] == nil {
		if o.inferred == nil {
			o.inferred = map[batch.Type]*column{}
		}
		o.inferred[best] = columnOf(elementsFor(o.name, &best))
		o.inferred[best].leaves[0].Loose = true
	}
	return o.inferred[best]
}

func (o *outline) encode(e *codec.Encoder) {
	e.WriteString(o.name)
	e.WriteUint8(uint8(o.otherwise))
	var elements []byte
	if o.declared != nil {
		elements = appendElements(nil, o.declared.elements)
	}
	e.WriteBytes(elements)
}

func decodeOutline(d *codec.Decoder) (*outline, error) {
	o := &outline{name: d.ReadString(), otherwise: batch.Class(d.ReadUint8())}
	elements, err := parseElements(d.ReadBytes())
	if err != nil || len(elements) == 0 {
		return o, err
	}
	s, err := parseSchema(elements)
	if err == nil {
		o.declared = s.columns[0]
	}
	return o, err
}

func (t traits) encode(e *codec.Encoder) {
	e.WriteUint16(uint16(t.has))
	e.WriteUvarint(uint64(t.whole))
	e.WriteUvarint(uint64(t.scale))
}

func decodeTraits(d *codec.Decoder) traits {
	return traits{has: flags(d.ReadUint16()), whole: int(d.ReadUvarint()), scale: int(d.ReadUvarint())}
}
