package codec_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"reflect"
	"sync"
	"testing"

	bin "github.com/gagliardetto/binary"

	"github.com/millrace/millrace/codec"
)

type (
	deposit struct {
		Amount uint64
		Memo   string
	}
	closeAll struct{ Keys [][4]byte }
)

// variantsAgree has the peer read what we write, as the same variant.
func variantsAgree[Enum any, Tag uint8 | uint32 | codec.ShortU16 | codec.Discriminator](t *testing.T, ids bin.TypeIDEncoding, first, second Tag) {
	t.Helper()
	if err := errors.Join(codec.RegisterVariant[Enum, *deposit](first), codec.RegisterVariant[Enum, closeAll](second)); err != nil {
		t.Fatal(err)
	}
	definition := bin.NewVariantDefinition(ids, []bin.VariantType{{Name: "deposit", Type: (*deposit)(nil)}, {Name: "close_all", Type: closeAll{}}})
	for format, encoding := range encodings {
		for _, v := range []any{&deposit{5, "rent"}, closeAll{[][4]byte{{1}, {2}}}} {
			var ours Enum
			var theirs bin.BaseVariant
			data, err := codec.Marshal(format, new(v.(Enum)))
			d := bin.NewDecoderWithEncoding(data, encoding)
			err = errors.Join(err, codec.Unmarshal(format, data, &ours), theirs.UnmarshalBinaryVariant(d, definition))
			if err != nil || d.HasRemaining() || !reflect.DeepEqual(theirs.Impl, v) || !reflect.DeepEqual(any(ours), v) {
				t.Errorf("%v: %x is %v to us and %v to them, %v", format, data, ours, theirs.Impl, err)
			}
		}
	}
}

func TestRegisteredVariantsAgree(t *testing.T) {
	type (
		byByte   any
		byWord   any
		byVarint any
		byHash   any
	)
	variantsAgree[byByte, uint8](t, bin.Uint8TypeIDEncoding, 0, 1)
	variantsAgree[byWord, uint32](t, bin.Uint32TypeIDEncoding, 0, 1)
	variantsAgree[byVarint, codec.ShortU16](t, bin.Uvarint32TypeIDEncoding, 0, 1)
	variantsAgree[byHash](t, bin.AnchorTypeIDEncoding, codec.NewDiscriminator("global", "deposit"), codec.NewDiscriminator("global", "close_all"))
}

var registerVarint32 = sync.OnceValue(func() error {
	return codec.Register(
		func(e *codec.Encoder, v *bin.Varint32) error {
			e.WriteVarint(int64(*v))
			return nil
		},
		func(d *codec.Decoder, v *bin.Varint32) error {
			*v = bin.Varint32(d.ReadVarint())
			return nil
		})
})

func TestARegisteredTypeOfThePeerAgrees(t *testing.T) {
	if err := registerVarint32(); err != nil {
		t.Fatal(err)
	}
	for format := range encodings {
		agree(t, format, &struct{ A, B bin.Varint32 }{-300, 7})
	}
}

func TestCursorsAndPeekAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		n := random.Uint64() >> random.IntN(64)
		var want bytes.Buffer
		e := bin.NewBinEncoder(&want)
		err := errors.Join(e.WriteUint16(uint16(n), binary.BigEndian), e.WriteUint32(uint32(n), binary.BigEndian),
			e.WriteUint64(n, binary.BigEndian), e.WriteUVarInt(int(n>>33)), e.WriteVarInt(-int(n>>33)))
		data, ourErr := codec.NewCursor(make([]byte, 40)).Uint16BE(uint16(n)).Uint32BE(uint32(n)).
			Uint64BE(n).Uvarint(n >> 33).Varint(-int64(n >> 33)).Finish()
		if err = errors.Join(err, ourErr); err != nil || !bytes.Equal(data, want.Bytes()) {
			t.Fatalf("%d: ours %x, theirs %x, %v", n, data, &want, err)
		}

		at := random.IntN(len(data))
		length := random.IntN(len(data) - at + 1)
		theirs, ours := bin.NewBinDecoder(data), codec.NewDecoder(codec.Bin, data)
		ours.BorrowRaw(at)
		seekErr := theirs.SetPosition(uint(at))
		next, peekErr := theirs.Peek(length)
		theirValue, readErr := theirs.ReadUvarint64()
		var ourValue uint64
		c := codec.NewReadCursor(data).Seek(at).Uvarint(&ourValue)
		_, err = c.Finish()
		if seekErr != nil || peekErr != nil || !bytes.Equal(ours.Peek(length), next) {
			t.Fatalf("%x at %d: they see %x, and we %x", data, at, next, ours.Peek(length))
		}
		if (err == nil) != (readErr == nil) || err == nil && (ourValue != theirValue || c.Offset() != int(theirs.Position())) {
			t.Fatalf("%x at %d: ours %d, %v; theirs %d, %v", data, at, ourValue, err, theirValue, readErr)
		}
	}
}

// These are the spellings that the manual's table gives.
func TestAnchorNamesAreSpeltAsInRust(t *testing.T) {
	for ours, theirs := range map[codec.Discriminator][]byte{
		codec.NewDiscriminator("global", "close_all"):   bin.SighashInstruction("closeAll"),
		codec.NewDiscriminator("account", "TokenVault"): bin.SighashAccount("token_vault"),
		codec.NewDiscriminator("event", "Swapped"):      bin.Sighash("event", "Swapped"),
	} {
		if !bytes.Equal(ours[:], theirs) {
			t.Errorf("ours %v, theirs %x", ours, theirs)
		}
	}
}
