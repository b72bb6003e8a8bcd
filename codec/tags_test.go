package codec_test

import (
	"reflect"
	"testing"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/fp"
)

func TestOptionalFields(t *testing.T) {
	type fields struct {
		Value   uint8            `bin:"optional"`
		List    []byte           `bin:"option"`
		Map     map[bool]bool    `bin:"optional"`
		Pointer *uint8           `bin:"coption"`
		Option  fp.Option[uint8] `bin:"coption"`
	}
	wire(t, codec.CompactU16, fields{}, "00 00 00 00000000 00000000")
	wire(t, codec.CompactU16, fields{1, []byte{}, map[bool]bool{}, new(uint8), fp.Some[uint8](2)}, "0101 0100 0100 0100000000 0100000002")
}

func TestBigEndianFields(t *testing.T) {
	type fields struct {
		A uint16
		B uint16        `bin:"big"`
		C uint16        `bin:"little"`
		D *float32      `bin:"big coption"`
		E codec.Uint128 `bin:"big"`
	}
	v := fields{1, 2, 3, new(float32(1.5)), codec.Uint128{Lo: 4, Hi: 5}}
	wire(t, codec.Bin, v, "0100 0002 0300 01000000 3fc00000 0000000000000005 0000000000000004")
	wire(t, codec.Borsh, v, "0100 0200 0300 01000000 0000c03f 0000000000000005 0000000000000004")
}

func TestSizeofFields(t *testing.T) {
	type counted struct {
		Count int8 `bin:"sizeof=Items"`
		Other uint8
		Items []uint16
	}
	type outer struct {
		First uint8
		In    counted
	}
	wire(t, codec.Borsh, outer{7, counted{2, 9, []uint16{1, 2}}}, "07 02 09 0100 0200")
	wantError(t, errorOf(marshalEveryWay(codec.Borsh, &counted{Count: 1})), codec.ErrRange, "has 0 elements; set Count")
	wantError(t, codec.Unmarshal(codec.Borsh, append([]byte{0x80}, make([]byte, 257)...), new(counted)), nil, "counted.Items")
}

func TestSkippedFieldsAreLeftAlone(t *testing.T) {
	type fields struct {
		A      uint8
		Dash   chan int `bin:"-"`
		Word   uint8    `bin:"skip"`
		Borsh  uint8    `borsh_skip:"true"`
		hidden uint8
		B      uint8
	}
	wire(t, codec.Borsh, fields{A: 1, B: 2}, "01 02")
	v := fields{Word: 3, Borsh: 4, hidden: 5}
	if err := codec.Unmarshal(codec.Borsh, []byte{1, 2}, &v); err != nil || v != (fields{1, nil, 3, 4, 5, 2}) {
		t.Errorf("got %+v, %v", v, err)
	}
}

func TestExtensionsMayBeAbsent(t *testing.T) {
	type versions struct {
		A uint8
		B uint8 `bin:"binary_extension"`
		C small `bin:"binary_extension"`
	}
	full := versions{1, 2, small{3, "a"}}
	for data, want := range map[string]versions{"01": {A: 1}, "01 02": {A: 1, B: 2}, "01 02 03 0161": full} {
		got := full
		if err := codec.Unmarshal(codec.CompactU16, unhex(t, data), &got); err != nil || got != want {
			t.Errorf("%s gave %+v, %v", data, got, err)
		}
	}
	if got, err := marshalEveryWay(codec.CompactU16, &versions{}); len(got) != 4 || err != nil {
		t.Errorf("wrote %x, %v; want every field", got, err)
	}
	wantError(t, codec.Unmarshal(codec.CompactU16, []byte{1, 2, 3}, new(versions)), nil, "versions.C.B")
	type followed struct {
		In struct {
			A uint8 `bin:"binary_extension"`
		}
		After uint8
	}
	wantError(t, codec.Unmarshal(codec.Borsh, nil, new(followed)), nil, "followed.After")
}

type instruction struct {
	Kind       codec.Discriminator `bin:"enum"`
	Initialize unit                `bin:"discriminator=global:initialize"`
	Swap       uint8               `bin:"discriminator=global:swap"`
}

func TestAnchorDiscriminators(t *testing.T) {
	type vault struct {
		_     unit `bin:"discriminator=account:Vault"`
		Value uint8
	}
	wire(t, codec.Borsh, vault{Value: 1}, "d308e82b02987577 01")
	wire(t, codec.Borsh, instruction{Kind: codec.NewDiscriminator("global", "initialize")}, "afaf6d1f0d989bed")
	wire(t, codec.Borsh, instruction{Kind: codec.NewDiscriminator("global", "swap"), Swap: 2}, "f8c69e91e17587c8 02")
	other := unhex(t, "0102030405060708 01")
	wantError(t, codec.Unmarshal(codec.Borsh, other, new(vault)), codec.ErrInvalid, "is 0102030405060708, not d308e82b02987577")
	wantError(t, codec.Unmarshal(codec.Borsh, other, new(instruction)), codec.ErrInvalid, "discriminator 0102030405060708")
}

func TestMistakenTagsAreRefused(t *testing.T) {
	for _, c := range []struct {
		tags [3]string // of the fields A uint8, B []byte and C string
		want string
	}{
		{[3]string{"optinal"}, `"optinal" in the bin tag`},
		{[3]string{"tag=x"}, `"tag=x" in the bin tag`},
		{[3]string{"tag=1"}, "tag= is for the variants"},
		{[3]string{"", "big"}, "B: unsupported type: the tag big is for numbers"},
		{[3]string{"sizeof=C"}, "must name a later slice"},
		{[3]string{"sizeof=B", "optional"}, "must name a later slice"},
		{[3]string{"", "", "sizeof=B"}, "sizeof= is for integers"},
		{[3]string{"", "binary_extension"}, "C: unsupported type: the fields tagged binary_extension must come last"},
		{[3]string{"", "enum"}, "must be its first field"},
		{[3]string{"-", "enum"}, "an enum's tag is a plain uint8"},
		{[3]string{"enum", "tag=1", "tag=1"}, "C: unsupported type: B has the same tag"},
		{[3]string{"enum", "tag=255"}, "256 does not fit"},
		{[3]string{"enum", "binary_extension"}, "a variant cannot be tagged"},
		{[3]string{"enum", "discriminator=a:b"}, "if, and only if"},
		{[3]string{"discriminator=a:b"}, "on a field of type struct{}"},
	} {
		var fields []reflect.StructField
		for i, v := range []any{uint8(0), []byte{}, ""} {
			fields = append(fields, reflect.StructField{Name: "ABC"[i : i+1], Type: reflect.TypeOf(v), Tag: reflect.StructTag(`bin:"` + c.tags[i] + `"`)})
		}
		wantError(t, codec.NewEncoder(codec.Borsh, nil).Encode(reflect.New(reflect.StructOf(fields)).Interface()), codec.ErrUnsupported, c.want)
	}
}
