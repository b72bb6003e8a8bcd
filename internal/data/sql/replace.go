package sql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// A replacement puts the rows of a staging table in place of a table's own. All
// of a job's tables are replaced in one transaction, so a failure leaves each as it was.
type replacement struct {
	*destination
	session *session
	log     *log // or nil
	staging *staging
	// report tells the writer's caller of a refused row.
	report func(row stagedRow, reason error) error
}

// A doer runs f in a job's transaction.
type doer func(ctx context.Context, f func(dialect.Conn) error) error

func (w *Writer[Tag]) openReplacement(ctx context.Context, resume stream.Resume) (*replacement, error) {
	r := &replacement{destination: w.to, session: w.session, log: w.log}
	r.report = func(row stagedRow, reason error) error { return w.Refused(w.Unpack(row.tag, row.Row), row.Row, reason) }
	err := r.session.look(ctx, func(c dialect.Conn) (err error) {
		var home dialect.Table
		if r.log != nil {
			home = r.log.table
		} else {
			home, err = r.db.findHome(ctx, c, r.Home(), resume.Job)
		}
		r.staging = r.db.stagingOf(home.Schema, resume.Job, resume.Stage, r.Table)
		if err != nil {
			return err
		}
		return r.resume(ctx, c, resume.Final)
	})
	return r, err
}

func (r *replacement) resume(ctx context.Context, c dialect.Conn, isFinal bool) (err error) {
	if r.Ending != After {
		r.session.replacers++
	}
	r.token.Replaced = r.token.Replaced || isFinal && r.log != nil && r.log.hasReplaced
	switch {
	case r.token.Replaced:
		return nil
	case r.token.Version == 1:
		r.session.hasMoved = true
		err = r.restageV1(ctx, c, isFinal)
	case r.token.Staged > 0:
		err = r.staging.open(ctx, r.db, c, r.token.Staged)
	}
	if err != nil || !isFinal || r.token.Replaced {
		return err
	}
	r.session.replacements = append(r.session.replacements, r)
	return r.setUp(ctx, c, nil)
}

func (r *replacement) openStaging(ctx context.Context) error {
	return r.session.do(ctx, func(c dialect.Conn) error { return r.staging.open(ctx, r.db, c, r.token.Staged) })
}

// prepare comes after the last row.
func (r *replacement) prepare(ctx context.Context) error {
	var due []*replacement
	isLast := false
	err := r.session.do(ctx, func(dialect.Conn) error {
		due = append(slices.Clip(r.session.replacements), r)
		r.session.replacements, isLast = due, len(due) >= r.session.replacers
		return nil
	})
	if err != nil {
		return err
	}
	if r.Ending == Apart {
		return r.try(ctx, due)
	}
	r.token.Replaced = true // by the time that any checkpoint has this
	if !isLast {
		return nil
	}
	r.session.replacers, r.session.replacements = 0, nil
	return swapAll(ctx, r.session.do, due, func(of *replacement, row stagedRow, reason error) error { return of.report(row, reason) })
}

// mark stands for a row in a sum that does not depend on their order.
func mark(row stagedRow) uint64 {
	mixed := uint64(row.number) * 0x9E3779B97F4A7C15
	return mixed ^ mixed>>29
}

// try learns which rows would be refused. No other writer may come between, as all is undone.
func (r *replacement) try(ctx context.Context, due []*replacement) error {
	var reports []func() error
	err := r.session.do(ctx, func(c dialect.Conn) error {
		if err := c.Run(ctx, "SAVEPOINT millrace_trial"); err != nil {
			return err
		}
		err := swapAll(ctx, doerOf(c), due, func(of *replacement, row stagedRow, reason error) error {
			if of == r {
				r.token.Tried += mark(row)
				reports = append(reports, func() error { return r.report(row, reason) })
			}
			return nil
		})
		// The table of a writer that has not ended yet may hold the children that are in the way.
		if err != nil && (!errors.Is(err, errHasChildren) || len(due) >= r.session.replacers) && len(reports) == 0 {
			return err
		}
		return c.Run(ctx, "ROLLBACK TO SAVEPOINT millrace_trial", "RELEASE SAVEPOINT millrace_trial")
	})
	for _, report := range reports {
		if err == nil {
			err = report()
		}
	}
	return err
}

func doerOf(c dialect.Conn) doer {
	return func(_ context.Context, f func(dialect.Conn) error) error { return f(c) }
}

// commit comes after the last checkpoint. The first writer to get here replaces the tables that have only been tried.
func (r *replacement) commit(ctx context.Context) error {
	err := r.session.commit(ctx, func(c dialect.Conn) error {
		due := r.session.replacements
		if len(due) == 0 {
			return nil
		}
		if err := swapAsTried(ctx, c, due); err != nil {
			return err
		}
		r.session.replacements = nil
		if r.log == nil {
			return nil
		}
		return r.log.exec(ctx, c, "INSERT INTO %s VALUES (?, ?, ?)", r.log.job, replacedRow, []byte{1})
	})
	if err != nil {
		return err
	}
	return r.dropStaging(ctx)
}

func swapAsTried(ctx context.Context, c dialect.Conn, due []*replacement) error {
	marks, lastReasons := map[*replacement]uint64{}, map[*replacement]error{}
	err := swapAll(ctx, doerOf(c), due, func(of *replacement, row stagedRow, reason error) error {
		marks[of] += mark(row)
		lastReasons[of] = reason
		return nil
	})
	for _, r := range due {
		if err == nil && marks[r] != r.token.Tried {
			err = policy.Permanent(fmt.Errorf("the table %q refuses other rows than it did when the job had read them all, "+
				"so it is left as it was; put back what has changed, or start afresh (%v)", r.Table, lastReasons[r]))
		}
	}
	return err
}

func (r *replacement) dropStaging(ctx context.Context) error {
	return r.db.transact(ctx, r.db.syntax.BeginWrite, func(c dialect.Conn) error { return r.staging.drop(ctx, c) })
}

func (r *replacement) abandon() {
	if r.staging.form == nil {
		return
	}
	r.session.close()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_ = r.dropStaging(ctx) // the job's own error says more
}
