package codec_test

import (
	"fmt"

	"github.com/millrace/millrace/codec"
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
