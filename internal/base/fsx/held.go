package fsx

import (
	"errors"
	"io/fs"
	"os"
)

// IsLocked reports whether the file at path exists and is locked. Callers that ask
// at the same moment do not mistake each other for the holder.
func IsLocked(path string) (bool, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer f.Close()
	return held(f.Fd())
}
