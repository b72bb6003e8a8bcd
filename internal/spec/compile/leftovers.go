package compile

import (
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/run/backend"
)

// streamStore is the name of a stream step's checkpoints in the journal.
const streamStore = "stream"

func (v *view) past() pipeline.Past {
	log := backend.LogName(streamStore, pipeline.JobName)
	return pipeline.Past{Origin: backend.LogOrigin(v.env, log), Jobs: backend.LogIdentities(v.env, log)}
}

// release is [backend.Code.Release] for a stream step.
func (v *view) release(completed bool) error {
	if completed && !pipeline.MayLeaveRows(v.step.RawConfig()) { // so no secret need be read
		return nil
	}
	config, err := v.step.Config.Fill(v.env, v.lookup)
	if err != nil {
		return err
	}
	return pipeline.Release(v.env, config, pipeline.Env{Dir: v.dir(), Fence: v.loader.fence}, v.past())
}
