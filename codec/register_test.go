package codec_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/fp"
)

// tripled is three times its value on the wire, by registered functions.
type tripled uint8

var errNotTripled = errors.New("not a multiple of three")

func writeTripled[T ~uint8](e *codec.Encoder, v *T) error {
	e.WriteUint16(3 * uint16(*v))
	return nil
}

func readTripled[T ~uint8](d *codec.Decoder, v *T) error {
	n := d.ReadUint16()
	if *v = T(n / 3); n%3 != 0 {
		return errNotTripled
	}
	return nil
}

func registerTripled[T ~uint8]() error { return codec.Register(writeTripled[T], readTripled[T]) }

// ported has the method of another library, and a field that is not encoded.
type ported struct{ n uint8 }

func (ported) MarshalWithEncoder(any) error { return nil }

type (
	term   any
	number uint16
	sum    struct{ Left, Right term }
	bulk   [1 << 16]byte
	broken struct{ C chan int }

	wideTerm     any
	shortTerm    any
	anchoredTerm any
)

type holder[T any] struct{ Held T }

func init() {
	err := errors.Join(
		registerTripled[tripled](),
		codec.Register(
			func(e *codec.Encoder, v *ported) error { return e.Encode(&v.n) },
			func(d *codec.Decoder, v *ported) error { return d.Decode(&v.n) }),
		codec.RegisterVariant[term, unit](uint8(0)),
		codec.RegisterVariant[term, number](uint8(1)),
		codec.RegisterVariant[term, *sum](uint8(2)),
		codec.RegisterVariant[term, []term](uint8(3)),
		codec.RegisterVariant[term, tripled](uint8(4)),
		codec.RegisterVariant[wideTerm, number](uint32(1<<24)),
		codec.RegisterVariant[wideTerm, broken](uint32(1)),
		codec.RegisterVariant[wideTerm, holder[fp.Option[bulk]]](uint32(3)),
		codec.RegisterVariant[shortTerm, number](codec.ShortU16(300)),
		codec.RegisterVariant[anchoredTerm, number](codec.NewDiscriminator("global", "swap")),
	)
	if err != nil {
		panic(err)
	}
}

func TestRegisteredFunctionsServeWhereverTheTypeIs(t *testing.T) {
	type everywhere struct {
		Before  uint8
		Field   tripled
		Array   [2]tripled
		Slice   []tripled
		Map     map[tripled]tripled
		Pointer *tripled `bin:"optional"`
		Ported  fp.Option[ported]
	}
	v := everywhere{1, 1, [2]tripled{2, 3}, []tripled{4}, map[tripled]tripled{2: 0, 1: 5}, new(tripled(1)), fp.Some(ported{7})}
	wire(t, codec.CompactU16, v, "01 0300 06000900 010c00 02 03000f00 06000000 010300 0107")
	wantError(t, codec.Unmarshal(codec.Bin, []byte{2, 3, 0, 4, 0}, new([]tripled)), errNotTripled, "at byte 3 in [1]")
}

// A registration lasts, so what comes before one can be seen only once in a process.
var lateRegistration, racingRegistration sync.Once

func TestRegisteringAfterUse(t *testing.T) {
	type used uint8
	wire(t, codec.Borsh, holder[used]{1}, "01")
	wantError(t, registerTripled[used](), codec.ErrUnsupported, "before its first use")
	wire(t, codec.Bin, []used{1}, "01 01")

	type hidden struct{ n uint8 }
	type late any
	lateRegistration.Do(func() {
		wantError(t, errorOf(codec.Marshal(codec.Borsh, &holder[hidden]{})), codec.ErrUnsupported, "codec.Register")
		err := codec.Register(
			func(e *codec.Encoder, v *hidden) error { return e.Encode(&v.n) },
			func(d *codec.Decoder, v *hidden) error { return d.Decode(&v.n) })
		wire(t, codec.Borsh, holder[hidden]{hidden{5}}, "05")
		wantError(t, errorOf(codec.Marshal(codec.Borsh, &holder[late]{})), codec.ErrUnsupported, "codec.RegisterVariant")
		if err = errors.Join(err, codec.RegisterVariant[late, bool](uint8(0))); err != nil {
			t.Fatal(err)
		}
		wantError(t, codec.Unmarshal(codec.Borsh, []byte{1, 2}, new(holder[late])), codec.ErrInvalid, "has the tag 1")
	})
	if err := codec.RegisterVariant[late, uint8](uint8(1)); err != nil {
		t.Fatal(err)
	}
	wire(t, codec.Borsh, holder[late]{uint8(2)}, "01 02")
}

func registerNothing[T any]() error {
	return codec.Register(func(*codec.Encoder, *T) error { return nil }, func(*codec.Decoder, *T) error { return nil })
}

