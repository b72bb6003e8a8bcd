package flowrun

import (
	"github.com/millrace/millrace/internal/flow"
	"github.com/millrace/millrace/internal/table"
)

// streamStore is the name of a stream step's checkpoints in the journal.
const streamStore = "stream"

func (v *view) past() table.Past {
	log := flow.LogName(streamStore, table.JobName)
	return table.Past{Origin: flow.LogOrigin(v.env, log), Jobs: flow.LogIdentities(v.env, log)}
}

// release is [flow.Code.Release] for a stream step.
func (v *view) release(completed bool) error {
	if completed && !table.MayLeaveRows(v.step.RawConfig()) { // so no secret need be read
		return nil
	}
	config, err := v.step.Config.Fill(v.env, v.lookup)
	if err != nil {
		return err
	}
	return table.Release(v.env, config, table.Env{Dir: v.dir(), Fence: v.loader.fence}, v.past())
}
