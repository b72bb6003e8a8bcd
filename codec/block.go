package codec

import (
	"encoding/binary"
	"io"
	"math"
	"slices"
)

// checkBlock returns the position and the fault of the first value in wire that
// its kind forbids.
func checkBlock(kind opKind, wire []byte) (int, error) {
	switch kind {
	case opBools:
		for i, b := range wire {
			if b > 1 {
				return i, badBool(b)
			}
		}
	case opFloat32s:
		for i := 0; i < len(wire); i += 4 {
			if math.IsNaN(float64(math.Float32frombits(binary.LittleEndian.Uint32(wire[i:])))) {
				return i, errNaN
			}
		}
	case opFloat64s:
		for i := 0; i < len(wire); i += 8 {
			if math.IsNaN(math.Float64frombits(binary.LittleEndian.Uint64(wire[i:]))) {
				return i, errNaN
			}
		}
	}
	return 0, nil
}

// A site says which values a block belongs to, for the path of an error.
type site struct {
	plan   *plan
	offset int // of the block within one value, or -1 if it is a run of values
}

// fault returns the path of the value at byte i of the block, and where it starts.
func (s site) fault(i int) (path string, valueStart int) {
	inValue := s.offset + i
	if s.offset < 0 {
		path, inValue = index(i/s.plan.size), i%s.plan.size
	}
	field, inside := locate(s.plan.typ, inValue)
	return path + field, i - inside
}

// block writes memory that may need reversing or checking.
func (e *Encoder) block(o *op, memory []byte, s site) {
	start := len(e.buf)
	if e.buf = append(e.buf, memory...); o.reversed {
		slices.Reverse(e.buf[start:])
	}
	if o.kind == opBools { // Go's are sound
		return
	}
	if i, err := checkBlock(o.kind, e.buf[start:]); err != nil {
		path, at := s.fault(i)
		e.failAt(start+at, err)
		under(e.err, path)
	}
}

// block returns the next size bytes once they are checked, or fails.
func (d *Decoder) block(kind opKind, size int, s site) []byte {
	wire := d.data[d.offset:]
	i, err := len(wire), io.ErrUnexpectedEOF
	if size <= len(wire) {
		if i, err = checkBlock(kind, wire[:size]); err == nil {
			d.offset += size
			return wire[:size]
		}
	}
	path, at := s.fault(i)
	d.failAt(d.offset+at, err)
	under(d.err, path)
	return nil
}
