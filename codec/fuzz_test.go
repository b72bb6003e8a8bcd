package codec_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/fp"
)

// Fuzz with checkptr on:
//
//	go test -gcflags=all=-d=checkptr -fuzz FuzzBorsh ./codec

// anything has a variant for each kind of op, and nests without end, so that one
// changed byte takes the fuzzer to another.
type anything struct {
	Tag     uint8 `bin:"enum"`
	Unit    unit
	Numbers *everyNumber
	Text    string
	Words   []uint32
	Bools   []bool
	Floats  []float32
	List    []anything
	Map     map[fp.Option[string]]anything
	Set     map[codec.Int128]unit
	Option  fp.Option[*anything]
	Result  fp.Result[*anything]
	Either  fp.Either[[2]string, []doubled]
	Anchor  instruction
	Tagged  *struct {
		Count uint8 `bin:"sizeof=Items"`
		Items []small
		Big   int32     `bin:"big optional"`
		Bytes []byte    `bin:"coption"`
		More  *anything `bin:"optional binary_extension"`
	}
	SPL        *tokenMint
	Registered []tripled
	Open       term
	OpenShort  shortTerm
}

func seeds(tb testing.TB, format codec.Format) (all [][]byte) {
	values := []anything{
		{}, {Tag: 1, Numbers: &numbers}, {Tag: 2, Text: "é"}, {Tag: 3, Words: []uint32{1, 2}},
		{Tag: 4, Bools: []bool{true}}, {Tag: 5, Floats: []float32{1}},
		{Tag: 7, Map: map[fp.Option[string]]anything{fp.Some("a"): {}, {}: {Tag: 2}}},
		{Tag: 8, Set: map[codec.Int128]unit{{Hi: -1}: {}}}, {Tag: 9, Option: fp.Some(&anything{})}, {Tag: 9},
		{Tag: 10, Result: fp.Ok(&anything{Tag: 2, Text: "ok"})}, {Tag: 10, Result: fp.Err[*anything](errors.New("no"))},
		{Tag: 11, Either: fp.Left[[2]string, []doubled]([2]string{"a"})}, {Tag: 11, Either: fp.Right[[2]string]([]doubled{1})},
		{Tag: 12, Anchor: instruction{Kind: codec.NewDiscriminator("global", "swap")}}, {Tag: 13},
		{Tag: 14, SPL: &tokenMint{MintAuthority: &pubkey{1}}}, {Tag: 14, SPL: &tokenMint{FreezeAuthority: fp.Some(pubkey{2})}},
		{Tag: 15, Registered: []tripled{1, 2}}, {Tag: 17, OpenShort: number(1)},
		{Tag: 16, Open: &sum{number(1), []term{unit{}, tripled(2)}}},
	}
	for _, v := range append(values, anything{Tag: 6, List: values}) {
		data, err := codec.Marshal(format, &v)
		if err != nil {
			tb.Fatal(err)
		}
		all = append(all, data)
	}
	return all
}

// checkDecoding holds for any bytes: allocation stays within the bound, a used
// value gives what a fresh one does, and what was read can be written and read.
func checkDecoding(t *testing.T, format codec.Format, data, earlier []byte) {
	var fresh, used, again anything
	bound := 4096 + 64*len(data)
	var err error
	decode := func() { fresh = anything{}; err = codec.Unmarshal(format, data, &fresh, codec.MaxAlloc(bound)) }
	// Size classes round up, errors have text, and a second look rules out other goroutines.
	if most := uint64(2*bound + 64<<10); min(allocatedBy(decode), allocatedBy(decode)) > most {
		t.Fatalf("%d bytes of input allocated more than %d", len(data), most)
	}
	_ = codec.Unmarshal(format, earlier, &used)
	if usedErr := codec.Unmarshal(format, data, &used, codec.MaxAlloc(bound)); (usedErr == nil) != (err == nil) {
		t.Fatalf("a fresh value gave %v, and a used one %v", err, usedErr)
	}
	if err != nil {
		if placed, ok := errors.AsType[*codec.Error](err); !ok || placed.Offset < 0 || placed.Offset > len(data) {
			t.Fatalf("an error with no place: %v", err)
		}
		return
	}
	canonical, err := marshalEveryWay(format, &fresh)
	if err = errors.Join(err, codec.Unmarshal(format, canonical, &again)); err != nil {
		t.Fatal(err)
	}
	for _, v := range []*anything{&used, &again} {
		if got, err := codec.Marshal(format, v); !bytes.Equal(got, canonical) || err != nil {
			t.Fatalf("got %x, %v; want %x", got, err, canonical)
		}
	}
}

