package codec_test

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"strconv"
	"testing"

	bin "github.com/gagliardetto/binary"

	"github.com/millrace/millrace/codec"
)

var encodings = map[codec.Format]bin.Encoding{
	codec.Borsh: bin.EncodingBorsh, codec.Bin: bin.EncodingBin, codec.CompactU16: bin.EncodingCompactU16,
}

// agree checks that both libraries write the same bytes for *v, and that each
// reads them as a value which it writes the same again.
func agree(t *testing.T, format codec.Format, v any) {
	t.Helper()
	theirs := func(v any) []byte {
		var out bytes.Buffer
		if err := bin.NewEncoderWithEncoding(&out, encodings[format]).Encode(v); err != nil {
			t.Fatalf("%v: %T: %v", format, v, err)
		}
		return out.Bytes()
	}
	ours := func(v any) []byte {
		e := codec.NewEncoder(format, nil)
		if err := e.Encode(v); err != nil {
			t.Fatalf("%T: %v", v, err)
		}
		return e.Bytes()
	}
	data, typ := theirs(v), reflect.TypeOf(v).Elem()
	if got := ours(v); !bytes.Equal(got, data) {
		t.Fatalf("%v: %#v\nours   %x\ntheirs %x", format, v, got, data)
	}
	ourValue, theirValue := reflect.New(typ).Interface(), reflect.New(typ).Interface()
	d := codec.NewDecoder(format, data)
	if d.Decode(ourValue) != nil || d.Finish() != nil || !bytes.Equal(theirs(ourValue), data) {
		t.Fatalf("%v: we read %#v as %#v, %v", format, v, ourValue, d.Err())
	}
	if err := bin.NewDecoderWithEncoding(data, encodings[format]).Decode(theirValue); err != nil || !bytes.Equal(ours(theirValue), data) {
		t.Fatalf("%v: they read %#v as %#v, %v", format, v, theirValue, err)
	}
}

type generator struct {
	*rand.Rand
	format codec.Format
}

var leaves = []any{false, uint8(0), int8(0), uint16(0), int16(0), uint32(0), int32(0), uint64(0), int64(0), float32(0), 0.0, ""}

func (g generator) newType(depth int) reflect.Type {
	switch kind := g.IntN(7); {
	case depth == 0 || kind < 2:
		return reflect.TypeOf(leaves[g.IntN(len(leaves))])
	case kind == 2:
		return reflect.SliceOf(g.newType(depth - 1))
	case kind == 3:
		return reflect.ArrayOf(1+g.IntN(3), g.newType(depth-1))
	case kind == 4:
		return reflect.MapOf(reflect.TypeOf(leaves[1+g.IntN(len(leaves)-1)]), g.newType(depth-1))
	}
	fields := make([]reflect.StructField, 1+g.IntN(5))
	for i := range fields {
		t, tag := g.newType(depth-1), ""
		switch word := g.IntN(8); {
		case word == 0:
			t, tag = reflect.PointerTo(t), "optional"
		case word == 1 && g.format == codec.Borsh: // the peer drops the tag in its other formats
			t, tag = reflect.PointerTo(t), "coption"
		case word == 2 && t.Kind() > reflect.Bool && t.Kind() <= reflect.Float64:
			tag = "big"
		case word == 3 && i > 0:
			tag = "-"
		case word == 4:
			t = reflect.PointerTo(t)
		}
		fields[i] = reflect.StructField{Name: "F" + strconv.Itoa(i), Type: t, Tag: reflect.StructTag(`bin:"` + tag + `"`)}
	}
	return reflect.StructOf(fields)
}

func (g generator) fill(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		v.SetBool(g.IntN(2) == 0)
	case v.CanInt():
		v.SetInt(int64(g.Uint64()))
	case v.CanUint():
		v.SetUint(g.Uint64())
	case v.CanFloat():
		v.SetFloat(g.NormFloat64())
	case kind == reflect.String:
		v.SetString(string(bytes.Repeat([]byte(string(rune(g.IntN(0x900)))), g.IntN(80))))
	case kind == reflect.Slice || kind == reflect.Array:
		if n := g.IntN(4); kind == reflect.Slice {
			if v.Type().Elem().Kind() <= reflect.Float64 {
				n *= 60 // so that some lengths take two bytes
			}
			v.Set(reflect.MakeSlice(v.Type(), n, n))
		}
		for i := range v.Len() {
			g.fill(v.Index(i))
		}
	case kind == reflect.Map:
		g.fillMap(v)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		g.fill(v.Elem())
	default:
		for field, value := range v.Fields() {
			if tag := field.Tag.Get("bin"); tag != "optional" && tag != "coption" || g.IntN(3) > 0 {
				g.fill(value)
			}
		}
	}
}

func (g generator) fillMap(v reflect.Value) {
	n := g.IntN(5)
	if g.format != codec.Borsh {
		n = min(n, 1) // the peer sorts keys only in Borsh
	}
	v.Set(reflect.MakeMap(v.Type()))
	for range n {
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		g.fill(key)
		g.fill(value)
		v.SetMapIndex(key, value)
	}
}

func TestRandomTypesAgree(t *testing.T) {
	for format := range encodings {
		g := generator{rand.New(rand.NewPCG(uint64(format), 1)), format}
		for range 2000 {
			v := reflect.New(g.newType(4))
			g.fill(v.Elem())
			agree(t, format, v.Interface())
		}
	}
}

func TestThePeersTagsCarryOver(t *testing.T) {
	type tagged struct {
		Count    uint16 `bin:"sizeof=Items big"`
		Zero     uint32 `bin:"optional"`
		Set      string `bin:"option"`
		Items    []person
		Skipped  uint8 `borsh_skip:"true"`
		hidden   uint8
		Extended uint64 `bin:"binary_extension"`
	}
	type choice struct {
		Enum   bin.BorshEnum `borsh_enum:"true"`
		None   bin.EmptyVariant
		Number uint16
		Person *person
	}
	for format := range encodings {
		agree(t, format, &tagged{2, 0, "a", []person{flat, flat}, 1, 2, 3})
		agree(t, format, new(deep(3)))
	}
	agree(t, codec.Borsh, &[]choice{{}, {Enum: 1, Number: 5}, {Enum: 2, Person: &flat}})
	agree(t, codec.Borsh, &struct{ Nil *person }{})
}

func TestWideNumbersAndDiscriminatorsAgree(t *testing.T) {
	type wide[T any] struct {
		Little T
		Big    T `bin:"big"`
	}
	for format, encoding := range encodings {
		var want bytes.Buffer
		theirs, ours := bin.Uint128{Lo: 1, Hi: 2}, codec.Uint128{Lo: 1, Hi: 2}
		if err := bin.NewEncoderWithEncoding(&want, encoding).Encode(wide[bin.Uint128]{theirs, theirs}); err != nil {
			t.Fatal(err)
		}
		if got, err := codec.Marshal(format, &wide[codec.Uint128]{ours, ours}); !bytes.Equal(got, want.Bytes()) || err != nil {
			t.Errorf("%v: ours %x, %v; theirs %x", format, got, err, &want)
		}
	}
	if got := codec.NewDiscriminator("global", "close_vault"); !bytes.Equal(got[:], bin.SighashInstruction("CloseVault")) {
		t.Errorf("the discriminator is %v", got)
	}
}
