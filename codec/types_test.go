package codec_test

import (
	"errors"
	"io"
	"math"
	"math/big"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/fp"
)

func TestTagsOfEachFormat(t *testing.T) {
	for f, want := range map[codec.Format]struct{ some, none, ok, err, left, right string }{
		codec.Borsh:      {"01 05", "00", "01 05", "00 01000000 78", "00 05", "01 0600"},
		codec.Bincode:    {"01 05", "00", "00000000 05", "01000000 0100000000000000 78", "00000000 05", "01000000 0600"},
		codec.Bin:        {"01000000 05", "00000000", "01 05", "00 0100000000000000 78", "00 05", "01 0600"},
		codec.CompactU16: {"01 05", "00", "01 05", "00 01 78", "00 05", "01 0600"},
	} {
		wire(t, f, fp.Some[uint8](5), want.some)
		wire(t, f, fp.None[uint8](), want.none)
		wire(t, f, fp.Ok[uint8](5), want.ok)
		wire(t, f, fp.Err[uint8](errors.New("x")), want.err)
		wire(t, f, fp.Left[uint8, uint16](5), want.left)
		wire(t, f, fp.Right[uint8, uint16](6), want.right)
	}
	wire(t, codec.Borsh, fp.Err[unit](errors.New("")), "00 00000000")
}

type list struct {
	Value uint8
	Next  *list `bin:"optional"`
}

// The two refer to each other, one by value.
type (
	forest struct{ Trees []tree }
	tree   struct {
		Value uint8
		Below [1]forest
	}
)

func TestRecursiveTypes(t *testing.T) {
	wire(t, codec.Borsh, list{1, &list{2, nil}}, "01 01 02 00")
	wire(t, codec.Bin, forest{[]tree{{1, [1]forest{{[]tree{{Value: 2}}}}}}}, "01 01 01 02 00")
	loop := list{}
	loop.Next = &loop
	wantError(t, errorOf(codec.Marshal(codec.Borsh, &loop)), codec.ErrLimit, "contain itself")
	wantError(t, errorOf(codec.Size(codec.Borsh, &loop)), codec.ErrLimit, "in ….Next.Next")
}

func TestAPointerIsItsTargetAndNotAnOption(t *testing.T) {
	wire(t, codec.Borsh, uint8(5), "05")
	wire(t, codec.Borsh, new(uint8(5)), "05")
	wire(t, codec.Borsh, []*small{{7, "a"}}, "01000000 07 01000000 61")
	if got, err := marshalEveryWay(codec.Borsh, &struct{ P *small }{}); len(got) != 5 || err != nil {
		t.Errorf("nil became %x, %v; want a zero value", got, err)
	}
}

type message struct {
	Tag   uint8 `bin:"enum"`
	Quit  unit
	Bytes []byte   `bin:"tag=5"`
	Pair  [2]int16 // 6
	Text  *string  `bin:"tag=0xff"`
	Inner *message `bin:"tag=2"`
}

func TestEnumsTakeAnyPayloadAndStatedTags(t *testing.T) {
	wire(t, codec.Borsh, message{}, "00")
	wire(t, codec.Borsh, message{Tag: 5, Bytes: []byte{1}}, "05 01000000 01")
	wire(t, codec.Bincode, message{Tag: 6, Pair: [2]int16{1, -1}}, "06000000 0100 ffff")
	wire(t, codec.CompactU16, message{Tag: 2, Inner: &message{Tag: 255, Text: new("a")}}, "02 ff 01 61")
	wantError(t, errorOf(marshalEveryWay(codec.Borsh, &message{Tag: 1})), codec.ErrInvalid, "has the tag 1")
	wantError(t, codec.Unmarshal(codec.Borsh, []byte{2, 3}, new(message)), codec.ErrInvalid, "at byte 1 in message.Inner")

	type wide struct {
		Tag uint16 `bin:"enum"`
		Far uint8  `bin:"tag=300"`
	}
	wire(t, codec.Bincode, wide{300, 1}, "2c010000 01")
	wantError(t, errorOf(codec.Marshal(codec.Borsh, &wide{})), codec.ErrUnsupported, "wide.Far: unsupported type: the tag 300 does not fit in 8 bits")
}

