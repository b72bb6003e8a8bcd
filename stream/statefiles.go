package stream

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/data/spill"
)

// MemoryBudget lets [Dedupe], [MapKeyed] or [FlatMapKeyed] keep about so many
// bytes of state in memory, and the rest in files. That changes the speed and
// never the result. The files lie beside the job's checkpoints, which only name
// them; see [StateDir] for a job that has no such place.
//
// A key that holds a pointer or an interface needs an [Encoding]. A state is
// encoded after each item as for a checkpoint, so the function gets a copy.
//
// A budget may be added or changed between a crash and a resume. If it is taken
// away, the job goes on to its end with the one that it had.
func MemoryBudget(bytes int) Option {
	return Option{"MemoryBudget", optBudget, func(s *settings) error {
		s.budget = bytes
		return positive("MemoryBudget", bytes)
	}}
}

// StateDir names the directory for the files of [MemoryBudget] and [Bloom], and
// must stay the same for a resume. [Dir] and the store of a workflow step have
// one already. With another store or none, a job that needs one is refused
// without this option. Jobs may share the directory.
func StateDir(path string) RunOption {
	return func(s *runSettings) error {
		s.stateDir = path
		if path == "" {
			return errors.New(`the path given to StateDir is empty; use "." for the working directory`)
		}
		return nil
	}
}

var errNoStateDir = errors.New("its state needs a folder for files, and the job has no checkpoints or a store without one; " +
	"run the job with the option StateDir(path)")

// stateFolder returns the folder of this job alone, or "". The job's log must be open.
func (r *run) stateFolder() string {
	const suffix = logSuffix + "-state"
	if r.stateDir != "" { // here no lock keeps jobs of one name apart
		return filepath.Join(r.stateDir, fileName(r.name+"-"+strings.ToLower(r.journal.last.job))+suffix)
	}
	store, hasFolder := r.store.(streamext.FolderStore)
	if !hasFolder {
		return ""
	}
	name, lasting := r.name, r.journal.state != nil
	if lasting {
		name = jobstate.Key(name)
	}
	if dir := store.StateFolder(lasting); dir != "" {
		return filepath.Join(dir, fileName(name)+suffix)
	}
	return ""
}

// A filed is a stage's state that may lie in files.
type filed interface {
	// start comes before the other methods.
	start(*spill.Store)
	// save writes what restore needs to find the whole state.
	save(*codec.Encoder) error
	restore(*codec.Decoder) error
	// replay takes in a state that the stage has saved while it had no budget.
	replay(*codec.Decoder)
	free()
}

// filesMark begins a saved state that names files, and its last byte is a version. It cannot
// be taken for the start of another, since no number or length has so many leading bytes.
const filesMark = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff state in files \x01"

// stateFiles joins a filed to its stage's checkpoints.
type stateFiles struct {
	stage    *stage
	newState func() (filed, error)
	state    filed        // nil while the stage keeps all in memory
	store    *spill.Store // nil until the state is started
}

// mayKeepFiles gives s the state that newState makes: at once if it is wanted, and
// otherwise only if the checkpoint turns out to name files.
func (s *stage) mayKeepFiles(wanted bool, newState func() (filed, error)) {
	if !wanted && !s.run.durable() {
		return
	}
	f := &stateFiles{stage: s, newState: newState}
	s.adopt, s.close = f.adopt, f.close
	if wanted {
		s.refuse(f.makeState())
	}
}

func (f *stateFiles) makeState() (err error) {
	f.state, err = f.newState()
	f.stage.keepWhole(f.save, f.state.replay)
	return err
}

// adopt looks only at the latest state that names files, since those of earlier ones may be gone.
func (f *stateFiles) adopt(states [][]byte) (left [][]byte, _ error) {
	var named *codec.Decoder
	budget := f.stage.budget
	if len(states) > 0 {
		if rest, ok := bytes.CutPrefix(states[len(states)-1], []byte(filesMark)); ok {
			named, states = codec.NewDecoder(stateFormat, rest), nil
			budget = cmp.Or(budget, int(named.ReadVarint()))
		}
	}
	if f.state == nil && named == nil {
		return states, nil
	}
	if err := f.start(budget); err != nil {
		return nil, err
	}
	if named != nil {
		named.Fail(f.state.restore(named))
		if err := named.Finish(); err != nil {
			return nil, restoreError(err)
		}
	}
	if f.stage.run.durable() {
		f.store.Sweep()
	}
	return states, nil
}

func (f *stateFiles) start(budget int) error {
	if f.state == nil {
		if err := f.makeState(); err != nil {
			return err
		}
	}
	r := f.stage.run
	store := &spill.Store{Budget: budget, Fleeting: !r.durable()}
	if folder := r.stateFolder(); folder != "" {
		store.Dir = filepath.Join(folder, fileName(f.stage.name))
	} else if r.durable() || budget > 0 {
		return errNoStateDir
	}
	f.store = store
	f.state.start(store)
	return nil
}

func (f *stateFiles) save(e *codec.Encoder) {
	if f.store == nil { // stopped before a resume, and never started
		return
	}
	e.WriteRaw([]byte(filesMark))
	e.WriteVarint(int64(f.store.Budget))
	err := f.state.save(e)
	if err == nil {
		err = f.store.Sync()
	}
	if err != nil {
		f.stage.abort(err)
	}
}

// close leaves files only for a resume. It comes also if the stage had finished in an earlier run.
func (f *stateFiles) close() error {
	r := f.stage.run
	if f.store != nil {
		f.state.free()
		f.store.Close()
	}
	folder := r.stateFolder()
	switch {
	case folder == "":
	case r.journal.last.done:
		_ = os.RemoveAll(folder) // the outputs are right, so litter fails no job
	default:
		_ = os.Remove(folder) // if it is empty
	}
	return nil
}

// A filedMap is what the states under a budget have in common.
type filedMap[K comparable] struct {
	stage  *stage
	keys   encoding[K] // of the checkpoints that were taken without a budget
	form   *keyForm[K]
	ledger *spill.Ledger
}

func newFiledMap[K comparable](s *stage, keys encoding[K]) (filedMap[K], error) {
	form, err := newKeyForm[K](s)
	if err != nil {
		err = fmt.Errorf("its keys cannot be kept under a MemoryBudget: %w", err)
	}
	return filedMap[K]{stage: s, keys: keys, form: form}, err
}

func (m *filedMap[K]) free() { m.ledger.Free() }
