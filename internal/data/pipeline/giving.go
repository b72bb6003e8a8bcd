package pipeline

import (
	"context"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/op"
)

// giving is how far a sort or an aggregate has come with its rows. It gives a few for each batch that follows the
// end of input, so that checkpoints go on meanwhile. After a resume it starts again, and passes over those given.
type giving struct {
	gates   op.Gates
	begun   bool
	given   int64
	flushed bool
}

func (g *giving) bindBlocking(w *worker, stage op.Blocking, o op.Outlet) op.Emit {
	giver, next := stage.NewGiver(o), o.Next
	o.Next = func(t *batch.Table) error {
		if t.More {
			return passOn(t, next)
		}
		taken := 0
		err := g.gates.InTurn(w, false, func() (err error) {
			if w.batch.last && !g.flushed {
				taken, err = g.take(w.ctx, stage, giver, w.job.pace)
			}
			return err
		})
		if err != nil {
			return err
		}
		if taken == 0 {
			return next(t)
		}
		w.batch.last = false
		if err := passOn(t, next); err != nil {
			return err
		}
		return giver.Give()
	}
	return stage.Bind(o)
}

// passOn leaves out a table that has nothing, for which later stages would wait their turn.
func passOn(t *batch.Table, next op.Emit) error {
	if len(t.Rows) == 0 && len(t.Bad) == 0 {
		return nil
	}
	t.More = true
	return next(t)
}

func (g *giving) take(ctx context.Context, stage op.Blocking, giver op.Giver, most int) (int, error) {
	if !g.begun {
		g.begun = true
		if err := g.begin(ctx, stage, giver); err != nil {
			return 0, err
		}
	}
	taken, err := giver.Take(most)
	g.given += int64(taken)
	g.flushed = taken == 0
	return taken, err
}

func (g *giving) begin(ctx context.Context, stage op.Blocking, giver op.Giver) error {
	if err := stage.Finish(ctx); err != nil {
		return err
	}
	for left := g.given; left > 0 && ctx.Err() == nil; {
		taken, err := giver.Take(int(min(left, batchBytes)))
		if err != nil || taken == 0 {
			return err
		}
		left -= int64(taken)
	}
	return ctx.Err()
}
