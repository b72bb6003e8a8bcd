package pipeline

import (
	"cmp"
	"github.com/millrace/millrace/internal/data/storage"
)

// FileTargets lists the outputs that have a path.
func (j *Job) FileTargets() (targets []storage.Target) {
	for _, sink := range SinksOf[FileSink](j.Plan) {
		if target := sink.Target(j); target.Path != "-" {
			targets = append(targets, target)
		}
	}
	return targets
}

// Redirect returns the target to write in place of one. An incremental step finishes the files that an earlier run has begun.
func (j *Job) Redirect(target storage.Target) storage.Target {
	if j.round != nil && len(j.round.redirects) > 0 {
		target.Path = cmp.Or(j.round.redirects[target.Resolve()], target.Path)
	}
	return target
}

// checkOutputs comes before all else, since working files lie beside them.
func (j *Job) checkOutputs() error {
	for _, target := range j.FileTargets() {
		if _, err := j.Reach(target.Path, target.Access); err != nil {
			return err
		}
	}
	return nil
}

// Reach refuses a path that lies beyond the job's fence. It returns the one to use in place of an absolute path.
func (j *Job) Reach(path string, access storage.Access) (string, error) {
	switch {
	case j.Env.Fence == nil:
		return path, nil
	case storage.IsLocal(path):
		return j.Env.Fence.Path(j.Env.Dir, path)
	case storage.IsS3(path) && access.S3 != nil:
		return path, access.S3.CheckConfined()
	}
	return path, nil // the network is not fenced
}

// workplace is the output beside which the first release kept the rows of a sort: the first that is a file.
func (j *Job) workplace() storage.Target {
	for _, target := range j.FileTargets() {
		if storage.IsLocal(target.Path) {
			target.WorkDir = "" // that release had none
			return target
		}
	}
	return storage.Target{Path: "-"}
}
