package steplog

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/base/fsx"
)

// Folders is a [Shelf] in a directory, which has a [Folder] for each log.
type Folders string

// Of implements [Shelf].
func (f Folders) Of(run string) Log { return Folder(filepath.Join(string(f), folderName(run))) }

func folderName(run string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(topOf(run)))) }

// Sweep implements [Shelf].
func (f Folders) Sweep(kept func() ([]string, error)) error {
	entries, _ := os.ReadDir(string(f)) // it is made with the first log
	if len(entries) == 0 {
		return nil
	}
	runs, err := kept()
	if err != nil {
		return err
	}
	isKept := map[string]bool{}
	for _, run := range runs {
		isKept[folderName(run)] = true
	}
	var errs []error
	for _, entry := range entries {
		if !isKept[entry.Name()] {
			errs = append(errs, os.RemoveAll(filepath.Join(string(f), entry.Name())))
		}
	}
	return errors.Join(errs...)
}

// A Folder is a [Log] in a directory of its own.
type Folder string

// lockPatience bounds what a worker that stands still with the lock costs another's step.
const lockPatience = 3 * time.Second

// turns let the writers of one process queue, where at the file's lock they would have to poll.
var turns [64]sync.Mutex

func (f Folder) path() string { return filepath.Join(string(f), "lines") }

func (f Folder) lock() (func(), error) {
	deadline := time.Now().Add(lockPatience)
	turn := &turns[crc32.ChecksumIEEE([]byte(f))%uint32(len(turns))]
	turn.Lock()
	file, err := f.tryLock()
	for errors.Is(err, fsx.ErrLocked) && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
		file, err = f.tryLock()
	}
	if err != nil {
		turn.Unlock()
		return nil, err
	}
	return func() {
		file.Close()
		turn.Unlock()
	}, nil
}

func (f Folder) tryLock() (*os.File, error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, err
	}
	return fsx.OpenLocked(filepath.Join(string(f), "lock"), 0o600)
}

func (f Folder) open() (*io.SectionReader, func(), error) {
	file, err := os.Open(f.path())
	if errors.Is(err, fs.ErrNotExist) {
		return sectionOf(nil), func() {}, nil
	}
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return io.NewSectionReader(file, 0, info.Size()), func() { file.Close() }, nil
}

func (f Folder) add(data []byte) error {
	file, err := os.OpenFile(f.path(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func (f Folder) replace(data []byte) error {
	return fsx.WriteAtomic(f.path(), 0o600, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}
