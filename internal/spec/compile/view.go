package compile

import (
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"strconv"
	"time"

	"github.com/millrace/millrace/internal/base/sealed"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/spec/parse"
	"github.com/millrace/millrace/internal/spec/secret"
	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// A view is what the templates of one step of one run can read: inputs, earlier steps, the loop's item and
// secrets. It notes whether they have met a secret, so that what is stored can be sealed.
type view struct {
	*Workflow
	env  backend.Env
	step *parse.Step // nil for the run's outputs

	row         func() (any, error) // in a call stage
	rowRoot     string              // its name: row, or for a batch rows
	rowKey      string
	rowRepeated bool
	rowWarn     func(string)

	// Whether its templates have read a secret, and a stored value that holds one.
	readSecret, readSealed bool
}

func (w *Workflow) view(env backend.Env, s *parse.Step) *view {
	return &view{Workflow: w, env: env, step: s}
}

// lookup is the [template.Scope]. It computes only what it is asked for.
func (v *view) lookup(root, name string) (any, error) {
	switch {
	case root == "status":
		return v.status(name), nil
	case root == "steps" && name != "":
		return v.output(name)
	case root == "vars":
		return v.loader.settings.Vars.Lookup(name)
	case root == "secrets" && name != "":
		v.readSecret = true
		return v.loader.secret(name)
	case root == "context" && name != "":
		if data, found := v.env.Context()[name]; found { // the other values may need a secret that is gone
			return v.decode(data)
		}
	}
	whole, err := v.root(root)
	if err != nil || name == "" {
		return whole, err
	}
	value, err := template.Child(whole, template.Path{root}, name)
	switch {
	case err == nil || root != "inputs" || !v.File.Dialect.Forgiving:
		return value, err
	case v.File.Inputs.Is(name, "string"):
		return "", nil
	}
	return template.Void{}, nil
}

func (v *view) root(root string) (any, error) {
	switch root {
	case "inputs":
		return v.decode(v.env.Input())
	case "steps":
		return v.earlierSteps()
	case "context":
		return v.context()
	case "secrets":
		return nil, errors.New("secrets are read one at a time, as in secrets.API_TOKEN")
	case "workflow":
		at := v.scheduledAt()
		return map[string]any{
			"run_id": v.env.Header().ID, "name": v.File.Name, "dir": filepath.Dir(v.Path),
			"scheduled_at": at.Format(time.RFC3339), "date": at.Format(time.DateOnly),
		}, nil
	case "step":
		id, attempt := v.env.Step()
		return map[string]any{"id": id, "attempt": number(attempt), "idempotency_key": v.idempotencyKey()}, nil
	case "error":
		step, message := v.env.Failure()
		return map[string]any{"step": step, "message": message}, nil
	case "loop":
		if data, index, ok := v.env.Iteration(); ok {
			item, err := v.decode(data)
			return map[string]any{"item": item, "index": number(index)}, err
		}
	case "row", "rows":
		if root == v.rowRoot {
			return v.row()
		}
	}
	return nil, template.Missing("%s is not available here", root)
}

func number(n int) json.Number { return json.Number(strconv.Itoa(n)) }

func (v *view) dir() string { return v.env.Header().Labels[DirLabel] }

func (v *view) idempotencyKey() string {
	if v.row != nil {
		return v.rowKey
	}
	return v.env.IdempotencyKey()
}

func (v *view) scheduledAt() time.Time {
	header := v.env.Header()
	if at, err := time.Parse(time.RFC3339, header.Labels[TimeLabel]); err == nil {
		return at
	}
	return header.Created.Std()
}

func (v *view) status(id string) string {
	switch peer, found := v.env.Peek(id); {
	case !found: // its branch was not taken
		return core.Skipped.String()
	case peer.Phase == core.Recovering: // as its fallback sees it
		return core.Failed.String()
	case peer.Phase == core.Pending || peer.Phase >= core.Completed:
		return peer.Phase.String()
	}
	return core.Running.String()
}

func (v *view) output(id string) (any, error) {
	switch peer, found := v.env.Peek(id); {
	case found && peer.Phase == core.Completed:
		return v.decode(peer.Output)
	case v.File.Dialect.Forgiving:
		return template.Void{}, nil
	}
	return nil, template.Missing("step %q has no output, since its status is %s; "+
		"test status('%[1]s') == 'completed' first", id, v.status(id))
}

// earlierSteps serves steps[name] with a computed name. It holds only the steps
// that always end first, so that the result never depends on timing.
func (v *view) earlierSteps() (any, error) {
	steps := map[string]any{}
	for _, l := range v.File.Around(v.step) {
		for _, s := range l.Steps {
			if peer, _ := v.env.Peek(s.ID); peer.Ancestor && peer.Phase == core.Completed {
				var err error
				steps[s.ID], err = v.decode(peer.Output)
				if err != nil {
					return nil, err
				}
			}
		}
	}
	return steps, nil
}

func (v *view) context() (any, error) {
	values := map[string]any{}
	for key, data := range v.env.Context() {
		name, err := v.loader.sealer.OpenName(key)
		if err != nil {
			return nil, err
		}
		v.readSealed = v.readSealed || name != key
		values[name], err = v.decode(data)
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// variables is [action.Call.Variables] for one call.
func (v *view) variables(call *parse.Call) (map[string]any, error) {
	named := map[string]map[string]any{"steps": {}, "secrets": {}}
	for _, path := range call.Reads {
		value, err := v.namedVariable(path[0], path[1])
		if err != nil {
			return nil, err
		}
		named[path[0]][path[1]] = value
	}
	inputs, err := v.root("inputs")
	if err != nil {
		return nil, err
	}
	all := map[string]any{}
	if byName, ok := inputs.(map[string]any); ok {
		maps.Copy(all, byName)
	}
	all["inputs"], all["steps"], all["secrets"] = inputs, named["steps"], named["secrets"]
	for _, root := range []string{"workflow", "step", "context", "loop", "row", "rows", "error"} {
		if _, isInput := all[root]; isInput {
			continue
		}
		value, err := v.root(root)
		if errors.Is(err, secret.ErrSealed) {
			return nil, err
		}
		if err == nil {
			all[root] = value
		}
	}
	if _, isInput := all["vars"]; !isInput {
		all["vars"], _ = v.lookup("vars", "") // the map is always there
	}
	if loop, ok := all["loop"]; ok {
		all["iter"] = loop
	}
	return all, nil
}

// namedVariable returns a step or a secret, or nil if it is missing.
func (v *view) namedVariable(root, name string) (any, error) {
	if root != "steps" {
		value, err := v.lookup(root, name)
		if _, missing := errors.AsType[*template.MissingError](err); missing {
			return nil, nil
		}
		return value, err
	}
	peer, found := v.env.Peek(name)
	if !found || peer.Phase != core.Completed {
		return nil, nil
	}
	output, err := v.decodeOnce(peer.Output)
	if output.asStep != nil {
		return output.asStep(), err
	}
	return withOutputKey(output.value), err
}

// withOutputKey makes both steps.id.x and steps.id.output.x work.
func withOutputKey(output any) map[string]any {
	step := map[string]any{}
	if fields, ok := output.(map[string]any); ok {
		maps.Copy(step, fields)
	}
	step["output"] = output
	return step
}

// decode returns a value that other steps may share, so it must not be changed.
func (v *view) decode(data []byte) (any, error) {
	result, err := v.decodeOnce(data)
	return result.value, err
}

func (v *view) decodeOnce(data []byte) (result decodedValue, err error) {
	if len(data) < worthKeeping {
		result, err = v.loader.decode(data)
	} else {
		result, err = decodedIn(v.env).get(data, v.loader.decode)
	}
	v.readSealed = v.readSealed || result.wasSealed
	return result, err
}

// decodedIn returns the values that the steps of a run have decoded so far.
func decodedIn(env backend.Env) *decoded {
	values, found := env.Memo().Load().(*decoded)
	if !found {
		values = new(decoded)
		env.Memo().Store(values)
	}
	return values
}

// decode reads a stored value, and puts its secrets back.
func (l *Loader) decode(stored []byte) (decodedValue, error) {
	data, err := l.sealer.OpenJSON(stored)
	if err != nil {
		return decodedValue{}, err
	}
	value, err := yamlnode.DecodeJSON(data)
	return decodedValue{value: value, wasSealed: sealed.In(stored)}, err
}
