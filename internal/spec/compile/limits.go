package compile

import (
	"errors"
	"slices"

	"github.com/millrace/millrace/internal/base/confine"
)

const shellAction = "shell.exec"

// Limits says what an operator does not let files do. The zero value allows all.
type Limits struct {
	NoShell bool
	// Folders, if there are any, hold all the files that steps may read or write.
	// They switch the shell off too.
	Folders []string
	// Private lists files and folders that are out of reach even within Folders.
	// The settings file is always one.
	Private []string
}

// shellRefusal returns why shell.exec may not be used, or nil.
func (l Limits) shellRefusal() error {
	switch {
	case l.NoShell:
		return errors.New(shellAction + " is switched off here; use other actions, or ask the operator to allow it")
	case len(l.Folders) > 0:
		return errors.New(shellAction + " is switched off here, " +
			"since files are confined to given folders and a command could go anywhere; use other actions")
	}
	return nil
}

func (c *Config) fence() (*confine.Fence, error) {
	private := c.Limits.Private
	if c.Settings != "" { // it names commands
		private = append(slices.Clip(private), c.Settings)
	}
	return confine.New(c.Limits.Folders, private)
}
