package codec_test

import (
	"errors"
	"fmt"
	"log"
	"net/netip"

	"github.com/millrace/millrace/codec"
)

func ExampleRegister() {
	// netip.Addr is another package's, and has no exported field.
	err := codec.Register(
		func(e *codec.Encoder, addr *netip.Addr) error {
			b, err := addr.MarshalBinary()
			e.WriteBytes(b)
			return err
		},
		func(d *codec.Decoder, addr *netip.Addr) error {
			return addr.UnmarshalBinary(d.BorrowBytes())
		})
	if err != nil {
		log.Fatal(err)
	}

	type Peer struct {
		Addr netip.Addr
		Port uint16
	}
	var peer Peer
	err = codec.Unmarshal(codec.CompactU16, []byte{4, 192, 0, 2, 1, 80, 0}, &peer)
	fmt.Println(peer, err)
	// Output: {192.0.2.1 80} <nil>
}

func ExampleRegisterVariant() {
	type Instruction any // or an interface with methods
	type Transfer struct{ Amount uint16 }
	type CloseAccount struct{}
	err := errors.Join(
		codec.RegisterVariant[Instruction, Transfer](uint8(3)),
		codec.RegisterVariant[Instruction, CloseAccount](uint8(9)),
	)
	if err != nil {
		log.Fatal(err)
	}

	data, err := codec.Marshal(codec.CompactU16, &[]Instruction{Transfer{5}, CloseAccount{}})
	fmt.Printf("% x %v\n", data, err)

	var back []Instruction
	err = codec.Unmarshal(codec.CompactU16, data, &back)
	fmt.Printf("%#v %v\n", back[0], err)
	// Output:
	// 02 03 05 00 09 <nil>
	// codec_test.Transfer{Amount:0x5} <nil>
}
