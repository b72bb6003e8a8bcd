// Package codec reads and writes the binary formats Borsh, bincode, Bin and
// compact-u16.
//
// All four write numbers little-endian at their full width, and describe
// nothing: the reader must know what comes next. They differ in their lengths:
//
//	            Borsh  Bincode  Bin      CompactU16
//	sequence    u32    u64      uvarint  compact-u16
//	string      u32    u64      u64      compact-u16
//
// An [Encoder] appends values to a buffer and a [Decoder] reads them back. Each
// keeps its first error, so a run of calls needs one check, at the end. A
// Decoder is safe on hostile input: it never panics, and checks every length
// against the bytes left before anything is allocated.
//
// Both carry a string's bytes and a float's bits as they are, so any Go value
// survives the round trip. Rust programs refuse a string that is not UTF-8, and
// in Borsh a NaN.
package codec

import (
	"errors"
	"strconv"
)

// Format names a wire format. The zero value is not one.
type Format uint8

// The formats.
const (
	Borsh      Format = iota + 1 // borsh.io
	Bincode                      // Rust's bincode 1.3, with fixed-width integers
	Bin                          // the Bin encoding of github.com/gagliardetto/binary
	CompactU16                   // Solana's, with lengths up to 65,535 in one to three bytes
)

// String returns the format's name.
func (f Format) String() string {
	switch f {
	case Borsh:
		return "borsh"
	case Bincode:
		return "bincode"
	case Bin:
		return "bin"
	case CompactU16:
		return "compact-u16"
	}
	return "Format(" + strconv.Itoa(int(f)) + ")"
}

// The kinds of failure, for errors.Is. Input that ends too soon, or holds a
// length that the rest cannot fill, gives io.ErrUnexpectedEOF.
var (
	// ErrInvalid means bytes that no encoder of the format writes.
	ErrInvalid = errors.New("invalid encoding")
	// ErrRange means a length that is negative or too large for the format.
	ErrRange = errors.New("length out of range")

	errFormat = errors.New("unknown format: use Borsh, Bincode, Bin or CompactU16")
)

// Error is a failure to encode or decode, with its place.
type Error struct {
	Format Format
	Offset int   // where in the bytes the faulty value starts
	Err    error // the cause
}

// Error returns the format, the offset and the cause.
func (e *Error) Error() string {
	return "codec: " + e.Format.String() + " at byte " + strconv.Itoa(e.Offset) + ": " + e.Err.Error()
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }
