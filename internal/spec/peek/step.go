package peek

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/location"
	"github.com/millrace/millrace/internal/spec/parse"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// Options are those of [Step].
type Options struct {
	Inputs map[string]any // with their defaults
	Rows   int
	// Call lets call stages run their actions.
	Call  bool
	Words Words
	// ServerDir is set if a server looks on behalf of a client. Relative paths then start there, and no pipe is read.
	ServerDir string
}

// Words are what the user writes to choose a step and to allow calls. Messages name them.
type Words struct{ Step, Call string }

// WrongStep is the error for an id that names no stream step.
type WrongStep struct{ error }

// Step returns the first rows that a stream step would give each of its outputs. The id may be
// empty if the file has one such step. Secrets are masked.
func Step(ctx context.Context, w *compile.Workflow, id string, opts Options) (*Result, error) {
	s, err := findStep(w.File, id, opts.Words.Step)
	if err != nil {
		return nil, WrongStep{err}
	}
	config, env, err := w.Rehearse(ctx, s, opts.Inputs, spareParts(s.RawConfig()))
	if err != nil {
		return nil, err
	}
	if opts.ServerDir != "" {
		env.Dir, env.Stdin = opts.ServerDir, nil
		if err := refusePipes(config, env); err != nil {
			return nil, env.Sealer.Masker().Error(err)
		}
	}
	r := &rewriter{Options: opts}
	result, err := run(ctx, r.rewrite(config), env, opts.Rows)
	if err != nil {
		return nil, err
	}
	result.keep(opts.Rows)
	if len(result.Bad) > 0 && !toleratesBad(config) {
		r.warn("a run would fail at the first bad row (on_bad_row can skip such rows or set them aside)")
	}
	result.Notes = append(result.Notes, r.notes...)
	return result, nil
}

func findStep(file *parse.File, id, option string) (*parse.Step, error) {
	var all, named []*parse.Step
	var ids []string
	file.Walk(func(s *parse.Step) {
		if s.Type == parse.Stream {
			all, ids = append(all, s), append(ids, s.ID)
		}
		if s.ID == id {
			named = append(named, s)
		}
	})
	if found := file.Find(id); found != nil {
		named = []*parse.Step{found}
	}
	switch {
	case len(all) == 0:
		return nil, fmt.Errorf("the workflow %q has no stream step, and so no rows to show", file.Name)
	case id == "" && len(all) == 1:
		return all[0], nil
	case id == "":
		return nil, fmt.Errorf("choose a step with %s: %s", option, strings.Join(ids, ", "))
	case len(named) == 0:
		return nil, fmt.Errorf("%s: there is no step %q%s", option, id, suggest.Tail(id, ids))
	case len(named) > 1:
		return nil, fmt.Errorf("%s: several nested steps are called %q; give the full id, as in parent.branch_0.%[2]s", option, id)
	case named[0].Type != parse.Stream:
		return nil, fmt.Errorf("%s: %q is no stream step, and so has no rows; choose from %s", option, id, strings.Join(ids, ", "))
	}
	return named[0], nil
}

// refusePipes looks at every source of a step, also that of a join or a lookup.
func refusePipes(config *yamlnode.Node, env step.Env) (err error) {
	client := location.Client{Dir: env.Dir, Fence: env.Fence}
	env.Connectors.Walk(config, func(t decl.Type, source *yamlnode.Node) {
		if t != decl.Source || !source.Is(yamlnode.Map) {
			return
		}
		for _, connector := range source.Fields {
			if path := cmp.Or(connector.Value.Get("path"), connector.Value); path.Is(yamlnode.String) {
				err = cmp.Or(err, client.RefusePipe(path.Text))
			}
		}
	})
	return err
}

// spareParts lists what a peek does without, so that it needs no secret of a target.
func spareParts(config *yamlnode.Node) []*yamlnode.Node {
	spare := []*yamlnode.Node{config.Get("on_bad_row"), config.Get("max_bad_rows"), config.Get("checkpoint_every")}
	for _, to := range step.Entries(config.Get("to")) {
		for _, field := range to.Fields {
			if field.Key != "stages" {
				spare = append(spare, field.Value)
			}
		}
	}
	return spare
}