func fuzzFormat(f *testing.F, format codec.Format) {
	all := seeds(f, format)
	for i, data := range all {
		f.Add(data, all[(i+1)%len(all)])
	}
	f.Fuzz(func(t *testing.T, data, earlier []byte) { checkDecoding(t, format, data, earlier) })
}

func FuzzBorsh(f *testing.F)      { fuzzFormat(f, codec.Borsh) }
func FuzzBincode(f *testing.F)    { fuzzFormat(f, codec.Bincode) }
func FuzzBin(f *testing.F)        { fuzzFormat(f, codec.Bin) }
func FuzzCompactU16(f *testing.F) { fuzzFormat(f, codec.CompactU16) }

// FuzzCursorAndPlainData checks the readers that have no plan against Decode.
func FuzzCursorAndPlainData(f *testing.F) {
	seed, _ := numbers.write(make([]byte, 64))
	f.Add(seed, uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, skip uint8) {
		data = data[min(int(skip%8), len(data)):]
		var byCursor, byPlan everyNumber
		rest, err := byCursor.read(data)
		d := codec.NewDecoder(codec.Bin, data)
		if planErr := d.Decode(&byPlan); (err == nil) != (planErr == nil) || len(rest) != d.Remaining() {
			t.Fatalf("the cursor says %v, and the plan %v", err, planErr)
		}
		if written, _ := byCursor.write(make([]byte, 64)); err == nil && !bytes.HasPrefix(data, written) {
			t.Fatalf("read back as %x", written)
		}
		var copied [2]uint64
		err = codec.UnmarshalPOD(data, &copied)
		if view, viewErr := codec.ViewAs[[2]uint64](data); (err == nil) != (len(data) >= 16) || viewErr == nil && *view != copied {
			t.Fatalf("copied %v, %v; viewed %v, %v", copied, err, view, viewErr)
		}
		words, viewErr := codec.ViewSliceAs[uint16](data)
		if written, _ := binary.Append(nil, binary.LittleEndian, words); viewErr == nil && !bytes.Equal(written, data) {
			t.Fatalf("viewed as %v", words)
		}
	})
}

// FuzzSeekAndVarints checks a cursor that seeks against a decoder that skips and peeks.
func FuzzSeekAndVarints(f *testing.F) {
	f.Add([]byte{9, 0xac, 2, 3, 1, 2}, 1)
	f.Add(bytes.Repeat([]byte{0xff}, 12), 0)
	f.Add([]byte{1}, -1)
	f.Fuzz(func(t *testing.T, data []byte, offset int) {
		var got, want wireNumbers
		rest, err := codec.NewReadCursor(data).Seek(offset).Uvarint(&got.Unsigned).Varint(&got.Signed).Uint16BE(&got.U16).Finish()
		d := codec.NewDecoder(codec.Bin, data)
		d.BorrowRaw(offset)
		want.Unsigned, want.Signed, want.U16 = d.ReadUvarint(), d.ReadVarint(), bits.ReverseBytes16(d.ReadUint16())
		if (err == nil) != (d.Err() == nil) || got != want || !bytes.Equal(rest, d.Peek(len(data))) {
			t.Fatalf("the cursor read %+v, %v, and the decoder %+v, %v", got, err, want, d.Err())
		}
		written, err := codec.NewCursor(bytes.Clone(data)).Seek(offset).Uvarint(300).Finish()
		if fits := offset >= 0 && offset <= len(data)-2; fits != (err == nil) || fits && string(written) != string(data[:offset])+"\xac\x02" {
			t.Fatalf("wrote %x, %v", written, err)
		}
	})
}

func TestDamagedInput(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, format := range formats {
		all := seeds(t, format)
		for range 300 {
			data := bytes.Clone(all[random.IntN(len(all))])
			data[random.IntN(len(data))] = byte(random.IntN(16))
			checkDecoding(t, format, data, all[random.IntN(len(all))])
		}
	}
}

func TestAUsedValueKeepsNothingOfTheOld(t *testing.T) {
	all := seeds(t, codec.Borsh)
	for _, old := range all {
		for _, data := range all {
			var fresh, used anything
			err := errors.Join(codec.Unmarshal(codec.Borsh, old, &used), codec.Unmarshal(codec.Borsh, data, &used), codec.Unmarshal(codec.Borsh, data, &fresh))
			if err != nil || !reflect.DeepEqual(used, fresh) {
				t.Errorf("%x after %x gave %+v, %v", data, old, used, err)
			}
		}
	}
}