func TestMistakenRegistrationsAreRefused(t *testing.T) {
	for want, err := range map[string]error{
		"tripled is registered already":            registerTripled[tripled](),
		"term is registered already":               registerNothing[term](),
		"its layout from MarshalCodec":             registerTripled[doubled](),
		"uint8 is shared":                          registerTripled[uint8](),
		"Uint128 is shared":                        registerNothing[codec.Uint128](),
		"Option[bool] is shared":                   registerNothing[fp.Option[bool]](),
		"register time.Time rather":                registerNothing[*time.Time](),
		"a function for each direction":            codec.Register[broken](nil, nil),
		"interface {} is not one":                  codec.RegisterVariant[any, number](uint8(0)),
		"sum is not one":                           codec.RegisterVariant[sum, number](uint8(0)),
		"io.Reader, and bytes.Buffer is not one":   codec.RegisterVariant[io.Reader, bytes.Buffer](uint8(0)),
		"are of type uint8, not uint32":            codec.RegisterVariant[term, bool](uint32(9)),
		"bool cannot have the tag 1":               codec.RegisterVariant[term, bool](uint8(1)),
		"9, since codec_test.number has the tag 1": codec.RegisterVariant[term, number](uint8(9)),
	} {
		wantError(t, err, codec.ErrUnsupported, want)
	}
}

func TestRegisteredVariants(t *testing.T) {
	for _, f := range formats {
		wire(t, f, holder[term]{&sum{number(5), &sum{unit{}, tripled(1)}}}, "02 010500 02 00 040300")
		wire(t, f, holder[wideTerm]{number(5)}, "00000001 0500")
		wire(t, f, holder[shortTerm]{number(5)}, "ac02 0500")
		wire(t, f, holder[anchoredTerm]{number(5)}, "f8c69e91e17587c8 0500")
	}
	type optional struct {
		Term term `bin:"optional"`
	}
	wire(t, codec.CompactU16, []optional{{}, {[]term{unit{}}}}, "02 00 01 03 01 00")

	wantError(t, errorOf(marshalEveryWay(codec.Borsh, &sum{Left: unit{}})), codec.ErrInvalid, "sum.Right: invalid encoding: a nil")
	wantError(t, errorOf(marshalEveryWay(codec.Borsh, &sum{Left: sum{}})), codec.ErrUnsupported, "codec_test.sum is not a registered variant")
	wantError(t, errorOf(codec.Marshal(codec.Borsh, &holder[wideTerm]{broken{}})), codec.ErrUnsupported, "holder.Held.broken.C")
	wantError(t, codec.Unmarshal(codec.Borsh, []byte{1, 0, 0, 0}, new(wideTerm)), codec.ErrUnsupported, "broken.C")
	wantError(t, codec.Unmarshal(codec.Borsh, []byte{2, 0, 9}, new(term)), codec.ErrInvalid, "at byte 2 in term.(*codec_test.sum).Right")
	wantError(t, codec.Unmarshal(codec.Borsh, make([]byte, 8), new(anchoredTerm)), codec.ErrInvalid, "the discriminator 0000000000000000")
}

func TestADecodedVariantIsNotOverwritten(t *testing.T) {
	var first term
	err := codec.Unmarshal(codec.Borsh, []byte{2, 1, 1, 0, 0}, &first)
	second := first
	err = errors.Join(err, codec.Unmarshal(codec.Borsh, []byte{2, 1, 2, 0, 0}, &second))
	if err != nil || first.(*sum).Left != number(1) || second.(*sum).Left != number(2) {
		t.Errorf("got %v and %v, %v", first, second, err)
	}
}

func TestVariantsAreBounded(t *testing.T) {
	wantError(t, codec.Unmarshal(codec.Borsh, bytes.Repeat([]byte{2}, 1<<16), new(term)), codec.ErrLimit, "MaxDepth")
	wantError(t, codec.Unmarshal(codec.Borsh, unhex(t, "ffffffff 00"), new([]term)), io.ErrUnexpectedEOF, "a length of 4294967295")
	nones := unhex(t, "e8030000"+strings.Repeat("03000000 00", 1000))
	wantError(t, codec.Unmarshal(codec.Borsh, nones, new([]wideTerm)), codec.ErrLimit, "MaxAlloc")
	loop := &sum{}
	loop.Left = loop
	wantError(t, errorOf(codec.Marshal(codec.Borsh, loop)), codec.ErrLimit, "contain itself")
}

func TestRegisteringWhileOthersEncode(t *testing.T) {
	type growing any
	type contested uint8
	racingRegistration.Do(func() {
		var users sync.WaitGroup
		for _, use := range []func() error{
			func() error { return registerAndUse[growing](0, uint8(5), "00 05") },
			func() error { return registerAndUse[growing](1, true, "01 01") },
			func() error { return registerAndUse[growing](2, &small{7, ""}, "02 07 00") },
		} {
			users.Go(func() {
				for range 100 {
					if err := use(); err != nil {
						t.Error(err)
					}
				}
			})
		}
		var first []byte
		users.Go(func() { first, _ = codec.Marshal(codec.Borsh, new(contested(1))) })
		err := registerTripled[contested]()
		users.Wait()
		later, _ := codec.Marshal(codec.Borsh, new(contested(1)))
		if !bytes.Equal(first, later) || (err == nil) != (len(later) == 2) {
			t.Errorf("one value was %x and then %x; Register said %v", first, later, err)
		}
	})
}

func registerAndUse[Enum, Variant any](tag uint8, v Variant, want string) error {
	err := codec.RegisterVariant[Enum, Variant](tag)
	data, encodeErr := codec.Marshal(codec.CompactU16, new(any(v).(Enum)))
	if got := fmt.Sprintf("% x", data); got != want {
		err = errors.Join(err, fmt.Errorf("wrote %s, want %s", got, want))
	}
	return errors.Join(err, encodeErr, codec.Unmarshal(codec.CompactU16, data, new(Enum)))
}
