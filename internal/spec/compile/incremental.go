package compile

import (
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// streamConfig fills all but the templates that read the cursor, which is known only once the step has opened its state.
func (v *view) streamConfig() (*yamlnode.Node, error) {
	return v.step.Config.FillOrLeave(v.env, v.lookup, "cursor")
}

func (v *view) configAt(cursor any) (*yamlnode.Node, error) {
	return v.step.Config.Fill(v.env, func(root, name string) (any, error) {
		if root == "cursor" {
			return template.Values(map[string]any{root: cursor})(root, name)
		}
		return v.lookup(root, name)
	})
}

// publicConfig stays the same when the cursor moves on, or a secret is changed.
func (v *view) publicConfig() *yamlnode.Node {
	config, _ := v.step.Config.FillOrLeave(v.env, func(root, name string) (any, error) { // any other has been filled before
		switch root {
		case "cursor":
			return "CURSOR", nil
		case "secrets":
			return name, nil
		}
		return v.lookup(root, name)
	}, "cursor", "secrets")
	return config
}

func (v *view) lasting() pipeline.Lasting {
	states, dir := v.env.States()
	id, _ := v.env.Step()
	return pipeline.Lasting{States: states, Dir: dir, Prefix: v.File.Name + "/" + backend.OwnStepName(id) + "/", Holder: v.env.IdempotencyKey()}
}
