package outfile

import (
	"fmt"

	"github.com/millrace/millrace/codec"
)

const tokenVersion = 1

// state is what a checkpoint says about the current file.
type state struct {
	part      int64 // its number, if files are numbered
	size      int64
	complete  bool // it only waits for its name
	published bool // not saved, as it comes after the checkpoint
}

func (s *state) encode() []byte {
	e := codec.NewEncoder(codec.Borsh, nil)
	e.WriteUint8(tokenVersion)
	e.WriteVarint(s.part)
	e.WriteVarint(s.size)
	e.WriteBool(s.complete)
	return e.Bytes()
}

func (s *state) decode(token []byte) error {
	if token == nil {
		return nil
	}
	d := codec.NewDecoder(codec.Borsh, token)
	if version := d.ReadUint8(); version != tokenVersion {
		return fmt.Errorf("its checkpoint has format %d, and this version of Millrace reads %d; upgrade it, or start afresh", version, tokenVersion)
	}
	s.part, s.size, s.complete = d.ReadVarint(), d.ReadVarint(), d.ReadBool()
	return d.Finish()
}
