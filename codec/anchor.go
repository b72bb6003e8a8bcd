package codec

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"reflect"
)

// Discriminator is the eight bytes with which the Anchor framework starts an
// account, an instruction or an event. A struct has them written and checked by
// starting with a field such as
//
//	_ struct{} `bin:"discriminator=account:Vault"`
//
// An enum whose tag is a Discriminator, and whose variants each have such a struct
// tag, decodes any one of a program's instructions or accounts.
type Discriminator [8]byte

var discriminatorType = reflect.TypeFor[Discriminator]()

// NewDiscriminator returns the discriminator of a name, spelt as in the Rust
// source. The namespace is "account" or "event" for those structs, and "global"
// for an instruction's function.
func NewDiscriminator(namespace, name string) Discriminator {
	sum := sha256.Sum256([]byte(namespace + ":" + name))
	return Discriminator(sum[:])
}

// String returns the bytes in hexadecimal.
func (d Discriminator) String() string { return hex.EncodeToString(d[:]) }

func (d Discriminator) tag() uint64 { return binary.LittleEndian.Uint64(d[:]) }

func discriminatorOf(tag uint64) (d Discriminator) {
	binary.LittleEndian.PutUint64(d[:], tag)
	return d
}