// doubled is twice its value on the wire.
type doubled uint8

var errOdd = errors.New("odd")

func (v doubled) MarshalCodec(e *codec.Encoder) error { return e.Encode(uint8(2 * v)) }

func (v *doubled) UnmarshalCodec(d *codec.Decoder) error {
	var n uint8
	if d.Decode(&n) == nil && n%2 == 1 {
		return errOdd
	}
	*v = doubled(n / 2)
	return nil
}

type silent struct{ fail error }

func (s silent) MarshalCodec(*codec.Encoder) error { return s.fail }

func TestTypesThatEncodeThemselves(t *testing.T) {
	type optionals struct {
		Pointer *doubled `bin:"optional"`
		Value   doubled  `bin:"optional"`
		Option  fp.Option[doubled]
		Absent  *doubled `bin:"optional"`
	}
	wire(t, codec.Borsh, optionals{new(doubled(5)), 5, fp.Some[doubled](5), nil}, "010a 010a 010a 00")
	wire(t, codec.Bin, []doubled{1, 2}, "02 02 04")
	wire(t, codec.Bin, [2]doubled{1, 2}, "02 04")
	wantError(t, codec.Unmarshal(codec.Bin, []byte{2, 2, 3}, new([]doubled)), errOdd, "at byte 2 in [1]")
	wantError(t, errorOf(codec.Marshal(codec.Bin, &silent{io.EOF})), io.EOF, "in silent")
	wantError(t, errorOf(codec.Marshal(codec.Bin, &[]silent{{}})), codec.ErrInvalid, "at least one byte")
	wantError(t, codec.Unmarshal(codec.Bin, nil, new(silent)), codec.ErrUnsupported, "needs UnmarshalCodec")
}

func TestMapsAreSortedByKeyValue(t *testing.T) {
	type level int16
	type amount codec.Uint128
	type side = fp.Either[int8, uint8]
	for range 20 {
		wire(t, codec.Bin, map[level]unit{256: {}, 1: {}, -1: {}}, "03 ffff 0100 0001")
		wire(t, codec.Bin, map[[2]byte]bool{{1, 0}: true, {0, 255}: false}, "02 00ff00 010001")
		wire(t, codec.Bin, map[[2]int8]unit{{1, 0}: {}, {1, -1}: {}, {-1, 5}: {}}, "03 ff05 01ff 0100")
		wire(t, codec.Bin, map[amount]unit{{Hi: 1}: {}, {Lo: 2}: {}}, "02 0200000000000000 0000000000000000 0000000000000000 0100000000000000")
		wire(t, codec.Bin, map[side]unit{fp.Right[int8, uint8](0): {}, fp.Left[int8, uint8](3): {}, fp.Left[int8, uint8](-1): {}}, "03 00ff 0003 0100")
		wire(t, codec.CompactU16, map[fp.Option[int8]]unit{fp.Some[int8](-1): {}, {}: {}}, "02 00 01ff")
		wire(t, codec.Bin, map[uint8][]byte{1: {1, 1}, 2: {2}}, "02 01020101 020102")
	}
	var m map[uint8]uint8
	if err := codec.Unmarshal(codec.Bin, unhex(t, "03 0201 0102 0203"), &m); err != nil || !reflect.DeepEqual(m, map[uint8]uint8{1: 2, 2: 3}) {
		t.Errorf("unsorted and repeated keys gave %v, %v", m, err)
	}
}

func TestValuesThatRustWouldRefuse(t *testing.T) {
	type reading struct {
		Name   string
		Values []float64
	}
	wantError(t, errorOf(marshalEveryWay(codec.Borsh, &reading{"", []float64{1, math.NaN()}})), codec.ErrInvalid, "at byte 16 in reading.Values[1]")
	wantError(t, errorOf(marshalEveryWay(codec.Borsh, new(float32(math.NaN())))), codec.ErrInvalid, "NaN")
	wantError(t, errorOf(marshalEveryWay(codec.Bincode, &reading{Name: "\xff"})), codec.ErrInvalid, "reading.Name")
	wantError(t, errorOf(marshalEveryWay(codec.CompactU16, &reading{Values: make([]float64, 1<<16)})), codec.ErrRange, "reading.Values")
	wire(t, codec.CompactU16, "\xff", "01 ff")
}

