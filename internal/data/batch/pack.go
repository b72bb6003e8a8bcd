package batch

import "encoding/binary"

const hasBits = 0x80

// Pack appends v in the compact form in which rows travel between goroutines
// and lie in checkpoints.
func (v Value) Pack(dst []byte) []byte {
	if v.bits == 0 {
		dst = append(dst, byte(v.Kind))
	} else {
		dst = binary.LittleEndian.AppendUint64(append(dst, byte(v.Kind)|hasBits), v.bits)
	}
	return append(binary.AppendUvarint(dst, uint64(len(v.S))), v.S...)
}

// Unpack reads the value that starts packed, without copying, and returns the rest.
func Unpack(packed string) (v Value, rest string) {
	v.Kind = Kind(packed[0] &^ hasBits)
	i := 1
	if packed[0]&hasBits != 0 {
		v.bits = load64(packed[1:9])
		i = 9
	}
	size := 0
	for shift := 0; ; shift += 7 {
		b := packed[i]
		i++
		size |= int(b&0x7F) << shift
		if b < 0x80 {
			break
		}
	}
	v.S = packed[i : i+size]
	return v, packed[i+size:]
}

// PackAll appends each value.
func PackAll(dst []byte, values []Value) []byte {
	for _, v := range values {
		dst = v.Pack(dst)
	}
	return dst
}

// UnpackAll appends all the values in packed to dst.
func UnpackAll(dst []Value, packed string) []Value {
	for packed != "" {
		var v Value
		v, packed = Unpack(packed)
		dst = append(dst, v)
	}
	return dst
}
