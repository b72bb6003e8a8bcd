package pipeline

import (
	"fmt"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/fault"
)

const stateVersion = 1

func newState(checksum uint32) *codec.Encoder {
	e := codec.NewEncoder(codec.Borsh, nil)
	e.WriteUint8(stateVersion)
	e.WriteUint32(checksum)
	return e
}

// openState refuses state of another version, or that was made from something other than what.
func openState(saved []byte, checksum uint32, what string) (*codec.Decoder, error) {
	d := codec.NewDecoder(codec.Borsh, saved)
	version := d.ReadUint8()
	if version != stateVersion {
		return nil, newerFormat(version, stateVersion)
	}
	if d.ReadUint32() != checksum {
		return nil, changed(what)
	}
	return d, nil
}

func newerFormat(stored, known uint8) error {
	return fmt.Errorf("the step's checkpoint has format %d, and this version of Millrace reads up to %d; "+
		"upgrade it, or start afresh",
		stored, known)
}

func changed(what string) error {
	return fault.Stalef("undo the change and retry",
		"%s has changed since the last checkpoint, so going on would mix old rows and new", what)
}
