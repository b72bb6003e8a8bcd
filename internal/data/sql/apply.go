package sql

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// A group is rows that one call of a loader takes.
type group struct {
	form *form
	wave int
	rows [][]byte
}

// groupsOf leaves out the rows with a flaw. The groups have the effect that the rows would have one by one.
func groupsOf(rows []fitted, inOrder bool) []group {
	isKeyed := slices.ContainsFunc(rows, func(row fitted) bool { return row.keySize > 0 })
	if isKeyed && !inOrder {
		return wavesOf(rows)
	}
	var groups []group
	for i, row := range rows {
		if row.flaw != nil {
			continue
		}
		if len(groups) == 0 || groups[len(groups)-1].form != row.form {
			groups = append(groups, group{form: row.form})
			if len(groups) == 1 {
				groups[0].rows = make([][]byte, 0, len(rows)-i)
			}
		}
		last := &groups[len(groups)-1]
		last.rows = append(last.rows, row.cells)
	}
	return groups
}

// wavesOf gathers rows of one form wherever they stand, but puts each in a later wave than any before it with its key.
func wavesOf(rows []fitted) (groups []group) {
	type formInWave struct {
		form *form
		wave int
	}
	waves, places := make(map[string]int, len(rows)), map[formInWave]int{}
	for _, row := range rows {
		if row.flaw != nil {
			continue
		}
		key := batch.View(row.cells[:row.keySize])
		at := formInWave{row.form, waves[key]}
		if hasValues(row.cells[:row.keySize]) {
			waves[key]++
		}
		place, known := places[at]
		if !known {
			place, groups = len(groups), append(groups, group{form: row.form, wave: at.wave})
			places[at] = place
		}
		groups[place].rows = append(groups[place].rows, row.cells)
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(a.wave, b.wave) })
	return groups
}

// hasValues reports whether a key can find a row. One with a null is unlike any other.
func hasValues(key []byte) bool {
	for kind := range encoded.Cells(key) {
		if kind == encoded.Null {
			return false
		}
	}
	return len(key) > 0
}

func loadRows(ctx context.Context, c dialect.Conn, rows []fitted) error {
	for _, g := range groupsOf(rows, c.InOrder) {
		if err := g.form.loader.Load(ctx, c, g.rows); err != nil {
			return err
		}
	}
	return nil
}

// An outcome has a refusal if some row is at fault. The transaction can then go on.
type outcome struct{ refusal, err error }

// attempt keeps all that load does, or nothing.
func attempt(ctx context.Context, c dialect.Conn, table dialect.Table, load func() error) (o outcome) {
	if err := c.Run(ctx, "SAVEPOINT millrace"); err != nil {
		return outcome{err: err}
	}
	err := load()
	if diagnose(err).Blame == dialect.Row {
		o.refusal = err
		// This fails if a conflict clause or a trigger has ended the whole transaction.
		err = c.Run(ctx, "ROLLBACK TO SAVEPOINT millrace")
		if err != nil {
			err = fmt.Errorf("%w; and the rows before it could not be kept: %w", o.refusal, err)
		}
	}
	if err != nil {
		return outcome{err: classify(fmt.Errorf("writing to the table %s: %w", table, err))}
	}
	o.err = c.Run(ctx, "RELEASE SAVEPOINT millrace")
	return o
}

// An isolation finds the rows at fault in a batch, and loads the others in their order.
type isolation struct {
	rows []fitted
	try  func([]fitted) outcome
	// refuse is told of each such row in turn, by its place.
	refuse func(place int, reason error) error
}

// settle takes the outcome of the rows between two places, and halves them until it has those at fault.
func (s *isolation) settle(from, to int, o outcome) error {
	switch {
	case o.err != nil:
		return o.err
	case o.refusal == nil:
		return s.refuseFlawed(from, to)
	case to-from == 1:
		return s.refuse(from, explainRefusal(o.refusal))
	}
	half := (from + to) / 2
	if err := s.settle(from, half, s.try(s.rows[from:half])); err != nil {
		return err
	}
	return s.settle(half, to, s.try(s.rows[half:to]))
}

func (s *isolation) refuseFlawed(from, to int) error {
	for place := from; place < to; place++ {
		if flaw := s.rows[place].flaw; flaw != nil {
			if err := s.refuse(place, flaw); err != nil {
				return err
			}
		}
	}
	return nil
}

// explainRefusal words a refusal for the one row that caused it.
func explainRefusal(refusal error) error {
	if column := diagnose(refusal).Column; column != "" {
		return fmt.Errorf("the database refused the row's %s: %w", column, refusal)
	}
	return fmt.Errorf("the database refused the row: %w", refusal)
}
