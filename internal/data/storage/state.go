package storage

import (
	"fmt"

	"github.com/millrace/millrace/codec"
)

// Format 1 lacks the earlier parts.
const tokenVersion = 2

// state is what a checkpoint says about the output.
type state struct {
	part      int64 // the current file's number, if files are numbered
	size      int64
	complete  bool // it only waits for its name
	published bool // not saved, as it comes after the checkpoint
	earlier   PartSet
}

func (s *state) encode() []byte {
	e := codec.NewEncoder(codec.Borsh, nil)
	e.WriteUint8(tokenVersion)
	e.WriteVarint(s.part)
	e.WriteVarint(s.size)
	e.WriteBool(s.complete)
	s.earlier.Encode(e)
	return e.Bytes()
}

func (s *state) decode(token []byte) error {
	if token == nil {
		return nil
	}
	d := codec.NewDecoder(codec.Borsh, token)
	version := d.ReadUint8()
	if version > tokenVersion {
		return fmt.Errorf("its checkpoint has format %d, and this version of Millrace reads up to %d; "+
			"upgrade it, or start afresh",
			version, tokenVersion)
	}
	s.part, s.size, s.complete = d.ReadVarint(), d.ReadVarint(), d.ReadBool()
	if version > 1 {
		s.earlier = DecodePartSet(d)
	}
	return d.Finish()
}
