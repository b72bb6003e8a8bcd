package pipeline

import (
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/op"
)

// bindBlocks returns the function that takes a block through the leading steps
// that can, and its rows on to tail. It is nil if nothing would be gained.
func (w *worker) bindBlocks(tail op.Emit) func(*batch.Block) (bool, error) {
	var stages []func(*batch.Block) bool
	var outlets []op.Outlet
	for _, s := range w.steps {
		stage, ok := s.Stage.(op.BlockStage)
		if !ok {
			break
		}
		o := w.outlet(s, nil)
		stages, outlets = append(stages, stage.BindBlock(o)), append(outlets, o)
	}
	var sums *op.BlockSums
	if w.sums != nil && len(stages) == len(w.steps) {
		sums = w.sums.Stage.(*op.Aggregate).NewBlockSums(w.outlet(*w.sums, nil), w.partial)
	} else if len(stages) == 0 {
		return nil
	}
	rest, r, passed := w.bindSteps(w.steps[len(stages):], tail), new(batch.Row), make([]int, len(stages))
	return func(b *batch.Block) (bool, error) {
		for i, stage := range stages {
			if !stage(b) {
				return false, nil
			}
			passed[i] = len(b.Rows)
		}
		if sums != nil && !sums.Add(b) {
			return false, nil
		}
		for i := range outlets {
			*outlets[i].Passed += int64(passed[i])
		}
		if sums != nil {
			return true, nil
		}
		return true, b.Each(r, rest)
	}
}
