package sql

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/policy"
)

// A swap is one go at a replacement. Rows move and tables stay, and so do views, grants and foreign keys.
//
// To delete a row may delete or change its children, so one that has any is kept, and updated by the new row with its key.
type swap struct {
	*replacement
	do     doer
	refuse func(row stagedRow, reason error) error

	references []dialect.Reference
	matcher    *matcher
	// If rows are kept: the keys of the new ones so far, and the statement that drops those.
	keys     []*form
	dropKeys []string

	loaded       int64
	firstRefusal error
	// orphans wait for a later row: their parent in the same table, or a kept one that gives up a unique value.
	orphans []orphan
}

type orphan struct {
	stagedRow
	reason error
}

func swapAll(ctx context.Context, do doer, due []*replacement, refuse func(*replacement, stagedRow, error) error) error {
	var swaps []*swap
	for _, r := range due {
		if r.table != nil {
			refuse := func(row stagedRow, reason error) error { return refuse(r, row, reason) }
			swaps = append(swaps, &swap{replacement: r, do: do, refuse: refuse})
		}
	}
	each := func(swaps []*swap, step func(*swap, context.Context) error) error {
		for _, s := range swaps {
			if err := step(s, ctx); err != nil {
				return err
			}
		}
		return nil
	}
	if err := each(swaps, (*swap).lock); err != nil {
		return err
	}
	childrenFirst := sortChildrenFirst(swaps)
	parentsFirst := slices.Clone(childrenFirst)
	slices.Reverse(parentsFirst)
	if err := each(childrenFirst, (*swap).clear); err != nil {
		return err
	}
	if err := each(parentsFirst, (*swap).fill); err != nil {
		return err
	}
	return each(childrenFirst, (*swap).dropRest)
}

func sortChildrenFirst(swaps []*swap) (sorted []*swap) {
	visited := map[*swap]bool{}
	var visit func(*swap)
	visit = func(parent *swap) {
		if visited[parent] {
			return
		}
		visited[parent] = true
		for _, child := range swaps {
			isChild := func(r dialect.Reference) bool { return r.Child.Name == child.table.Table.Name }
			if slices.ContainsFunc(parent.references, isChild) {
				visit(child)
			}
		}
		sorted = append(sorted, parent)
	}
	for _, s := range swaps {
		visit(s)
	}
	return sorted
}

// run is do for a step whose failure leaves the table as it was.
func (s *swap) run(ctx context.Context, f func(dialect.Conn) error) error {
	if err := s.do(ctx, f); err != nil {
		return classify(fmt.Errorf("replacing the rows of %s, which are unchanged: %w", s.table.Table, err))
	}
	return nil
}

// lock is needed since of two replacements at once, each would miss the other's rows.
func (s *swap) lock(ctx context.Context) error {
	return s.run(ctx, func(c dialect.Conn) (err error) {
		err = s.db.dialect.LockName(ctx, c, s.table.Table)
		if err == nil && c.LockTable != "" {
			err = c.Run(ctx, fmt.Sprintf(c.LockTable, c.Name(s.table.Table)))
		}
		if err == nil && s.token.Staged > 0 {
			err = s.staging.open(ctx, s.db, c, s.token.Staged)
		}
		if err == nil {
			s.references, err = s.db.dialect.References(ctx, c, s.table.Table)
		}
		return err
	})
}

// fill loads the new rows as an insert would.
func (s *swap) fill(ctx context.Context) error {
	if s.token.Staged > 0 {
		if err := s.staging.each(ctx, s.do, func(rows []stagedRow) error { return s.load(ctx, rows) }); err != nil {
			return err
		}
	}
	if err := s.adoptOrphans(ctx); err != nil {
		return err
	}
	if s.loaded == 0 && s.hadBadRows() && !s.AllowEmpty {
		return policy.Permanent(fmt.Errorf("every row for the table %s was bad, so it keeps its old rows; "+
			"correct them and start afresh, or set %s to let such a load empty it. %s", s.table.Table, s.option("allow_empty"), s.whyBad()))
	}
	return nil
}

func (s *swap) giveUp(row stagedRow, reason error) error {
	s.firstRefusal = cmp.Or(s.firstRefusal, reason)
	return s.refuse(row, reason)
}

func (s *swap) hadBadRows() bool {
	return s.firstRefusal != nil || s.token.Misfits > 0 || s.HadBadRows != nil && s.HadBadRows()
}

// whyBad is for a failure, after which no file of bad rows is published.
func (s *swap) whyBad() string {
	if s.firstRefusal == nil {
		return "Without " + s.option("on_bad_row") + ", the step tells why a row is bad"
	}
	return fmt.Sprintf("For one, %v", s.firstRefusal)
}

func (s *swap) load(ctx context.Context, staged []stagedRow) error {
	rows := make([]Row, len(staged))
	for i, row := range staged {
		rows[i] = row.Row
	}
	all, _, err := s.matcher.fitAll(ctx, rows, nil, nil)
	if err != nil {
		return err
	}
	search := isolation{rows: all, try: func(rows []fitted) outcome { return s.try(ctx, rows) }}
	search.refuse = func(place int, reason error) error {
		s.loaded--
		if s.keys != nil || s.refersToItself() && diagnose(reason).LacksParent {
			s.orphans = append(s.orphans, orphan{staged[place], reason})
			return nil
		}
		return s.giveUp(staged[place], reason)
	}
	s.loaded += int64(len(all))
	return search.settle(0, len(all), search.try(all))
}

func (s *swap) try(ctx context.Context, rows []fitted) (o outcome) {
	o.err = s.do(ctx, func(c dialect.Conn) error {
		o = attempt(ctx, c, s.table.Table, func() error {
			if err := s.noteKeys(ctx, c, rows); err != nil {
				return err
			}
			return loadRows(ctx, c, rows)
		})
		return o.err
	})
	return o
}

// adoptOrphans tries them again while any is taken. It turns each time, so that a long line of descent takes few rounds.
func (s *swap) adoptOrphans(ctx context.Context) error {
	for before := int64(-1); len(s.orphans) > 0 && s.loaded > before; {
		var rows []stagedRow
		for _, o := range slices.Backward(s.orphans) {
			rows = append(rows, o.stagedRow)
		}
		before, s.orphans = s.loaded, nil
		if err := s.load(ctx, rows); err != nil {
			return err
		}
	}
	slices.SortFunc(s.orphans, func(a, b orphan) int { return int(a.number - b.number) })
	for _, o := range s.orphans {
		if err := s.giveUp(o.stagedRow, o.reason); err != nil {
			return err
		}
	}
	return nil
}
