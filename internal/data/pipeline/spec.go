package pipeline

import (
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/data/expr"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// A spec is a parsed config. It serves one run, as its stages keep what planning finds.
type spec struct {
	from     source
	fromKind string // the connector's name
	stages   []step
	branches []branch
	bad      badRowPolicy
	every    time.Duration
}

// A branch is an output and the stages that lead to it alone.
type branch struct {
	stages []step
	to     sink
	kind   string
	meter  *meter
}

// A step is a stage and where it was written.
type step struct {
	stage
	name string
	pos  yamlnode.Pos
	// checksum tells whether saved state was made by the same settings.
	checksum uint32
	meter    *meter // nil for a step that the user did not write
}

type badRowPolicy struct {
	tolerate bool
	to       sink // nil to skip them
	kind     string
	// most and percent are -1 if they are not set.
	most    int64
	percent float64
}

type parser struct {
	*yamlnode.Problems
	readsStdin bool
	written    map[string]bool
}

var stageParsers = map[string]func(*parser, *yamlnode.Node) stage{
	"filter": parseFilter, "check": parseCheck, "set": parseSet,
	"select": parseSelect, "drop": parseDrop, "rename": parseRename,
	"dedupe": parseDedupe, "aggregate": parseAggregate, "lookup": parseLookup,
	"sort": parseSort, "limit": parseLimit, "explode": parseExplode, "jq": parseJQ, "call": parseCall,
}

func parse(config *yamlnode.Node, problems *yamlnode.Problems) *spec {
	p, s := &parser{Problems: problems, written: map[string]bool{}}, &spec{}
	const what = "a stream step's config"
	if config == nil {
		config = &yamlnode.Node{}
	}
	p.Map(config, what, "from", "stages", "to", "on_bad_row", "max_bad_rows", "checkpoint_every")
	s.from = p.source(p.Require(config, what, "from"), "from")
	s.fromKind = connectorName(config.Get("from"))
	s.stages = p.stages(config.Get("stages"))
	to := p.Require(config, what, "to")
	if to.Is(yamlnode.List) && len(to.Items) == 0 {
		p.Add(to.Pos, "to needs at least one output, such as { csv: out.csv }")
	}
	for _, entry := range entries(to) {
		s.branches = append(s.branches, branch{stages: p.stages(entry.Get("stages")), to: p.sink(entry, "to", "stages"), kind: connectorName(entry)})
	}
	s.bad = p.badRowPolicy(config.Get("on_bad_row"), config.Get("max_bad_rows"))
	every := config.Get("checkpoint_every")
	if s.every = p.Duration(every, "checkpoint_every"); s.every == 0 {
		s.every = time.Second
	}
	return s
}

func (p *parser) stages(list *yamlnode.Node) []step {
	var steps []step
	for _, item := range p.List(list, "stages") {
		if !item.Absent() && !p.Map(item, "a stage") {
			continue
		}
		if len(item.Fields) != 1 {
			p.Add(item.Pos, "a stage has exactly one key, such as filter or set; start each stage with its own dash")
			continue
		}
		field := item.Fields[0]
		switch parseStage := stageParsers[field.Key]; {
		case parseStage == nil:
			p.Unknown(field.Pos, "stage", field.Key, slices.Sorted(maps.Keys(stageParsers)))
		case field.Value.Absent() || field.Value.Kind >= yamlnode.List && len(field.Value.Items)+len(field.Value.Fields) == 0:
			p.Add(field.Pos, "the %s stage is empty; fill it in or remove it", field.Key)
		default:
			steps = append(steps, step{stage: parseStage(p, field.Value), name: field.Key, pos: field.Pos, checksum: crc32.ChecksumIEEE(item.AppendJSON(nil))})
		}
	}
	return steps
}

func (p *parser) badRowPolicy(on, limit *yamlnode.Node) badRowPolicy {
	bad := badRowPolicy{most: -1, percent: -1}
	if on.Is(yamlnode.Map) {
		p.Map(on, "on_bad_row", "to")
		bad.tolerate, bad.to = true, p.sink(p.Require(on, "on_bad_row", "to"), "on_bad_row's to")
		bad.kind = connectorName(on.Get("to"))
		if lines := on.Get("to").Get("lines"); lines != nil {
			p.Add(lines.Pos, "a bad row has five columns and lines writes one; use jsonl or csv")
		}
	} else {
		bad.tolerate = p.Choice(on, "on_bad_row", "fail", "skip") == "skip"
	}
	if limit.Absent() || limit.IsTemplate() {
		return bad
	}
	if !bad.tolerate && !on.IsTemplate() {
		p.Add(limit.Pos, "max_bad_rows needs on_bad_row: skip or on_bad_row: { to: … }; without that the first bad row fails the step")
	}
	var err error
	share, isShare := strings.CutSuffix(limit.Text, "%")
	if !isShare {
		bad.most = int64(p.Count(limit, "max_bad_rows", 0))
	} else if bad.percent, err = strconv.ParseFloat(strings.TrimSpace(share), 64); err != nil || !(bad.percent >= 0 && bad.percent <= 100) {
		p.Add(limit.Pos, "max_bad_rows must be a count, or a percentage from 0%% to 100%%, not %s", limit.Describe())
	}
	return bad
}

// fields returns the entries of what must be a map.
func (p *parser) fields(n *yamlnode.Node, what string) []yamlnode.Field {
	if !p.Map(n, what) {
		return nil
	}
	return n.Fields
}

// expr returns nil after a mistake, and for a template.
func (p *parser) expr(n *yamlnode.Node, what string) *expr.Expr {
	switch {
	case n.IsTemplate():
		return nil
	case n.Kind == yamlnode.List || n.Kind == yamlnode.Map:
		p.Add(n.Pos, "%s must be an expression, not %s; put it in quotes", what, n.Describe())
		return nil
	}
	source := n.Text
	if n.Absent() {
		source = "nil"
	}
	e, err := expr.Compile(source)
	if err != nil {
		p.Add(n.Pos, "%s has an invalid expression %q: %v", what, source, err)
		return nil
	}
	return e
}
