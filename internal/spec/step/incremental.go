package step

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/millrace/millrace/internal/data/incremental"
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// StateName is the key of incremental that every source has.
var StateName = decl.Key{Name: "name", Type: decl.String, Description: "The state's name; by default that of the workflow, the step and the source."}

// CursorKey declares incremental for a source that has a cursor.
var CursorKey = decl.Key{
	Name: "incremental", Type: decl.Map, Description: "Read only what earlier runs have not.",
	Keys: []decl.Key{
		{Name: "cursor", Type: decl.String, Required: true, Description: "The column that grows as rows are added or changed."},
		{Name: "initial", Type: decl.String, Description: "The least cursor to read in the first run."},
		{Name: "key", Type: decl.Names, Description: "The columns that tell apart the rows which share a cursor."},
		{Name: "lag", Type: decl.String, Description: "Read this far back again, as 1h or 1000, for rows that commit late. It needs upsert."},
		StateName,
	},
}

// Cursor reads what [CursorKey] declares. It returns nil if that is absent.
func (p *Parser) Cursor(settings *yamlnode.Node) (_ *incremental.Options, key []string) {
	n := settings.Get("incremental")
	if n.Absent() {
		return nil, nil
	}
	options := &incremental.Options{Cursor: p.Filled(n, "cursor")}
	options.Initial = incremental.NewValue(p.Text(n, "initial"), n.Get("initial").Is(yamlnode.Number))
	if err := options.Initial.Check(); err != nil {
		p.Add(n.Get("initial").Pos, "initial: %v; write it as 2026-03-04", err)
	}
	switch lag := p.Text(n, "lag"); {
	case lag == "0":
	case incremental.IsAmount(lag):
		options.Lag.Amount = lag
	case lag != "":
		options.Lag.Span = p.Duration(n.Get("lag"), "lag")
	}
	if _, err := options.Lag.Before(options.Initial); err != nil {
		p.Add(n.Get("lag").Pos, "%v", err)
	}
	if key = p.Columns(n.Get("key"), "key"); len(key) == 0 {
		key = nil
	}
	return options, key
}

// SetIncrement says that the source which is being read is incremental.
func (p *Parser) SetIncrement(settings *yamlnode.Node, increment pipeline.Increment) {
	n := settings.Get("incremental")
	if p.hasSource {
		p.Add(n.Pos, "only the step's own from can be incremental; a second input is read whole each time")
		return
	}
	if n.Is(yamlnode.Map) {
		increment.Name = p.Filled(n, "name")
	}
	p.increment = &increment
}

// Relative returns a path as it would be written from the step's folder, if it lies within that.
func (p *Parser) Relative(path string) string {
	if relative, err := filepath.Rel(p.env.Dir, path); err == nil && filepath.IsAbs(path) && filepath.IsLocal(relative) {
		path = relative
	}
	return filepath.ToSlash(filepath.Clean(path))
}

// IsIncremental reports whether a config has, or a template may give it, such a source.
func (c Connectors) IsIncremental(config *yamlnode.Node) bool {
	_, settings := c.named(config.Get("from"))
	given := settings.Get("incremental")
	return !given.Absent() && (!given.Is(yamlnode.Bool) || given.Text != "false")
}

// checkIncremental refuses what would lose rows.
func (p *Parser) checkIncremental(plan *pipeline.Plan, config *yamlnode.Node) {
	outputs, cursor := outputs(config), plan.Increment.Cursor
	for i, sink := range plan.Sinks() {
		_, settings := p.env.Connectors.named(outputs[i])
		if sink == nil || settings.Get("mode").IsTemplate() {
			continue
		}
		traits, isForRows := sink.Traits(), i < len(plan.Branches)
		switch file, isFile := sink.(interface{ Overwrites() string }); {
		case traits.Replaces && isForRows:
			p.Add(outputs[i].Pos, "an incremental source gives only what is new, so mode: replace would delete the rows "+
				"of earlier runs; use mode: upsert or insert, or leave incremental out")
		case cursor != nil && cursor.Lag != (incremental.Lag{}) && isForRows && !traits.Upserts:
			p.Add(outputs[i].Pos, "%v; set mode: upsert, or leave lag out", incremental.ErrLagRepeats)
		case isForRows && traits.Upserts && aggregates(slices.Concat(plan.Stages, plan.Branches[i].Stages)):
			p.Warn(outputs[i].Pos, "aggregate sees only the rows of one run, so the upsert replaces a group's stored figures "+
				"with those of its new rows; if a group can span runs, load the rows into a table and aggregate that in a second step")
		case isFile && isForRows && file.Overwrites() != "" && !settings.HasTemplate() && p.env.Refill == nil:
			p.Warn(outputs[i].Pos, "each run of an incremental step overwrites %s with only its new rows; %s", file.Overwrites(), pipeline.KeepEachRun)
		}
	}
	stages := plan.Stages
	if len(plan.Branches) == 1 {
		stages = slices.Concat(stages, plan.Branches[0].Stages)
	}
	for _, s := range stages {
		if _, waitsForAll := s.Stage.(op.Blocking); waitsForAll {
			break
		}
		if s.IsLimit() {
			p.Add(config.Pos, "with an incremental source, the rows that limit leaves out would count as loaded; "+
				"take it out, or try the step with millrace peek")
		}
	}
}

func aggregates(stages []pipeline.Step) bool {
	return slices.ContainsFunc(stages, func(s pipeline.Step) bool {
		switch s.Stage.(type) {
		case *op.Aggregate, *op.Windowed:
			return true
		}
		return false
	})
}

func (e *Env) runIncremental(ctx context.Context, plan *pipeline.Plan, config *yamlnode.Node) (pipeline.Result, error) {
	if e.Public != nil {
		if public := parse(e.Public(), e, new(yamlnode.Problems)).Increment; public != nil {
			public.Place, public.Cursor = plan.Increment.Place, plan.Increment.Cursor
			plan.Increment = public
		}
	}
	return pipeline.RunIncremental(ctx, plan, e.Env, func(cursor incremental.Value) (_ *pipeline.Plan, err error) {
		filled := config
		if e.Refill != nil {
			value, _ := yamlnode.DecodeJSON(cursor.JSON()) // it has just been written
			if filled, err = e.Refill(value); err != nil {
				return nil, err
			}
		}
		return e.plan(filled)
	})
}
