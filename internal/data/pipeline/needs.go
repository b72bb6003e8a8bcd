package pipeline

import (
	"slices"

	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/op"
)

// needs returns what the stages tell of their use of the main input.
func (p *Plan) needs() (needs format.Needs) {
	var branches []op.Uses
	for _, b := range p.Branches {
		branches = append(branches, usesBefore(b.Stages, op.UsesAll))
	}
	needs.Uses = usesBefore(p.Stages, func(column string) bool {
		return slices.ContainsFunc(branches, func(uses op.Uses) bool { return uses(column) })
	})
	first := p.Stages
	if len(first) == 0 && len(p.Branches) == 1 {
		first = p.Branches[0].Stages
	}
	for _, s := range first {
		filter, isFilter := s.Stage.(op.Filter)
		if !isFilter {
			break
		}
		bounds, isAll := filter.Test.Bounds()
		needs.Bounds, needs.OnlyBounds = append(needs.Bounds, bounds...), isAll
		if !isAll {
			break
		}
	}
	return needs
}

func usesBefore(steps []Step, later op.Uses) op.Uses {
	for _, s := range slices.Backward(steps) {
		later = op.UsesBefore(s.Stage, later)
	}
	return later
}
