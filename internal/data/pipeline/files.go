package pipeline

import "github.com/millrace/millrace/internal/data/storage"

// FileTargets lists the outputs that have a path.
func (j *Job) FileTargets() (targets []storage.Target) {
	for _, sink := range SinksOf[FileSink](j.Plan) {
		if target := sink.Target(j); target.Path != "-" {
			targets = append(targets, target)
		}
	}
	return targets
}

// checkOutputs comes before all else, since working files lie beside them.
func (j *Job) checkOutputs() error {
	for _, target := range j.FileTargets() {
		if _, err := j.Env.Fence.Path(j.Env.Dir, target.Path); err != nil {
			return err
		}
	}
	return nil
}

// workplace is the output beside which the first release kept the rows of a sort: the first that is a file.
func (j *Job) workplace() storage.Target {
	if targets := j.FileTargets(); len(targets) > 0 {
		return targets[0]
	}
	return storage.Target{Path: "-"}
}
