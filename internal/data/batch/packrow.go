package batch

import (
	"encoding/binary"
)

// PackRow appends a row, whose shape its reader knows by a number.
func PackRow(dst []byte, shape int, r *Row) []byte {
	dst = binary.AppendUvarint(dst, uint64(shape))
	return PackAll(binary.AppendUvarint(dst, uint64(r.Line)), r.Values)
}

// UnpackRow reads the first row of data into r.
func UnpackRow(data []byte, shapes []*Shape, r *Row) (rest []byte) {
	shape, n := binary.Uvarint(data)
	line, m := binary.Uvarint(data[n:])
	r.Shape, r.Line, r.Values = shapes[shape], int64(line), r.Values[:0]
	packed := View(data[n+m:])
	for range r.Shape.Names {
		var v Value
		v, packed = Unpack(packed)
		r.Values = append(r.Values, v)
	}
	return data[len(data)-len(packed):]
}
