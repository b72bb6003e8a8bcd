package pipeline

import (
	"fmt"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/fault"
)

// Format 1 has a stage's changes since the checkpoint before, and format 2 all of its state or the names of its files.
const stateVersion = 2

func newState(checksum uint32) *codec.Encoder {
	e := codec.NewEncoder(codec.Borsh, nil)
	e.WriteUint8(stateVersion)
	e.WriteUint32(checksum)
	return e
}

// openState refuses state of a later version, or that was made from something other than what.
func openState(saved []byte, checksum uint32, what string) (_ *codec.Decoder, version uint8, _ error) {
	d := codec.NewDecoder(codec.Borsh, saved)
	version = d.ReadUint8()
	if version > stateVersion {
		return nil, 0, newerFormat(version, stateVersion)
	}
	if d.ReadUint32() != checksum {
		return nil, 0, changed(what)
	}
	return d, version, nil
}

func newerFormat(stored, known uint8) error {
	return fmt.Errorf("the step's checkpoint has format %d, and this version of Millrace reads up to %d; "+
		"upgrade it, or start afresh",
		stored, known)
}

func changed(what string) error {
	return fault.Stalef("undo the change and retry (with --update if it was in the workflow file)",
		"%s has changed since the last checkpoint, so going on would mix old rows and new", what)
}
