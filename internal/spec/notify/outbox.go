package notify

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/base/fsx"
)

// An outbox is a folder that all processes on one journal share. Each file is named after a notice's id, and
// whoever works on one holds its lock, so that the work of a process that dies is free at once.
type outbox string

// The endings of the files in an outbox.
const (
	// A mark says that a run is about to end, or has ended, and that there is no letter about it yet.
	markFile = ".mark"
	// A letter has a notice on its first line, and the key of a receiver that has taken it on each other.
	letterFile = ".letter"
	// A wait file says that a letter about a wait was written. It stays until the run has ended.
	waitFile = ".wait"
)

func (o outbox) path(name string) string { return filepath.Join(string(o), name) }

// list returns the names of the files of one kind, those that have been left alone for longest first.
func (o outbox) list(kind string) []string {
	entries, _ := os.ReadDir(string(o)) // there is none before the first notice, or the back end has no place for it
	var names []string
	changed := map[string]time.Time{}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), kind) {
			continue
		}
		if info, err := entry.Info(); err == nil {
			names = append(names, entry.Name())
			changed[entry.Name()] = info.ModTime()
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return changed[a].Compare(changed[b]) })
	return names
}

func (o outbox) has(name string) bool {
	_, err := os.Stat(o.path(name))
	return err == nil
}

// put durably writes a file, unless it is there.
func (o outbox) put(name string, content []byte) error {
	if o.has(name) {
		return nil
	}
	if err := os.MkdirAll(string(o), 0o777); err != nil {
		return err
	}
	return fsx.WriteAtomic(o.path(name), 0, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// take locks a file and reads it. It returns nil if the file is gone, or another process has it.
func (o outbox) take(name string) (*os.File, []byte, error) {
	if !o.has(name) {
		return nil, nil, nil
	}
	file, err := fsx.OpenLocked(o.path(name), 0o666)
	if errors.Is(err, fsx.ErrLocked) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	content, err := io.ReadAll(file)
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, content, nil
}

// discard removes a locked file. If that fails, its notice is sent once more.
func discard(file *os.File) {
	err := os.Remove(file.Name())
	file.Close()
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // Windows does not remove an open file
		os.Remove(file.Name())
	}
}

// mark durably writes a mark, which holds the run's id, and returns it locked.
func (o outbox) mark(run string, ended time.Time) (*os.File, error) {
	if err := os.MkdirAll(string(o), 0o777); err != nil {
		return nil, err
	}
	file, err := fsx.OpenLocked(o.path(endingID(run, ended)+markFile), 0o666)
	if err != nil {
		return nil, err
	}
	_, err = file.WriteString(run)
	if err := cmp.Or(err, file.Sync()); err != nil {
		discard(file)
		return nil, err
	}
	_ = fsx.SyncDir(string(o)) // some file systems refuse
	return file, nil
}

// A letter is a notice on its way.
type letter struct {
	notice
	// taken has the keys of the receivers that have it.
	taken []string
	file  *os.File // nil if the outbox could not store it
}

func (o outbox) post(news notice) error {
	line, err := json.Marshal(news)
	if err != nil {
		return err
	}
	return o.put(news.ID+letterFile, line)
}

// open returns nil if the letter is not to be had.
func (o outbox) open(name string) (*letter, error) {
	file, content, err := o.take(name)
	if file == nil {
		return nil, err
	}
	if len(content) == 0 { // locking has made it anew, just as another process had finished with it
		discard(file)
		return nil, nil
	}
	lines := strings.Split(string(content), "\n")
	l := &letter{taken: lines[1:], file: file}
	if err := json.Unmarshal([]byte(lines[0]), &l.notice); err != nil {
		file.Close()
		return nil, errors.New(o.path(name) + " is damaged; delete it")
	}
	return l, nil
}

func (l *letter) recordTaken(key string) {
	l.taken = append(l.taken, key)
	if l.file != nil {
		_, _ = l.file.WriteString("\n" + key) // failing that, the receiver gets it once more
	}
}
