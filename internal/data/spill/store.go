// Package spill holds the state of operators: in flat memory while it fits a budget, and past that in files.
//
// All state is records, each a key and a value. On disk they lie in a [Log], whose bytes never change once
// they are written, so a checkpoint only names its files and their lengths.
package spill

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/base/fsx"
)

// A Sealer encrypts what holds a secret, since the files outlast a job that fails.
type Sealer interface {
	// Seal returns a box with data in it, or nil if data holds no secret. Open undoes it.
	Seal(data []byte) []byte
	Open(box []byte) ([]byte, error)
}

// A Store is the budget and the folder of one stage. It makes the folder when it first needs it.
type Store struct {
	Dir    string
	Budget int    // in bytes
	Sealer Sealer // or nil
	// Fleeting says that no checkpoint will name a file, so that not even a kill need leave one behind.
	Fleeting bool

	unsaved atomic.Int64

	mu    sync.Mutex
	files map[string]*file
	// The files that no log needs any more, but a checkpoint may name: the one that is stored, or the one before.
	dropped, droppedEarlier []*file
}

type file struct {
	*os.File
	size, synced int64
	promised     bool // a checkpoint may name it
}

// Unsaved returns about how many bytes a checkpoint would have to write now. Any goroutine may call it.
func (s *Store) Unsaved() int64 { return s.unsaved.Load() }

// NoteUnsaved adds to [Store.Unsaved].
func (s *Store) NoteUnsaved(bytes int) { s.unsaved.Add(int64(bytes)) }

// blockSize lets a few dozen logs be read or written at once within a small part of the budget.
func (s *Store) blockSize() int { return min(max(s.Budget/512, 256), 128<<10) }

// create gives a file a name that no other attempt at the step can have, should one still be running.
func (s *Store) create() (*file, error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, s.cannotWrite(err)
	}
	f, err := s.open(rand.Text(), os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err == nil && s.Fleeting {
		os.Remove(f.Name()) // Windows refuses, and there it goes when it is closed
	}
	return f, err
}

func (s *Store) open(name string, flags int) (*file, error) {
	opened, err := os.OpenFile(filepath.Join(s.Dir, name), flags, 0o600)
	if err != nil {
		return nil, s.cannotWrite(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files == nil {
		s.files = map[string]*file{}
	}
	s.files[name] = &file{File: opened}
	return s.files[name], nil
}

// reopen finds a file that a checkpoint names.
func (s *Store) reopen(name string, size int64) (*file, error) {
	if size < 0 {
		return nil, damagedCheckpoint()
	}
	info, err := os.Stat(filepath.Join(s.Dir, name))
	if errors.Is(err, os.ErrNotExist) || err == nil && info.Size() < size {
		return nil, fault.Stalef("put it back and retry",
			"the state file %s, which the checkpoint names, is gone or cut short", filepath.Join(s.Dir, name))
	}
	f, err := s.open(name, os.O_RDONLY)
	if err == nil {
		f.size, f.synced, f.promised = size, size, true
	}
	return f, err
}

func (s *Store) cannotWrite(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the job cannot keep its state in %s; make room there, then run it again: %w", s.Dir, err)
}

func (f *file) damaged() error {
	return fault.Stalef("put a good copy back and retry", "the state file %s is damaged", f.Name())
}

func damagedCheckpoint() error { return fault.Stalef("", "the state in the checkpoint is damaged") }

// CatchOverrun is deferred around code that does nothing but unpack saved records. That code checks no
// lengths, so as to be quick, and overruns a record that a store of checkpoints has changed.
func CatchOverrun(err *error) {
	switch cause := recover().(type) {
	case nil:
	case runtime.Error:
		*err = fault.Stalef("", "the state in the checkpoint is damaged (%v)", cause)
	default:
		panic(cause)
	}
}

func (s *Store) drop(f *file) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.promised {
		s.dropped = append(s.dropped, f)
	} else {
		s.remove(f)
	}
}

func (s *Store) remove(f *file) {
	delete(s.files, filepath.Base(f.Name()))
	f.Close()
	os.Remove(f.Name()) // what stays goes with the folder
}

// Sync makes the logs durable that have just been saved. It takes it that the checkpoint before has been stored.
func (s *Store) Sync() error {
	s.unsaved.Store(0)
	for _, f := range s.droppedEarlier {
		s.remove(f)
	}
	s.dropped, s.droppedEarlier = nil, s.dropped
	hasNewNames := false
	for _, f := range s.files {
		if f.promised && f.synced < f.size {
			if err := f.Sync(); err != nil {
				return s.cannotWrite(err)
			}
			hasNewNames = hasNewNames || f.synced == 0
			f.synced = f.size
		}
	}
	if hasNewNames {
		return s.cannotWrite(s.syncNames())
	}
	return nil
}

// syncNames goes up as far as it may, since the folders above may be new too.
func (s *Store) syncNames() error {
	const newFolders = 5
	err, dir := fsx.SyncDir(s.Dir), s.Dir
	for range newFolders {
		dir = filepath.Dir(dir)
		if fsx.SyncDir(dir) != nil {
			break
		}
	}
	return err
}

// Sweep removes what earlier attempts have left, but for the files of the logs that have been restored.
func (s *Store) Sweep() {
	entries, _ := os.ReadDir(s.Dir) // most stages have none
	for _, entry := range entries {
		if s.files[entry.Name()] == nil {
			os.Remove(filepath.Join(s.Dir, entry.Name()))
		}
	}
}

// Close leaves only the files that a resume may need.
func (s *Store) Close() {
	for _, f := range s.files {
		if f.promised {
			f.Close()
		} else {
			s.remove(f)
		}
	}
	os.Remove(s.Dir) // if it is empty
}
