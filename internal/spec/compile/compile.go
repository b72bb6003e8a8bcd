package compile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/spec/parse"
	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var (
	expiries = map[string]core.Expiry{"fail": core.ExpireFail, "cancel": core.ExpireCancel, "suspend": core.ExpireSuspend}
	byMode   = map[string]core.Kind{
		"for_each": core.ForEach, "while": core.While, "until": core.Until, "all": core.Parallel, "race": core.Race,
	}
)

func (w *Workflow) define(source []byte) error {
	f, root := w.File, backend.NewRoot()
	root.Timeout = f.Timeout
	root.Lists[core.MainList].Nodes = w.nodes(f.Steps)
	root.Lists[core.OnCompleteList].Nodes = w.nodes(f.OnComplete)
	root.Lists[core.OnErrorList].Nodes = w.nodes(f.OnError)
	if f.Outputs != nil {
		root.Dynamic, root.Code = true, &backend.Code{Argument: w.function(nil, (*view).outputs)}
	}
	w.definition = &backend.Definition{
		Name: f.Name, Root: root, OnTimeout: expiries[f.OnTimeout],
		Source: source, Accept: w.accept, AcceptSignal: w.AcceptSignal,
		MaskSecrets: sync.OnceFunc(w.readSecrets),
	}
	w.definition.SendsKeys = w.sendsKeys
	w.definition.Content, w.definition.InputsAfter = w.content, w.inputsAfter
	_, err := w.definition.Graph()
	return err
}

func (w *Workflow) sendsKeys(step string) bool {
	s := w.File.Find(step)
	return s != nil && s.Type == parse.Stream && w.loader.connectors.SendsKeys(s.RawConfig())
}

var secretName = regexp.MustCompile(`\bsecrets(?:\.|\[\W+)(\w+)`)

// readSecrets has the masker learn every secret that the file names.
func (w *Workflow) readSecrets() {
	for _, found := range secretName.FindAllStringSubmatch(w.text, -1) {
		_, _ = w.loader.secret(found[1]) // the step that needs it reports that
	}
}

func (w *Workflow) nodes(l *parse.List) []*core.Node {
	nodes := make([]*core.Node, len(l.Steps))
	for i, s := range l.Steps {
		nodes[i] = w.node(s)
	}
	return nodes
}

func (w *Workflow) node(s *parse.Step) *core.Node {
	code := &backend.Code{Settings: func() string { return settingsOf(s) }}
	n := &core.Node{
		ID: s.ID, After: s.After, Fallback: s.Fallback, Optional: s.Ignore, Retry: s.Retry, Timeout: s.Timeout, Code: code,
		Kind: byMode[s.Mode], Concurrency: s.Concurrency, MaxIter: s.MaxIter, StopAtMax: w.File.Dialect.StopAtMax,
	}
	for _, l := range s.Lists {
		n.Lists = append(n.Lists, &core.List{Name: l.Name, Default: l.Default, InOrder: true, Nodes: w.nodes(l)})
	}
	if s.Guard != nil {
		n.Guarded = true
		code.Guard = w.value(s, s.Guard)
	}
	switch {
	case s.Call != nil && s.Call.Action.Name == parse.RunAction:
		n.Kind, code.Child = core.Child, func(env backend.Env) (backend.Child, error) {
			child, err := w.view(env, s).child()
			return child, w.loader.masker.Error(err)
		}
	case s.Call != nil:
		code.Run = w.function(s, (*view).action)
	case s.Type == parse.Stream:
		code.Run = w.function(s, (*view).stream)
		code.Stream = streamStep{w, s}
		code.Discard = func(env backend.Env) error { return w.loader.masker.Error(w.view(env, s).checkFresh()) }
		code.Release = func(env backend.Env, completed bool) error {
			return w.loader.masker.Error(w.view(env, s).release(completed))
		}
	case s.Type == parse.Condition:
		n.Kind = core.Branch
		code.Argument = w.function(s, (*view).branch)
	case n.Kind == core.ForEach:
		code.Argument = w.function(s, (*view).items)
	case s.Type == parse.Loop:
		code.Test = w.value(s, s.Subject)
	case s.Type == parse.Reasoning:
		n.Kind = core.Decision
		code.Argument = w.function(s, (*view).question)
	case s.Type == parse.Wait:
		n.Kind = core.Sleep
		if s.RawConfig().Get("duration").Absent() {
			n.Kind = core.Await
		}
		n.Dynamic = s.RawConfig().HasTemplate()
		if n.Dynamic {
			code.Argument = w.function(s, (*view).wait)
		} else {
			n.Duration, n.Signal = parse.ReadWait(s.RawConfig(), new(yamlnode.Problems))
		}
	}
	return n
}