type foreign struct{ N uint8 }

func (foreign) MarshalWithEncoder(any) error { return nil }

type endless struct{ Next *endless }

func TestUnsupportedTypesAreNamed(t *testing.T) {
	type outer[T any] struct{ Items []struct{ Field T } }
	for want, s := range map[string]subject{
		"outer.Items[].Field: unsupported type: chan int":    of[outer[chan int]](),
		"Field: unsupported type: int has no fixed width":    of[outer[int]](),
		"Field: unsupported type: the bytes do not say":      of[outer[any]](),
		"Field: unsupported type: func()":                    of[outer[fp.Option[func()]]](),
		"Field.Right: unsupported type: complex64":           of[outer[fp.Either[bool, complex64]]](),
		"time.Time has no exported field":                    of[outer[time.Time]](),
		"big.Int has no exported field":                      of[outer[*big.Int]](),
		"Field[key]: unsupported type: keys are sorted":      of[outer[map[*uint8]bool]](),
		"[key].b: unsupported type: all of a key":            of[map[struct{ A, b uint8 }]bool](),
		"Field.small: unsupported type: an unexported field": of[outer[struct{ small }]](),
		"give it MarshalCodec":                               of[outer[foreign]](),
		"endless always contains itself":                     of[endless](),
		"Borsh forbids":                                      of[map[unit]bool](),
	} {
		wantError(t, errorOf(s.marshal(codec.Borsh, s.fresh())), codec.ErrUnsupported, want)
		wantError(t, s.unmarshal(codec.Borsh, nil, s.fresh()), codec.ErrUnsupported, want)
	}
	wantError(t, errorOf(codec.Marshal(codec.Borsh, (*small)(nil))), codec.ErrUnsupported, "not nil")
	wantError(t, codec.NewDecoder(codec.Borsh, nil).Decode(small{}), codec.ErrUnsupported, "pass a pointer")
	wantError(t, codec.NewEncoder(codec.Borsh, nil).Encode(nil), codec.ErrUnsupported, "pass a pointer")
	wantError(t, errorOf(codec.Size(0, &small{})), nil, "unknown format")
}

func Test128BitNumbers(t *testing.T) {
	var u codec.Uint128
	var i codec.Int128
	const maxU, minI = "340282366920938463463374607431768211455", "-170141183460469231731687303715884105728"
	if err := errors.Join(u.UnmarshalText([]byte(maxU)), i.UnmarshalText([]byte(minI))); err != nil || i != (codec.Int128{Hi: math.MinInt64}) {
		t.Fatal(i, err)
	}
	for _, err := range []error{
		u.SetBig(big.NewInt(-1)), u.UnmarshalText([]byte(maxU + "0")), u.UnmarshalText([]byte("x")),
		i.SetBig(new(big.Int).Neg(i.Big())), i.UnmarshalText([]byte(minI + "0")),
	} {
		if err == nil {
			t.Error("a number that does not fit was accepted")
		}
	}
	uText, _ := u.MarshalText()
	iText, _ := i.MarshalText()
	if string(uText) != maxU || string(iText) != minI {
		t.Errorf("got %s and %s", uText, iText)
	}
	e := codec.NewEncoder(codec.Borsh, nil)
	e.WriteUint128(codec.Uint128{Lo: 1, Hi: 2})
	e.WriteInt128(i)
	if d := codec.NewDecoder(codec.Borsh, e.Bytes()); e.Bytes()[0] != 1 || d.ReadUint128() != (codec.Uint128{Lo: 1, Hi: 2}) || d.ReadInt128() != i {
		t.Errorf("wrote %x", e.Bytes())
	}
}

func TestPlansAreCompiledFromManyGoroutines(t *testing.T) {
	var users sync.WaitGroup
	for range 4 {
		users.Go(func() {
			for n := range 1500 { // more types than the cache has chains
				e := codec.NewEncoder(codec.Borsh, nil)
				if err := e.Encode(reflect.New(reflect.ArrayOf(n, reflect.TypeFor[int8]())).Interface()); err != nil || e.Len() != n {
					t.Errorf("an array of %d gave %d bytes, %v", n, e.Len(), err)
				}
			}
		})
	}
	users.Wait()
}
