package pipeline

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/memlimit"
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/internal/data/spill"
)

func defaultMemory() int { return int(min(512<<20, memlimit.Limit()/3)) }

func mostMemory(stage op.Budgeted) int { return cmp.Or(stage.MostMemory(), math.MaxInt) }

// shareOf splits the budget evenly, but for the stages that are known to need less.
func (j *Job) shareOf(stage op.Stage) int {
	var limits []int
	for _, s := range j.AllSteps() {
		if budgeted, ok := s.Stage.(op.Budgeted); ok {
			limits = append(limits, mostMemory(budgeted))
		}
	}
	slices.Sort(limits)
	left := cmp.Or(j.Memory, defaultMemory())
	for len(limits) > 1 && limits[0] <= left/len(limits) {
		left, limits = left-limits[0], limits[1:]
	}
	if budgeted, ok := stage.(op.Budgeted); ok {
		return min(left/len(limits), mostMemory(budgeted))
	}
	return 0
}

// fallbackPrefix begins the names of the state folders of a step that has no [Env.StateDir].
const fallbackPrefix = ".millrace-state-"

// newStore returns the budget and the folder of a stage. The owner is an identity of the job.
func (j *Job) newStore(stage op.Stage, owner, name string) *spill.Store {
	store := &spill.Store{Dir: filepath.Join(j.Env.StateDir, name), Budget: j.shareOf(stage), Sealer: j.Env.Secrets}
	if j.Env.StateDir == "" {
		store.Dir = filepath.Join(j.Env.Dir, fallbackPrefix+owner+"-"+name)
	}
	j.stores, j.litter = append(j.stores, store), append(j.litter, store.Dir)
	return store
}

// closeState keeps the files of a step that has failed, if a checkpoint may name them.
func (j *Job) closeState(succeeded bool) {
	for _, s := range j.AllSteps() {
		if holder, ok := s.Stage.(interface{ FreeInput() }); ok {
			holder.FreeInput()
		}
	}
	for _, store := range j.stores {
		store.Close()
	}
	for _, path := range j.litter {
		if succeeded {
			os.RemoveAll(path)
		}
	}
}

// discardState removes the folders that jobs have made for want of a [Env.StateDir].
func (j *Job) discardState(jobs []string) {
	entries, _ := os.ReadDir(cmp.Or(j.Env.Dir, ".")) // what cannot be listed is only litter
	for _, entry := range entries {
		if slices.ContainsFunc(jobs, func(job string) bool { return strings.HasPrefix(entry.Name(), fallbackPrefix+job+"-") }) {
			os.RemoveAll(filepath.Join(j.Env.Dir, entry.Name()))
		}
	}
}
