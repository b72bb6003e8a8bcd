package step

import (
	"math"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// Config declares a stream step's config.
var Config = decl.Key{Name: "a stream step's config", Type: decl.Map, Keys: []decl.Key{
	{Name: "from", Type: decl.Source, Required: true, Description: "Where rows come from."},
	{Name: "stages", Description: "What is done to each row, in order."},
	{Name: "to", Required: true, Description: "Where rows go: one connector or a list."},
	{Name: "on_bad_row", Description: "fail, skip, or { to: … }."},
	{Name: "max_bad_rows", Description: "A count or a percentage."},
	{Name: "checkpoint_every", Type: decl.Duration, Description: "The time between checkpoints."},
	{Name: "memory", Type: decl.Size, Description: "What all stages may keep in memory; past it they use the disk. 512MB by default."},
}}

func parse(config *yamlnode.Node, env *Env, problems *yamlnode.Problems) *pipeline.Plan {
	if config == nil {
		config = &yamlnode.Node{}
	}
	Config.CheckKeys(config, problems)
	p, plan := &Parser{Problems: problems, env: env, claimed: map[string]bool{}}, &pipeline.Plan{}
	plan.From, plan.FromKind = p.source(config.Get("from"), "from")
	plan.Increment, p.hasSource = p.increment, true
	plan.Stages = p.stages(config.Get("stages"))
	to := config.Get("to")
	if to.Is(yamlnode.List) && len(to.Items) == 0 {
		p.Add(to.Pos, "to needs at least one output, such as { csv: out.csv }")
	}
	for _, entry := range Entries(to) {
		branch := pipeline.Branch{Stages: p.stages(entry.Get("stages"))}
		branch.To, branch.Kind = p.sink(entry, "to", "stages")
		plan.Branches = append(plan.Branches, branch)
	}
	plan.BadRows = p.badRowPolicy(config.Get("on_bad_row"))
	p.limitBadRows(&plan.BadRows, config)
	plan.CheckpointEvery = p.Duration(config.Get("checkpoint_every"), "checkpoint_every")
	plan.Memory = p.Bytes(config, "memory")
	if plan.Increment != nil {
		p.checkIncremental(plan, config)
	}
	return plan
}

func (p *Parser) badRowPolicy(on *yamlnode.Node) pipeline.BadRowPolicy {
	bad := pipeline.BadRowPolicy{Most: -1, Percent: -1}
	if !on.Is(yamlnode.Map) {
		bad.Tolerate = p.Choice(on, "on_bad_row", "fail", "skip") == "skip"
		return bad
	}
	p.Map(on, "on_bad_row", "to")
	bad.Tolerate = true
	bad.To, bad.Kind = p.sink(p.Require(on, "on_bad_row", "to"), "on_bad_row's to")
	if c, settings := p.env.Connectors.named(on.Get("to")); c != nil && c.OneColumn {
		p.Add(settings.Pos, "a bad row has five columns and %s writes one; use jsonl or csv", c.Name)
	}
	return bad
}

func (p *Parser) limitBadRows(bad *pipeline.BadRowPolicy, config *yamlnode.Node) {
	limit := config.Get("max_bad_rows")
	if limit.Absent() || limit.IsTemplate() {
		return
	}
	if !bad.Tolerate && !config.Get("on_bad_row").IsTemplate() {
		p.Add(limit.Pos, "max_bad_rows needs on_bad_row: skip or on_bad_row: { to: … }; "+
			"without that the first bad row fails the step")
	}
	share, isShare := strings.CutSuffix(limit.Text, "%")
	if !isShare {
		bad.Most = int64(p.Count(limit, "max_bad_rows", 0))
		return
	}
	percent, err := strconv.ParseFloat(strings.TrimSpace(share), 64)
	if err != nil || math.IsNaN(percent) || percent < 0 || percent > 100 {
		p.Add(limit.Pos, "max_bad_rows must be a count, or a percentage from 0%% to 100%%, not %s", limit.Describe())
	}
	bad.Percent = percent
}
