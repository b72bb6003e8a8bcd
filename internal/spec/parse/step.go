package parse

import (
	"cmp"
	"regexp"

	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var validID = regexp.MustCompile(`^[\pL\pN_][\pL\pN_-]*$`)

func (r *reader) list(n *yamlnode.Node, what string, parent *Step, mayBeEmpty bool) *List {
	l := &List{parent: parent, byID: map[string]*Step{}}
	if n.Is(yamlnode.Map) {
		r.Add(n.Pos, `%s must be a list, not a map; start each step with "- id: NAME"`, what)
		return l
	}
	items := r.List(r.constant(n, what), what)
	if n.Is(yamlnode.List) && len(items) == 0 && !mayBeEmpty {
		r.Add(n.Pos, "%s needs at least one step", what)
	}
	for _, item := range items {
		if item.Kind == yamlnode.Map {
			r.add(l, item)
		} else {
			r.Add(item.Pos, `a step must be a map with an "id", not %s`, item.Describe())
		}
	}
	return l
}

func (r *reader) add(l *List, n *yamlnode.Node) {
	n = r.respellStep(n)
	r.Map(n, "a step", decl.NamesOf(stepKeys)...)
	s := &Step{Pos: n.Pos, node: n, list: l, index: len(l.Steps), reasons: map[string]yamlnode.Pos{}}
	l.Steps = append(l.Steps, s)
	if id := r.Require(n, "a step", "id"); !id.Absent() {
		s.ID = r.String(id, "id")
		if !validID.MatchString(s.ID) {
			r.Add(id.Pos, `the id %s may hold only letters, digits, "_" and "-"`, id.Describe())
		}
		if first := l.byID[s.ID]; first != nil {
			r.Add(id.Pos, "the id %q is taken by the step on line %d; give each its own", s.ID, first.Pos.Line)
		} else {
			l.byID[s.ID] = s
		}
	}
	s.Timeout = r.Duration(r.constant(n.Get("timeout"), "timeout"), "timeout")
	r.retry(s, r.constant(n.Get("retry"), "retry"))
	r.onError(s, r.constant(n.Get("on_error"), "on_error"))
	r.typed(s)
}

func (r *reader) retry(s *Step, n *yamlnode.Node) {
	for _, key := range n.Keys() {
		r.constant(n.Get(key), key)
	}
	s.Retry = decl.ReadRetry(n, r.Problems)
}

func (r *reader) onError(s *Step, n *yamlnode.Node) {
	if n.Is(yamlnode.String) {
		n = (&yamlnode.Node{Pos: n.Pos}).With("strategy", n)
	}
	if !r.Map(n, "on_error", decl.NamesOf(onErrorKey.Keys)...) {
		return
	}
	fallback := r.constant(n.Get("fallback_step"), "fallback_step")
	switch r.Choice(r.constant(n.Get("strategy"), "strategy"), "strategy", errorStrategies...) {
	case "fallback_step":
		r.Require(n, "this strategy", "fallback_step")
	case "":
	default:
		s.Ignore = n.Get("strategy").Text == "ignore"
		if !fallback.Absent() {
			r.Add(fallback.Pos, "fallback_step is used only with strategy: fallback_step")
		}
		return
	}
	s.Fallback = r.String(fallback, "fallback_step")
}

// typed reads what depends on the step's type.
func (r *reader) typed(s *Step) {
	n := s.node
	s.Type = Action
	if !n.Get("type").Absent() {
		s.Type = r.Choice(r.constant(n.Get("type"), "type"), "type", stepTypes...)
	}
	config := r.constant(n.Get("config"), "config")
	switch s.Type {
	case "":
		return
	case Action:
		if config.Absent() {
			s.Call = r.call(r.Require(n, "an action step", "action"))
		} else {
			r.Add(config.Pos, `an action step takes "params", not "config"; for another kind of step, set "type"`)
		}
		return
	}
	for _, f := range n.Fields {
		if (f.Key == "action" || f.Key == "params") && !f.Value.Absent() {
			r.Add(f.Pos, `a %s step takes "config", not %q`, s.Type, f.Key)
		}
	}
	r.Require(n, "a "+s.Type+" step", "config")
	if !r.Map(config, "the config of a "+s.Type+" step", decl.NamesOf(configKeys[s.Type])...) {
		return
	}
	switch s.Type {
	case Condition:
		r.condition(s, config)
	case Loop:
		r.loop(s, config)
	case Parallel:
		r.parallel(s, config)
	}
}

func (r *reader) condition(s *Step, config *yamlnode.Node) {
	r.Require(config, "a condition step", "expression")
	branches, otherwise := r.constant(config.Get("branches"), "branches"), config.Get("default")
	if otherwise.Absent() {
		r.Require(config, "a condition step", "branches")
	}
	if r.Map(branches, "branches") {
		for _, f := range branches.Fields {
			if f.Key == "default" && !otherwise.Absent() {
				r.Add(f.Pos, `a branch called "default" clashes with the default branch; keep one`)
			} else if f.Key == "default" {
				r.Warn(f.Pos, `this branch is taken only for the text "default"; `+
					`to catch all other values, put "default" beside "branches"`)
			}
			s.Lists = append(s.Lists, r.branch(f.Value, s))
			s.Lists[len(s.Lists)-1].Name = f.Key
		}
	}
	if !otherwise.Absent() {
		l := r.branch(otherwise, s)
		l.Name, l.Default = "default", true
		s.Lists = append(s.Lists, l)
	}
}

func (r *reader) branch(n *yamlnode.Node, parent *Step) *List {
	if n.Kind == yamlnode.Null {
		n = &yamlnode.Node{Kind: yamlnode.List, Pos: n.Pos}
	}
	return r.list(n, "a branch", parent, r.file.Dialect.EmptyBranch)
}

func (r *reader) loop(s *Step, config *yamlnode.Node) {
	get := func(key string) *yamlnode.Node { return r.constant(config.Get(key), key) }
	s.Lists = []*List{r.list(r.Require(config, "a loop", "body"), "body", s, false)}
	s.MaxIter = r.Count(get("max_iter"), "max_iter", 1)
	s.Concurrency = r.Count(get("concurrency"), "concurrency", 1)
	s.Mode = "for_each"
	if !config.Get("mode").Absent() {
		s.Mode = r.Choice(get("mode"), "mode", loopModes...)
	}
	needed, unused := "over", []string{"condition"}
	switch s.Mode {
	case "":
		return
	case "while", "until":
		needed, unused = "condition", []string{"over", "concurrency"}
	}
	r.Require(config, "a loop with mode "+s.Mode, needed)
	for _, key := range unused {
		if n := config.Get(key); !n.Absent() {
			r.Add(n.Pos, "a loop with mode %s takes no %q; remove it or change the mode", s.Mode, key)
		}
	}
}

func (r *reader) parallel(s *Step, config *yamlnode.Node) {
	s.Mode = cmp.Or(r.Choice(r.constant(config.Get("mode"), "mode"), "mode", parallelModes...), "all")
	branches := r.constant(r.Require(config, "a parallel step", "branches"), "branches")
	for _, branch := range r.List(branches, "branches") {
		if branch.Kind == yamlnode.Map { // a lone step
			branch = &yamlnode.Node{Kind: yamlnode.List, Pos: branch.Pos, Items: []*yamlnode.Node{branch}}
		}
		s.Lists = append(s.Lists, r.branch(branch, s))
	}
	if branches.Is(yamlnode.List) && len(s.Lists) == 0 {
		r.Add(branches.Pos, "a parallel step needs at least one branch")
	}
}
