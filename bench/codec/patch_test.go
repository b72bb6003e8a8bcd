package codec_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	bin "github.com/gagliardetto/binary"

	"github.com/millrace/millrace/codec"
)

// transaction is a Solana transaction with a message of version 0.
type transaction struct {
	Signatures   [][64]byte
	Version      uint8
	Header       [3]uint8
	Keys         [][32]byte
	Blockhash    [32]byte
	Instructions []compiledInstruction
	Lookups      []tableLookup
}

type compiledInstruction struct {
	Program        uint8
	Accounts, Data []byte
}

type tableLookup struct {
	Table              [32]byte
	Writable, ReadOnly []byte
}

// versioned is the bit that a legacy message, which starts with its header, lacks.
const versioned = 0x80

// sampleSwap has the shape of a token swap: two instructions for the compute
// budget, three that wrap SOL, the swap, and one that closes an account.
func sampleSwap(signatures, keys int) *transaction {
	random := rand.NewChaCha8([32]byte{})
	some := func(n int) []byte {
		b := make([]byte, n)
		_, _ = random.Read(b) // it never fails
		return b
	}
	tx := &transaction{Version: versioned, Header: [3]uint8{uint8(signatures), 0, 7}, Blockhash: [32]byte(some(32))}
	for range signatures {
		tx.Signatures = append(tx.Signatures, [64]byte(some(64)))
	}
	for range keys {
		tx.Keys = append(tx.Keys, [32]byte(some(32)))
	}
	for i, size := range [][2]int{{0, 5}, {0, 9}, {6, 1}, {2, 12}, {1, 1}, {27, 35}, {3, 1}} {
		tx.Instructions = append(tx.Instructions, compiledInstruction{uint8(i), some(size[0]), some(size[1])})
	}
	tx.Lookups = []tableLookup{{[32]byte(some(32)), some(5), some(4)}}
	return tx
}

// patchBlockhash knows nothing of the transaction beforehand: it finds the hash
// behind the signatures, the version if there is one, and the keys.
func patchBlockhash(data []byte, hash *[32]byte) error {
	var signatures, keys uint16
	var first uint8
	c := codec.NewReadCursor(data).CompactU16(&signatures)
	c = c.Skip(64 * uint32(signatures)).Uint8(&first)
	if first&versioned != 0 {
		c = c.Skip(1)
	}
	c = c.Skip(2).CompactU16(&keys)
	rest, err := c.Skip(32 * uint32(keys)).Finish()
	if err != nil {
		return err
	}
	old, err := codec.ViewAs[[32]byte](rest)
	if err != nil {
		return err
	}
	*old = *hash
	return nil
}

func peerEncoding(tb testing.TB, tx *transaction) []byte {
	data, err := bin.MarshalCompactU16(tx)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func TestThePatchFindsTheBlockhash(t *testing.T) {
	hash := [32]byte{1, 31: 2}
	for _, counts := range [][2]int{{1, 12}, {3, 1}, {2, 200}} {
		tx := sampleSwap(counts[0], counts[1])
		data := peerEncoding(t, tx)
		tx.Blockhash = hash
		want := peerEncoding(t, tx)
		legacy := func(b []byte) []byte {
			version := 1 + 64*len(tx.Signatures)
			return append(bytes.Clone(b[:version]), b[version+1:]...)
		}
		for _, pair := range [][2][]byte{{legacy(data), legacy(want)}, {data, want}} {
			if err := patchBlockhash(pair[0], &hash); err != nil || !bytes.Equal(pair[0], pair[1]) {
				t.Errorf("%v: got %x, %v", counts, pair[0], err)
			}
		}
		for n := range bytes.Index(want, hash[:]) + len(hash) {
			if patchBlockhash(data[:n], &hash) == nil {
				t.Errorf("%v: a transaction cut to %d bytes was patched", counts, n)
			}
		}
	}
}

// readWithPrimitives uses the peer without its reflection, and borrows what it can.
func readWithPrimitives(data []byte) (tx transaction, err error) {
	d := bin.NewCompactU16Decoder(data)
	length := func() (n int) {
		if err == nil {
			n, err = d.ReadCompactU16()
		}
		return n
	}
	next := func(n int) (b []byte) {
		if err == nil {
			b, err = d.ReadNBytes(n)
		}
		return b
	}
	number := func() (n uint8) {
		if err == nil {
			n, err = d.ReadUint8()
		}
		return n
	}
	tx.Signatures = make([][64]byte, length())
	for i := range tx.Signatures {
		copy(tx.Signatures[i][:], next(64))
	}
	tx.Version = number()
	copy(tx.Header[:], next(3))
	tx.Keys = make([][32]byte, length())
	for i := range tx.Keys {
		copy(tx.Keys[i][:], next(32))
	}
	copy(tx.Blockhash[:], next(32))
	tx.Instructions = make([]compiledInstruction, length())
	for i := range tx.Instructions {
		tx.Instructions[i] = compiledInstruction{number(), next(length()), next(length())}
	}
	tx.Lookups = make([]tableLookup, length())
	for i := range tx.Lookups {
		lookup := &tx.Lookups[i]
		copy(lookup.Table[:], next(32))
		lookup.Writable, lookup.ReadOnly = next(length()), next(length())
	}
	return tx, err
}

func (tx *transaction) writeWithPrimitives(size int) []byte {
	out := make([]byte, 0, size)
	length := func(n int) { _ = bin.EncodeCompactU16Length(&out, n) } // each was read as one
	counted := func(b []byte) {
		length(len(b))
		out = append(out, b...)
	}
	length(len(tx.Signatures))
	for i := range tx.Signatures {
		out = append(out, tx.Signatures[i][:]...)
	}
	out = append(append(out, tx.Version), tx.Header[:]...)
	length(len(tx.Keys))
	for i := range tx.Keys {
		out = append(out, tx.Keys[i][:]...)
	}
	out = append(out, tx.Blockhash[:]...)
	length(len(tx.Instructions))
	for _, instruction := range tx.Instructions {
		out = append(out, instruction.Program)
		counted(instruction.Accounts)
		counted(instruction.Data)
	}
	length(len(tx.Lookups))
	for _, lookup := range tx.Lookups {
		out = append(out, lookup.Table[:]...)
		counted(lookup.Writable)
		counted(lookup.ReadOnly)
	}
	return out
}

func BenchmarkPatchBlockhash(b *testing.B) {
	tx, hash := sampleSwap(1, 12), [32]byte{1, 31: 2}
	data := peerEncoding(b, tx)
	tx.Blockhash = hash
	want := peerEncoding(b, tx)

	var out []byte
	patched := bytes.Clone(data)
	measure(b, "millrace", &out, want, func() error {
		out = patched
		return patchBlockhash(patched, &hash)
	})
	measure(b, "gagliardetto", &out, want, func() (err error) {
		var tx transaction
		if err := bin.UnmarshalCompactU16(&tx, data); err != nil {
			return err
		}
		tx.Blockhash = hash
		out, err = bin.MarshalCompactU16(&tx)
		return err
	})
	measure(b, "primitives", &out, want, func() error {
		tx, err := readWithPrimitives(data)
		if err != nil {
			return err
		}
		tx.Blockhash = hash
		out = tx.writeWithPrimitives(len(data))
		return nil
	})
	measure(b, "recode", &out, want, func() (err error) {
		var tx transaction
		if err := codec.Unmarshal(codec.CompactU16, data, &tx); err != nil {
			return err
		}
		tx.Blockhash = hash
		out, err = codec.Marshal(codec.CompactU16, &tx)
		return err
	})
}
