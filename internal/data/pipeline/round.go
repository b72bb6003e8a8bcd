package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/incremental"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// A round is one reading of what is new, which may take several runs. Its methods that a job calls accept nil.
type round struct {
	*incrementalStep
	state *jobstate.State
	notes roundNotes
	// position is the source's, and hasEnded says that it has no more to give in this round.
	position []byte
	hasEnded bool
	// redirects has the paths that the round was begun with, by those that the step has now.
	redirects map[string]string
	// outcome has what this step has done in earlier rounds, and at the end in this one too.
	outcome outcome
	// filled has the digests of the paths to which the last round wrote rows.
	filled []string
	// hasLoaded says that some earlier round has written rows.
	hasLoaded bool
}

// roundNotes are what another run needs to finish a round, or to give it up.
type roundNotes struct {
	Job   string   `json:"job"`
	Paths []string `json:"paths"`
	// Columns is nil if they were not known beforehand.
	Columns     []string `json:"columns"`
	AreFixed    bool     `json:"fixed"`
	HasWritten  bool     `json:"written"`
	HasRejected bool     `json:"rejected"`
	// IsFinal says that the outputs may have been published.
	IsFinal bool `json:"final"`
}

// newJob takes the round over.
func (r *round) newJob(ctx context.Context) (*Job, error) {
	// Nothing of such a round has been seen. To go on would leave today's rows under yesterday's name.
	isUnseen := r.state.IsInherited() && !r.notes.IsFinal && r.first.writesOnlyWholeFiles()
	if r.startsOver || isUnseen {
		r.giveUp(ctx)
	}
	r.state.Repeatable = r.first.IsRepeatable()
	cursor, err := r.leastCursor()
	if err != nil {
		return nil, err
	}
	plan, err := r.replan(cursor)
	if err != nil {
		return nil, policy.Permanent(err)
	}
	env := r.first.Env
	if env.Lasting.Dir != "" {
		env.StateDir = r.dir()
	}
	j := newJob(plan, env)
	j.shareWith(r.first)
	j.round = r
	if r.state.IsInherited() && r.position != nil {
		j.Say("an earlier run has stopped halfway, and this one goes on from there", false)
	}
	r.redirect(j)
	r.warnOfOverwriting(j)
	isInherited := r.state.IsInherited()
	r.state.Conclude = func() ([]byte, error) { return r.conclude(j, isInherited) }
	return j, nil
}

func (r *round) leastCursor() (incremental.Value, error) {
	options := r.first.Increment.Cursor
	if options == nil {
		return incremental.Value{}, nil
	}
	progress, err := incremental.Resume(r.state.Memory, r.position)
	if err != nil {
		return incremental.Value{}, err
	}
	return options.Least(r.state, progress)
}

// recall reads what the state has of this round and the last.
func (r *round) recall() (err error) {
	r.state.Unwrap = r.unwrap
	if err := r.recallResult(); err != nil {
		return err
	}
	if r.position, r.hasEnded, err = r.first.unwrapPosition(r.state.Round.Position); err != nil {
		return err
	}
	notes, err := r.first.unseal(sealedState, r.state.Round.Notes)
	if err != nil || notes == nil {
		return err
	}
	return json.Unmarshal(notes, &r.notes)
}

func (r *round) unwrap(stored []byte) ([]byte, error) {
	position, _, err := r.first.unwrapPosition(stored)
	return position, err
}

func (r *round) dir() string { return filepath.Join(r.first.Env.Lasting.Dir, r.state.Round.ID) }

// giveUp removes what it can. The rest is only litter.
func (r *round) giveUp(ctx context.Context) {
	if r.first.Env.Lasting.Dir != "" {
		os.RemoveAll(r.dir())
	}
	j := newJob(r.first.Plan, r.first.Env)
	j.round = r
	r.redirect(j)
	if jobs := []string{r.notes.Job}; r.notes.Job != "" && j.checkOutputs() == nil {
		_ = j.abortUploads(ctx, Past{Jobs: jobs})
		for _, target := range j.FileTargets() {
			_ = target.Discard(jobs)
		}
	}
	r.state.StartOver()
	r.notes, r.position, r.hasEnded, r.redirects, r.startsOver = roundNotes{}, nil, false, nil, false
}

