package codec_test

import (
	"fmt"
	"log"
	"time"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/fp"
)

func Example() {
	e := codec.NewEncoder(codec.Borsh, nil)
	e.WriteUint16(7)
	e.WriteString("hi")
	fmt.Printf("% x\n", e.Bytes())

	d := codec.NewDecoder(codec.Borsh, e.Bytes())
	id, name := d.ReadUint16(), d.ReadString()
	fmt.Println(id, name, d.Finish())
	// Output:
	// 07 00 02 00 00 00 68 69
	// 7 hi <nil>
}

func ExampleDecoder_ReadLen() {
	d := codec.NewDecoder(codec.Borsh, []byte{0xff, 0xff, 0xff, 0xff, 1, 2, 3})
	numbers := make([]uint64, d.ReadLen(8)) // never more than the input can fill
	for i := range numbers {
		numbers[i] = d.ReadUint64()
	}
	fmt.Println(numbers, d.Err())
	// Output: [] codec: borsh at byte 0: unexpected EOF: a length of 4294967295 with 3 bytes left
}

func ExampleMarshal() {
	type Transfer struct {
		Amount uint32
		Memo   fp.Option[string]
	}
	data, err := codec.Marshal(codec.Borsh, &Transfer{Amount: 5, Memo: fp.Some("hi")})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("% x\n", data)

	var back Transfer
	err = codec.Unmarshal(codec.Borsh, data, &back)
	fmt.Println(back.Amount, back.Memo.OrEmpty(), err)
	fmt.Println(codec.Unmarshal(codec.Borsh, data[:10], &back))
	// Output:
	// 05 00 00 00 01 02 00 00 00 68 69
	// 5 hi <nil>
	// codec: borsh at byte 5 in Transfer.Memo: unexpected EOF: a length of 2 with 1 bytes left
}

func ExampleMarshal_enum() {
	type Shape struct {
		Tag    uint8 `bin:"enum"`
		Point  struct{}
		Circle uint16
		Path   []int8 `bin:"tag=9"`
	}
	data, err := codec.Marshal(codec.CompactU16, &[]Shape{{}, {Tag: 1, Circle: 3}, {Tag: 9, Path: []int8{-1}}})
	fmt.Printf("% x %v\n", data, err)
	// Output: 03 00 01 03 00 09 01 ff <nil>
}

func ExampleOption() {
	var names []string
	fmt.Println(codec.Unmarshal(codec.CompactU16, []byte{3, 0, 0, 0}, &names, codec.MaxSliceLen(2)))
	// Output: codec: compact-u16 at byte 0: limit exceeded: more than 2 elements in a slice; if the input is sound, raise codec.MaxSliceLen
}

// Millis is a time that travels as a count of milliseconds.
type Millis struct{ time.Time }

func (m Millis) MarshalCodec(e *codec.Encoder) error {
	e.WriteInt64(m.UnixMilli())
	return nil
}

func (m *Millis) UnmarshalCodec(d *codec.Decoder) error {
	m.Time = time.UnixMilli(d.ReadInt64()).UTC()
	return nil
}

func ExampleMarshaler() {
	var at Millis
	err := codec.Unmarshal(codec.Bincode, []byte{0xe8, 3, 0, 0, 0, 0, 0, 0}, &at)
	fmt.Println(at, err)
	// Output: 1970-01-01 00:00:01 +0000 UTC <nil>
}

func ExampleDiscriminator() {
	type Vault struct {
		_       struct{} `bin:"discriminator=account:Vault"`
		Balance uint64
	}
	account := make([]byte, 64) // larger than its contents, as accounts often are
	if _, err := codec.MarshalInto(codec.Borsh, account, &Vault{Balance: 7}); err != nil {
		log.Fatal(err)
	}
	var vault Vault
	err := codec.Unmarshal(codec.Borsh, account, &vault, codec.AllowTrailing())
	fmt.Println(codec.Discriminator(account), vault.Balance, err)
	// Output: d308e82b02987577 7 <nil>
}

func ExampleCursor() {
	var buf [16]byte
	data, err := codec.NewCursor(buf[:]).Uint8(2).CompactU16(300).Uint32(7).Finish()
	fmt.Printf("% x %v\n", data, err)

	var count uint16
	var amount uint32
	_, err = codec.NewReadCursor(data).Skip(1).CompactU16(&count).Uint32(&amount).Finish()
	fmt.Println(count, amount, err)
	// Output:
	// 02 ac 02 07 00 00 00 <nil>
	// 300 7 <nil>
}

func ExampleViewAs() {
	type Counter struct{ Hits, Misses uint32 }
	data := make([]byte, 8)
	counter, err := codec.ViewAs[Counter](data)
	if err != nil {
		log.Fatal(err)
	}
	counter.Misses++
	fmt.Printf("% x\n", data)
	// Output: 00 00 00 00 01 00 00 00
}

func ExampleViewSliceAs() {
	type Level struct{ Price, Size uint16 }
	data := []byte{10, 0, 1, 0, 11, 0, 2, 0}
	book, err := codec.ViewSliceAs[Level](data)
	if err != nil {
		log.Fatal(err)
	}
	book[1].Size = 7
	fmt.Printf("%v %d\n", book, data)
	// Output: [{10 1} {11 7}] [10 0 1 0 11 0 7 0]
}

func ExampleUnmarshal_splOption() {
	type Reserve struct {
		Lamports fp.Option[uint16] `bin:"spl_coption"`
		State    uint8
	}
	var reserve Reserve
	err := codec.Unmarshal(codec.Borsh, []byte{0, 0, 0, 0, 0xaa, 0xbb, 1}, &reserve) // None, with an old payload
	fmt.Println(reserve.Lamports.OrEmpty(), reserve.State, err)
	// Output: 0 1 <nil>
}

func ExampleDecoder_Peek() {
	d := codec.NewDecoder(codec.CompactU16, []byte{0x80, 1})
	if next := d.Peek(1); len(next) == 1 && next[0] >= 0x80 { // only a versioned message has this byte
		fmt.Println("version", d.ReadUint8()-0x80)
	}
	fmt.Println("signers", d.ReadUint8(), d.Finish())
	// Output:
	// version 0
	// signers 1 <nil>
}

func ExampleCursor_Seek() {
	c := codec.NewCursor(make([]byte, 16)).Skip(2).Uvarint(300).Varint(-2)
	end := c.Offset()
	frame, err := c.Seek(0).Uint16BE(uint16(end)).Seek(end).Finish() // the length comes first
	fmt.Printf("% x %v\n", frame, err)

	var length uint16
	var last int64
	r := codec.NewReadCursor(frame).Uint16BE(&length)
	r = r.Seek(int(length) - 1).Varint(&last)
	_, err = r.Finish()
	fmt.Println(last, r.Offset(), err)
	// Output:
	// 00 05 ac 02 03 <nil>
	// -2 5 <nil>
}
