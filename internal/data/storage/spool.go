package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/stream"
)

// A Spool is a working file that holds an output's rows until they can be written.
// It is only appended to, and a resume cuts it back to the length in a checkpoint.
type Spool struct {
	target  Target
	file    *os.File
	durable bool
	size    int64
	// kept is the length that is known to be on disk.
	kept int64
	// needed says that a checkpoint may refer to the file.
	needed bool
}

// OpenSpool opens the spool of the target's job at a length that [Spool.Keep] gave, or at 0.
func (t Target) OpenSpool(resume stream.Resume, size int64) (*Spool, error) {
	return t.OpenNamedSpool(resume, "spool", size)
}

// OpenNamedSpool is OpenSpool for a job that has several.
func (t Target) OpenNamedSpool(resume stream.Resume, name string, size int64) (_ *Spool, err error) {
	path := t.Scratch(resume, name)
	if info, err := os.Stat(path); size > 0 && (errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() < size) {
		return nil, lostFile(path)
	}
	if t.WorkDir != "" && filepath.Dir(path) == filepath.Clean(t.WorkDir) {
		if err := t.makeWorkDir(); err != nil {
			return nil, t.explain(path, err)
		}
	}
	s := &Spool{target: t, durable: resume.Durable, size: size, kept: size, needed: size > 0}
	if s.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, t.explain(path, err)
	}
	if err := s.file.Truncate(size); err != nil {
		s.file.Close()
		return nil, s.explain(err)
	}
	return s, nil
}

func lostFile(path string) error {
	return fault.Stalef("", "the hidden file %s, which has the output up to the last checkpoint, is gone or cut short", path)
}

func (s *Spool) explain(err error) error { return s.target.explain(s.file.Name(), err) }

// Size returns the number of bytes in the spool.
func (s *Spool) Size() int64 { return s.size }

// Write appends data. It does not buffer.
func (s *Spool) Write(data []byte) (int, error) {
	n, err := s.file.WriteAt(data, s.size)
	s.size += int64(n)
	return n, s.explain(err)
}

// ReadAt implements [io.ReaderAt].
func (s *Spool) ReadAt(p []byte, offset int64) (int, error) { return s.file.ReadAt(p, offset) }

// Keep makes the spool durable if the job has checkpoints, and returns its length.
func (s *Spool) Keep() (int64, error) {
	if !s.durable || s.kept == s.size {
		return s.size, nil
	}
	err := s.file.Sync()
	if err == nil && !s.needed {
		err = SyncName(s.file)
	}
	s.kept, s.needed = s.size, true
	return s.size, s.explain(err)
}

// Clear empties a spool to which no checkpoint refers.
func (s *Spool) Clear() error {
	s.size, s.kept = 0, 0
	return s.explain(s.file.Truncate(0))
}

// Release says that no resume will need the spool.
func (s *Spool) Release() { s.needed = false }

// Close removes the spool unless a resume needs it.
func (s *Spool) Close() error {
	err := s.file.Close()
	if !s.needed {
		os.Remove(s.file.Name())
	}
	return err
}