// function adapts a method of view. No error leaves it with a secret in it.
func (w *Workflow) function(s *parse.Step, f func(*view) ([]byte, error)) backend.Func {
	return func(env backend.Env) ([]byte, error) {
		data, err := f(w.view(env, s))
		return data, w.loader.masker.Error(err)
	}
}

func (w *Workflow) value(s *parse.Step, eval parse.Value) backend.Func {
	return w.function(s, func(v *view) ([]byte, error) {
		value, err := eval(v.env, v.lookup)
		if err != nil {
			return nil, err
		}
		return yamlnode.EncodeJSON(value)
	})
}

func (v *view) outputs() ([]byte, error) {
	filled, err := v.File.Outputs.Fill(v.env, v.lookup)
	if err != nil {
		return nil, err
	}
	return v.stored(filled.AppendJSON(nil)), nil
}

func (v *view) items() ([]byte, error) {
	value, err := v.step.Subject(v.env, v.lookup)
	if err != nil {
		return nil, err
	}
	data, err := yamlnode.EncodeJSON(value)
	if err != nil {
		return nil, err
	}
	return v.storedItems(data)
}

func (v *view) branch() ([]byte, error) {
	value, err := v.step.Subject(v.env, v.lookup)
	if err != nil {
		return nil, err
	}
	name := template.Text(value)
	data, err := yamlnode.EncodeJSON(name)
	switch {
	case err != nil || v.hasBranch(name): // the file's text shows that name anyway
		return data, err
	case v.hasBranch(v.shown(name)): // the engine compares what is shown
		return nil, fmt.Errorf("the branch %q cannot be told from a masked secret; rename it", v.shown(name))
	}
	return v.stored(data), nil
}

func (v *view) hasBranch(name string) bool {
	return slices.ContainsFunc(v.step.Lists, func(l *parse.List) bool { return l.Name == name })
}

func (v *view) wait() ([]byte, error) {
	config, err := v.step.Config.Fill(v.env, v.lookup)
	if err != nil {
		return nil, err
	}
	var problems yamlnode.Problems
	duration, signal := parse.ReadWait(config, &problems)
	switch {
	case problems.Err() != nil:
		return nil, problems.Err()
	case signal != "":
		if err := v.checkPublic("the signal's name", signal); err != nil {
			return nil, err
		}
		return yamlnode.EncodeJSON(signal)
	}
	return strconv.AppendInt(nil, int64(duration), 10), nil
}

func (v *view) question() ([]byte, error) {
	config, err := v.step.Config.Fill(v.env, v.lookup)
	if err != nil {
		return nil, err
	}
	var problems yamlnode.Problems
	asked := parse.ReadQuestion(config, &problems)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	q := core.Question{Prompt: v.shown(asked.Prompt), TargetAgent: v.shown(asked.TargetAgent), Fallback: asked.Fallback}
	if err := v.checkPublic("the fallback", asked.Fallback); err != nil {
		return nil, err
	}
	for _, o := range asked.Options {
		if err := v.checkPublic("the option", o.ID); err != nil {
			return nil, err
		}
		q.Options = append(q.Options, core.Option{ID: o.ID, Description: v.shown(o.Description)})
	}
	data := &yamlnode.Node{Kind: yamlnode.Map}
	for _, name := range v.step.RawConfig().Get("data_inject").Keys() {
		if eval := v.step.Inject[name]; eval != nil {
			value, err := eval(v.env, v.lookup)
			if err != nil {
				return nil, err
			}
			data = data.With(name, yamlnode.FromValue(value, yamlnode.Pos{}))
		}
	}
	q.Data = data.AppendJSON(nil)
	if v.metSecret() {
		q.Data = v.loader.masker.JSON(q.Data)
	}
	return yamlnode.EncodeJSON(q)
}
