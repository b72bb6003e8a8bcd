package pipeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/millrace/millrace/internal/data/incremental"
	"github.com/millrace/millrace/internal/data/storage"
)

// An outcome is what an incremental step has done in one run.
type outcome struct {
	Summary
	// HasMore says that it has only finished what an earlier run had read, and needs a round of its own.
	HasMore bool `json:"more"`
}

// A roundResult is what a state keeps of the last round.
type roundResult struct {
	// Outcome may be sealed. It is only for a step that was cut off before its run learned of it.
	Outcome   []byte   `json:"outcome"`
	Filled    []string `json:"filled"`
	HasLoaded bool     `json:"loaded"`
}

func (r *round) recallResult() error {
	var result roundResult
	if json.Unmarshal(r.state.Result, &result) != nil { // no round has ended, or a Go job's has
		return nil //nolint:nilerr // see above
	}
	r.filled, r.hasLoaded = result.Filled, result.HasLoaded
	if r.state.Finisher == "" || r.state.Finisher != r.first.Env.Lasting.Holder {
		return nil
	}
	data, err := r.first.unseal(sealedState, result.Outcome)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, &r.outcome)
}

// conclude adds the round to the outcome, once its outputs are published.
func (r *round) conclude(j *Job, isInherited bool) ([]byte, error) {
	position, err := r.unwrap(r.state.Round.Position)
	if err != nil {
		return nil, err
	}
	if err := r.addUp(j, position); err != nil {
		return nil, err
	}
	filled, isFilledAgain := r.filledBy(j)
	r.outcome.HasMore = isInherited && r.hasEnded && !isFilledAgain
	data, err := json.Marshal(r.outcome)
	if err != nil {
		return nil, err
	}
	return json.Marshal(roundResult{j.seal(sealedState, data), filled, r.hasLoaded || j.tally.Written > 0})
}

func (r *round) addUp(j *Job, position []byte) (err error) {
	sum, earlier := j.summary(), r.outcome
	sum.Read, sum.Written, sum.Rejected = sum.Read+earlier.Read, sum.Written+earlier.Written, sum.Rejected+earlier.Rejected
	for i := range min(len(sum.Outputs), len(earlier.Outputs)) {
		sum.Outputs[i].Written += earlier.Outputs[i].Written
	}
	if increment := r.first.Increment; increment.Cursor == nil {
		sum.Files, err = increment.Files(r.state.Memory, position)
		sum.Files = append(sum.Files, earlier.Files...)
		slices.Sort(sum.Files)
		sum.Files = slices.Compact(sum.Files)
	} else {
		var progress incremental.Progress
		progress, err = incremental.Resume(r.state.Memory, position)
		sum.Cursor = cmp.Or(progress.Closed().Floor.Cursor, increment.Cursor.Start(r.state)).JSON()
	}
	r.outcome.Summary = sum
	return err
}

// filledBy returns the digests of the paths of the whole files that have got rows, and whether a further round would overwrite one.
func (r *round) filledBy(j *Job) (filled []string, isFilledAgain bool) {
	for i, sink := range j.Sinks() {
		rows := j.tally.Rejected
		if i < len(j.Branches) {
			rows = j.Branches[i].meter.written()
		}
		if file, isFile := sink.(FileSink); isFile && rows > 0 && j.isWholeFile(sink) {
			path := file.Target(j).Resolve()
			filled = append(filled, digestOf(path))
			isFilledAgain = isFilledAgain || !slices.Contains(slices.Collect(maps.Values(r.redirects)), path)
		}
	}
	return filled, isFilledAgain
}

func (r *round) warnOfOverwriting(j *Job) {
	for _, target := range j.FileTargets() {
		path := target.Resolve()
		if target.Numbered || !slices.Contains(r.filled, digestOf(path)) {
			continue
		}
		if _, err := os.Stat(path); err == nil || !storage.IsLocal(path) {
			j.Say(fmt.Sprintf("%s has the rows of the last run, and is overwritten with those of this one; %s", target.Path, KeepEachRun), true)
		}
	}
}

// KeepEachRun is the advice for an incremental step that overwrites a file.
const KeepEachRun = "to keep them all, set numbered: true, or put ${{ workflow.run_id }} into the path"
