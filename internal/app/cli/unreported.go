package cli

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/base/fsx"
	"github.com/millrace/millrace/workflow"
)

// unreported marks the runs that a command has finished and not yet reported.
//
// A mark is an empty file that the command keeps locked. It is made before the
// run's last event is stored, and is named after that event's time, so it says
// nothing of a run that some other process went on to finish. Removing it is the
// command's last act, which a write to the journal could not be. A mark that
// nobody holds thus means that its command died in between.
type unreported struct {
	dir string

	mu   sync.Mutex
	held []*os.File
}

func (u *unreported) path(id string, ended time.Time) string {
	return filepath.Join(u.dir, fmt.Sprint(markPrefix(id), ended.UnixNano()))
}

func markPrefix(id string) string { return fmt.Sprintf("%.12x-", sha256.Sum256([]byte(id))) }

// mark passes over errors: a run is better finished without its mark than not at all.
func (u *unreported) mark(id string, ended time.Time) {
	if err := os.MkdirAll(u.dir, 0o777); err != nil {
		return
	}
	u.removeEarlier(id)
	file, err := fsx.OpenLocked(u.path(id, ended), 0o666)
	if err != nil {
		return
	}
	_ = fsx.SyncDir(u.dir) // some file systems refuse
	u.hold(file)
}

// removeEarlier removes the marks of a run's endings that were never stored, or were retried.
func (u *unreported) removeEarlier(id string) {
	entries, _ := os.ReadDir(u.dir) // it is only tidying
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), markPrefix(id)) {
			_ = os.Remove(filepath.Join(u.dir, entry.Name()))
		}
	}
}

func (u *unreported) hold(file *os.File) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.held = append(u.held, file)
}

// has reports whether the command that finished a run died before it could say so.
func (u *unreported) has(run workflow.RunInfo) bool {
	if u.dir == "" || !run.State.Finished() {
		return false
	}
	path := u.path(run.ID, run.Ended)
	if held, err := fsx.IsLocked(path); held || err != nil {
		return false
	}
	_, err := os.Stat(path) // second, since a command removes its mark before it lets go
	return err == nil
}

// takeOver makes it this command's job to report a run, and says whether that was still owed.
func (u *unreported) takeOver(run workflow.RunInfo) bool {
	if !u.has(run) {
		return false
	}
	if file, err := fsx.OpenLocked(u.path(run.ID, run.Ended), 0o666); err == nil {
		u.hold(file)
	}
	return true
}

// clear removes this command's marks.
func (u *unreported) clear() {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, file := range u.held {
		if err := os.Remove(file.Name()); err != nil { // Windows does not remove an open file
			_ = file.Close()
			_ = os.Remove(file.Name()) // failing that, the run is reported once more
		}
	}
}
