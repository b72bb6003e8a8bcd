// Package statedir names and removes the folders in which steps keep state that is too large for a checkpoint.
//
// A step's folder is family/run-fresh/step. The names are hashes, so that any id is safe. The number of fresh
// retries is part of the path, so that a step which starts afresh never meets what a crash has left of its past.
package statedir

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// A Family is the folder of a run without a parent, and of its descendants. It is empty if there is no place for it.
type Family string

// Step returns the folder of the step with an idempotency key, in a run that has had so many fresh retries.
func (f Family) Step(run *journal.Header, fresh int, key string) string {
	if f == "" {
		return ""
	}
	return filepath.Join(f.run(run, fresh), key)
}

func (f Family) run(run *journal.Header, fresh int) string {
	name := hash(fmt.Sprintf("%d %s", run.Created, run.ID))
	return filepath.Join(string(f), fmt.Sprintf("%s-%d", name, fresh))
}

// RemoveDiscarded removes what a run kept before the last of so many fresh retries.
// Its children keep theirs, like their checkpoints, until they are retried themselves.
func (f Family) RemoveDiscarded(run *journal.Header, fresh int) error {
	if f == "" {
		return nil
	}
	var errs []error
	for earlier := range fresh {
		errs = append(errs, os.RemoveAll(f.run(run, earlier)))
	}
	return errors.Join(errs...)
}

// RemoveCompleted removes the state of a run that has completed. Without a parent
// it takes that of its failed descendants along, since nothing can retry them now.
func (f Family) RemoveCompleted(run *journal.Header, fresh int) error {
	if f != "" && run.Parent == "" {
		return os.RemoveAll(string(f))
	}
	return f.RemoveDiscarded(run, fresh+1)
}

// A Root holds the families of one journal. It is empty if there is no place for them.
// It is never removed, since another run may be about to make a folder in it.
type Root string

// Family returns the family to which a run belongs.
func (r Root) Family(run string) Family {
	if r == "" {
		return ""
	}
	top, _, _ := strings.Cut(run, core.ChildMark)
	return Family(filepath.Join(string(r), hash(top)))
}

// Rounds returns the folder for the files of incremental steps, which belong to no one run, or "".
func (r Root) Rounds() string {
	if r == "" {
		return ""
	}
	return filepath.Join(string(r), "rounds")
}

// Sweep removes the families of all runs but those that may go on. It looks at the
// folders before it asks for those, so a run that starts meanwhile loses nothing.
func (r Root) Sweep(mayGoOn func() ([]journal.Record, error)) error {
	found := r.list()
	if len(found) == 0 {
		return nil
	}
	kept, err := mayGoOn()
	if err != nil {
		return err
	}
	for _, run := range kept {
		delete(found, r.Family(run.ID))
	}
	var errs []error
	for family, runs := range found {
		for _, run := range runs {
			errs = append(errs, os.RemoveAll(filepath.Join(string(family), run.Name())))
		}
		os.Remove(string(family)) // unless a new run with the same id has moved in
	}
	return errors.Join(errs...)
}

// list returns the folders in each family. It passes over what someone else has put into the root.
func (r Root) list() map[Family][]os.DirEntry {
	found := map[Family][]os.DirEntry{}
	entries, _ := os.ReadDir(string(r)) // most journals have none
	for _, entry := range entries {
		if entry.IsDir() && hashPattern.MatchString(entry.Name()) {
			path := filepath.Join(string(r), entry.Name())
			found[Family(path)], _ = os.ReadDir(path) // its run may just have completed
		}
	}
	return found
}

var hashPattern = regexp.MustCompile(`^[0-9a-f]{24}$`)

func hash(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }
