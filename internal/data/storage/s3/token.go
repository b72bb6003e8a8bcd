package s3

import (
	"fmt"
	"hash/crc32"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/storage"
)

// tokenVersion begins far from that of a local file's token, so that neither is taken for the other.
const tokenVersion = 64

// state is what a checkpoint says about an output.
type state struct {
	uploadID string // "" if none has begun
	// stamp is in the metadata of the object that the upload makes.
	stamp string
	// parts has a checksum of the ETag of each part that the store has, by which a resume finds the ETag again.
	parts []uint32
	// The tail follows the parts, and is too short to be one. It is in a working file.
	tailSize int64
	tailSum  uint32
	complete bool // it only waits to be published

	number  int64 // of the current file, if files are numbered
	earlier storage.PartSet
}

func sumOf(tag string) uint32 { return crc32.ChecksumIEEE([]byte(tag)) }

func (s *state) encode() []byte {
	e := codec.NewEncoder(codec.Borsh, nil)
	e.WriteUint8(tokenVersion)
	e.WriteString(s.uploadID)
	e.WriteString(s.stamp)
	e.WriteLen(len(s.parts))
	for _, sum := range s.parts {
		e.WriteUint32(sum)
	}
	e.WriteVarint(s.tailSize)
	e.WriteUint32(s.tailSum)
	e.WriteBool(s.complete)
	e.WriteVarint(s.number)
	s.earlier.Encode(e)
	return e.Bytes()
}

func (s *state) decode(token []byte) error {
	if token == nil {
		return nil
	}
	d := codec.NewDecoder(codec.Borsh, token)
	if version := d.ReadUint8(); version != tokenVersion {
		return fmt.Errorf("its checkpoint has format %d, and this version of Millrace reads %d for S3; "+
			"upgrade it, or start afresh", version, tokenVersion)
	}
	s.uploadID, s.stamp = d.ReadString(), d.ReadString()
	for range d.ReadLen(4) {
		s.parts = append(s.parts, d.ReadUint32())
	}
	s.tailSize, s.tailSum = d.ReadVarint(), d.ReadUint32()
	s.complete, s.number = d.ReadBool(), d.ReadVarint()
	s.earlier = storage.DecodePartSet(d)
	return d.Finish()
}
