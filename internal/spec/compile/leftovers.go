package compile

import (
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/spec/step"
)

// streamStore is the name of a stream step's checkpoints in the journal.
const streamStore = "stream"

func (v *view) past() pipeline.Past {
	log := backend.LogName(streamStore, pipeline.JobName)
	return pipeline.Past{Origin: backend.RoundOrigin(v.env, log), Jobs: backend.LogIdentities(v.env, log)}
}

// release is [backend.Code.Release] for a stream step.
func (v *view) release(completed bool) error {
	if completed && !v.loader.connectors.MayLeaveCheckpoints(v.step.RawConfig()) { // so no secret need be read
		return nil
	}
	config, err := v.streamConfig()
	if err != nil {
		return err
	}
	env := step.Env{Env: pipeline.Env{Dir: v.dir(), Fence: v.loader.fence}, Connectors: v.loader.connectors}
	return step.Release(v.env, config, env, v.past())
}