// isWholeFile reports whether a sink shows nothing until the end, and then replaces a file.
func (j *Job) isWholeFile(sink Sink) bool {
	file, isFile := sink.(FileSink)
	return isFile && !file.Target(j).Numbered && file.Target(j).Path != "-"
}

func (j *Job) writesOnlyWholeFiles() bool {
	return !slices.ContainsFunc(j.AllSteps(), isCall) && !slices.ContainsFunc(j.Sinks(), func(s Sink) bool { return !j.isWholeFile(s) })
}

// mayStartOver reports whether nothing would be done twice if the round were given up.
func (r *round) mayStartOver(j *Job) bool {
	for i, sink := range j.Sinks() {
		hasRows := r.notes.HasWritten
		if i == len(j.Branches) {
			hasRows = r.notes.HasRejected
		}
		if hasRows && !j.isWholeFile(sink) && !sink.Traits().Upserts {
			return false
		}
	}
	return !slices.ContainsFunc(j.AllSteps(), isCall)
}

// redirect keeps the paths that the round was begun with, as far as this machine has their folders.
func (r *round) redirect(j *Job) {
	targets, redirects := j.FileTargets(), map[string]string{}
	for i, was := range r.notes.Paths {
		if len(targets) != len(r.notes.Paths) || was == targets[i].Resolve() {
			continue
		}
		if _, err := os.Stat(filepath.Dir(was)); err == nil || !storage.IsLocal(was) {
			redirects[targets[i].Resolve()] = was
			j.Say(fmt.Sprintf("the rows for %s go to %s, which an earlier run has begun", targets[i].Path, was), false)
		}
	}
	r.redirects = redirects
}

// pinColumns returns the columns to plan for. Once a round has a checkpoint, its stages and files depend on them.
func (r *round) pinColumns(j *Job) (*batch.Shape, error) {
	sample := j.input.Sample()
	switch {
	case r == nil || r.notes.Job == "":
		return sample, nil
	case r.notes.Columns == nil:
		return nil, nil
	case sample != nil && slices.Equal(sample.Names, r.notes.Columns):
		return sample, nil
	case sample == nil || r.hasEnded:
		return &batch.Shape{Names: r.notes.Columns, Fixed: r.notes.AreFixed}, nil
	}
	writesFile := func(b Branch) bool { _, isFile := b.To.(FileSink); return isFile }
	if slices.ContainsFunc(j.AllSteps(), keepsState) || slices.ContainsFunc(j.Branches, writesFile) {
		return nil, changed("the list of the input's columns")
	}
	return sample, nil
}

// note is called before each checkpoint.
func (r *round) note(j *Job, final bool) {
	if r == nil {
		return
	}
	r.notes = roundNotes{Job: j.resume.Job, HasWritten: j.tally.Written > 0, HasRejected: j.tally.Rejected > 0, IsFinal: final}
	for _, target := range j.FileTargets() {
		r.notes.Paths = append(r.notes.Paths, target.Resolve())
	}
	if j.sample != nil {
		r.notes.Columns, r.notes.AreFixed = append([]string{}, j.sample.Names...), j.sample.Fixed
	}
	notes, _ := json.Marshal(r.notes) // of texts and truths
	r.state.Round.Notes = j.seal(sealedState, notes)
}

// forgivesLoss reports whether the output of bad rows, which has failed to open, may begin anew.
// Otherwise a machine without a lasting disk could never finish the round.
func (r *round) forgivesLoss(j *Job, err error) bool {
	if r == nil || fault.Find(err, fault.Stale) == nil || r.mayStartOver(j) {
		return false
	}
	j.Say(fmt.Sprintf("the %d bad rows that an earlier run had set aside were in a hidden file that is gone; "+
		"to keep them on any machine, set them aside in a table", j.tally.Rejected), true)
	return true
}

func (r *round) explain(err error) error {
	stale := fault.Find(err, fault.Stale)
	if stale == nil {
		return err
	}
	advised := *stale
	advised.Otherwise = "empty the outputs and load everything again after " + r.resetAdvice()
	return policy.Permanent(&advised)
}

// A hostingState is the sink set of an incremental step, and the store of its open state.
type hostingState struct{ sinkSet }

func (h hostingState) OpenLog(context.Context, string) (stream.Log, error) { return h.round.state, nil }
