package step

import (
	"hash/crc32"

	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// A stage declares one kind of entry of `stages`.
type stage struct {
	decl.Key
	// build gets a value that has been checked against Key, and may still hold mistakes or templates.
	build func(*Parser, *yamlnode.Node) op.Stage
}

// stages lists them all, in order of name.
var stages = []stage{
	aggregateStage, callStage, checkStage, dedupeStage, dropStage, explodeStage, filterStage, flattenStage, joinStage,
	jqStage, limitStage, lookupStage, overStage, pivotStage, renameStage, selectStage, setStage, sortStage, topStage, unpivotStage,
}

// Stages declares the value of each stage.
func Stages() []decl.Key {
	keys := make([]decl.Key, len(stages))
	for i, s := range stages {
		keys[i] = s.Key
	}
	return keys
}

func findStage(name string) *stage {
	for i := range stages {
		if stages[i].Name == name {
			return &stages[i]
		}
	}
	return nil
}

func (p *Parser) stages(list *yamlnode.Node) []pipeline.Step {
	var steps []pipeline.Step
	for _, item := range p.List(list, "stages") {
		if !item.Absent() && !p.Map(item, "a stage") {
			continue
		}
		if len(item.Fields) != 1 {
			p.Add(item.Pos, "a stage has exactly one key, such as filter or set; start each stage with its own dash")
			continue
		}
		field := item.Fields[0]
		switch declared := findStage(field.Key); {
		case declared == nil:
			p.Unknown(field.Pos, "stage", field.Key, decl.NamesOf(Stages()))
		case isEmpty(field.Value):
			p.Add(field.Pos, "the %s stage is empty; fill it in or remove it", field.Key)
		default:
			steps = append(steps, p.steps(declared, item)...)
		}
	}
	return steps
}

func isEmpty(n *yamlnode.Node) bool {
	return n.Absent() || n.Kind >= yamlnode.List && len(n.Items)+len(n.Fields) == 0
}

func (p *Parser) steps(declared *stage, item *yamlnode.Node) []pipeline.Step {
	field := item.Fields[0]
	declared.Check(field.Value, p.Problems)
	s := pipeline.Step{Name: field.Key, Place: field.Key, Checksum: crc32.ChecksumIEEE(item.AppendJSON(nil))}
	if pos := field.Pos.String(); pos != "" {
		s.Place = pos + ": " + s.Name
	}
	value := declared.Expand(field.Value)
	for _, key := range declared.Keys {
		if key.Type == decl.Source {
			s.Input, _ = p.source(value.Get(key.Name), s.Name+"'s "+key.Name)
		}
		if key.Name == "stages" {
			s.InputStages = p.inputStages(value.Get(key.Name))
		}
	}
	s.Stage = declared.build(p, value)
	if parts, ok := s.Stage.(inTwoParts); ok {
		first := s
		first.Stage, first.IsPart, s.Stage = parts.first, true, parts.Stage
		return []pipeline.Step{first, s}
	}
	return []pipeline.Step{s}
}

// inputStages reads those of a second input.
func (p *Parser) inputStages(list *yamlnode.Node) []pipeline.Step {
	for _, entry := range Entries(list) {
		if call := entry.Get(callStage.Name); call != nil {
			p.Add(call.Pos, "a second input is read again by each attempt, so its stages can make no call; "+
				"make the calls in an earlier step")
		}
	}
	return p.stages(list)
}
