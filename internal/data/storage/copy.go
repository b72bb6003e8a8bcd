package storage

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/policy"
)

// A localCopy holds an input that cannot be read at offsets where it is. No resume needs it.
type localCopy struct {
	file *os.File
	size int64
	// named says that the file could not be removed while it is open, as on Windows.
	named bool
}

// copyOf reads source to its end. Errors of the source are returned as they are.
func (a Access) copyOf(source io.Reader) (_ *localCopy, err error) {
	dir := cmp.Or(a.CopyDir, os.TempDir())
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, cannotCopy(dir, err)
	}
	c := &localCopy{}
	if c.file, err = os.CreateTemp(dir, ".millrace-copy-*"); err != nil {
		return nil, cannotCopy(dir, err)
	}
	c.named = os.Remove(c.file.Name()) != nil // so that a kill leaves nothing
	if c.size, err = io.Copy(copyWriter{c.file, dir}, source); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

type copyWriter struct {
	file *os.File
	dir  string
}

func (w copyWriter) Write(data []byte) (int, error) {
	n, err := w.file.Write(data)
	if err != nil {
		return n, cannotCopy(w.dir, err)
	}
	return n, nil
}

func cannotCopy(dir string, err error) error {
	return policy.Permanent(&fault.Error{
		Cause: fmt.Sprintf("it needs a copy in %s, which cannot be written (%s)", dir, reasonOf(err)),
		Cure:  "make room there, and let this user write in it",
	})
}

func (c *localCopy) close() {
	c.file.Close()
	if c.named {
		os.Remove(c.file.Name())
	}
}
