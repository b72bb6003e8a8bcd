package codec

import (
	"fmt"
	"math/big"
	"reflect"
)

// Uint128 is Rust's u128.
type Uint128 struct{ Lo, Hi uint64 }

// Int128 is Rust's i128, in two's complement.
type Int128 struct {
	Lo uint64
	Hi int64
}

var uint128Type, int128Type = reflect.TypeFor[Uint128](), reflect.TypeFor[Int128]()

// Big returns v as a big.Int, for arithmetic.
func (v Uint128) Big() *big.Int { return joinHalves(new(big.Int).SetUint64(v.Hi), v.Lo) }

// Big returns v as a big.Int, for arithmetic.
func (v Int128) Big() *big.Int { return joinHalves(big.NewInt(v.Hi), v.Lo) }

// SetBig sets v to n. If n does not fit it fails, and leaves v alone.
func (v *Uint128) SetBig(n *big.Int) error {
	hi, lo := splitHalves(n)
	if !hi.IsUint64() {
		return fmt.Errorf("codec: %v does not fit in a Uint128", n)
	}
	*v = Uint128{lo, hi.Uint64()}
	return nil
}

// SetBig sets v to n. If n does not fit it fails, and leaves v alone.
func (v *Int128) SetBig(n *big.Int) error {
	hi, lo := splitHalves(n)
	if !hi.IsInt64() {
		return fmt.Errorf("codec: %v does not fit in an Int128", n)
	}
	*v = Int128{lo, hi.Int64()}
	return nil
}

// String returns v in decimal.
func (v Uint128) String() string { return v.Big().String() }

// String returns v in decimal.
func (v Int128) String() string { return v.Big().String() }

// MarshalText returns v in decimal, so that JSON holds it as a string.
func (v Uint128) MarshalText() ([]byte, error) { return v.Big().MarshalText() }

// MarshalText returns v in decimal, so that JSON holds it as a string.
func (v Int128) MarshalText() ([]byte, error) { return v.Big().MarshalText() }

// UnmarshalText reads a decimal number.
func (v *Uint128) UnmarshalText(text []byte) error { return parseDecimal(text, v.SetBig) }

// UnmarshalText reads a decimal number.
func (v *Int128) UnmarshalText(text []byte) error { return parseDecimal(text, v.SetBig) }

func parseDecimal(text []byte, set func(*big.Int) error) error {
	const longest = 64 // parsing takes quadratic time
	if len(text) <= longest {
		if n, ok := new(big.Int).SetString(string(text), 10); ok {
			return set(n)
		}
	}
	return fmt.Errorf("codec: %.64q is not a decimal number of 128 bits", text)
}

func joinHalves(hi *big.Int, lo uint64) *big.Int {
	return hi.Add(hi.Lsh(hi, 64), new(big.Int).SetUint64(lo))
}

func splitHalves(n *big.Int) (hi *big.Int, lo uint64) {
	return new(big.Int).Rsh(n, 64), new(big.Int).And(n, new(big.Int).SetUint64(1<<64-1)).Uint64()
}

// ShortU16 is a number that is a compact-u16 in every format, like Solana's type
// of that name.
type ShortU16 uint16

// MarshalCodec writes one to three bytes.
func (v ShortU16) MarshalCodec(e *Encoder) error {
	e.WriteCompactU16(uint16(v))
	return nil
}

// UnmarshalCodec reads one to three bytes.
func (v *ShortU16) UnmarshalCodec(d *Decoder) error {
	*v = ShortU16(d.ReadCompactU16())
	return nil
}
