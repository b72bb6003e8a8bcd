package sql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/millrace/millrace/internal/base/busy"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/policy"
)

const (
	resultsTable = "millrace_transactions"
	// collisionPatience is how long a transaction that collides with others is begun again.
	collisionPatience = time.Minute
	// inquiryPatience is how long the outcome of a failed commit is looked for, even after a cancellation.
	inquiryPatience = 10 * time.Second
)

var errEndedEarly = policy.Permanent(errors.New("the transaction ended before its function returned, so some of its " +
	"writes may have been committed; the function must not commit or roll back, go on after a deadlock, " +
	"or in MySQL change a table's definition"))

// A Once is a transaction of the application's that commits at most once, together with a row that holds its result.
//
// That row is inserted first. So its key makes a second copy wait for the first, and fail if that commits.
type Once struct {
	// ID is 32 hex digits.
	ID string
	// Table has the results. It is empty for the usual one.
	Table     string
	Isolation sql.IsolationLevel
	// Work makes the writes, and returns a result that is not empty.
	Work func(*sql.Tx) ([]byte, error)
}

// A onceCall is a Once in its database.
type onceCall struct {
	Once
	db    database
	table dialect.Table
}

// Run returns the result of the one call of Work that has committed, now or earlier.
func (o Once) Run(ctx context.Context, handle *sql.DB) (result []byte, err error) {
	if handle == nil {
		return nil, errNilDatabase
	}
	db := databaseOf(handle)
	call := onceCall{o, db, db.parseTable(cmp.Or(o.Table, resultsTable))}
	patience, cancel := context.WithTimeout(ctx, collisionPatience)
	defer cancel()
	collided := func(err error) bool {
		diagnosis, _ := db.dialect.Diagnose(err)
		return diagnosis.Collided
	}
	err = busy.Retry(patience, collided, func() error {
		result, err = call.try(ctx)
		return err
	})
	if err != nil && ctx.Err() != nil {
		if earlier := call.recall(ctx); earlier != nil {
			return earlier, nil
		}
	}
	return result, err
}

// recall returns the recorded result, or nil, although ctx has ended. A run that is cancelled can undo only what it knows of.
func (o onceCall) recall(ctx context.Context) []byte {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), inquiryPatience)
	defer cancel()
	c, result, _ := o.inquire(ctx) // without the table, nothing has committed
	if c != nil {
		c.release()
	}
	return result
}

func (o onceCall) try(ctx context.Context) (result []byte, err error) {
	var refusal error // of Work, whose errors never say that SQLite is busy for us
	err = WhileBusy(ctx, func() error {
		var c *claim
		c, result, err = o.claimOrRecall(ctx)
		if c == nil {
			return err
		}
		defer c.release() // also on a panic
		result, refusal = o.Work(c.tx)
		if refusal != nil {
			return nil
		}
		result, err = o.commit(ctx, c, result)
		return err
	})
	return result, cmp.Or(refusal, err)
}

// A claim is an open transaction that has inserted the row.
type claim struct {
	conn *sql.Conn
	tx   *sql.Tx
}

// release may be called again.
func (c *claim) release() {
	if c.tx != nil {
		_ = c.tx.Rollback() // it may have ended
	}
	_ = c.conn.Close()
}

// claimOrRecall returns either a claim or the recorded result. It looks for the table only when
// it has neither, so that the usual call costs nothing for that.
func (o onceCall) claimOrRecall(ctx context.Context) (*claim, []byte, error) {
	c, result, err := o.inquire(ctx)
	if err == nil || ctx.Err() != nil {
		return c, result, err
	}
	if err := o.prepare(ctx); err != nil {
		return nil, nil, err
	}
	c, result, err = o.inquire(ctx)
	if err != nil {
		return nil, nil, classify(fmt.Errorf("recording the transaction in the table %s: %w", o.table, err))
	}
	return c, result, nil
}

func (o onceCall) inquire(ctx context.Context) (*claim, []byte, error) {
	c, refused := o.claim(ctx)
	if refused == nil {
		return c, nil, nil
	}
	var result []byte
	err := o.db.transact(ctx, o.db.syntax.BeginRead, func(c dialect.Conn) error {
		return c.QueryRowContext(ctx, o.db.bind("SELECT result FROM %s WHERE id = ?", o.table), o.ID).Scan(&result)
	})
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil, nil, refused
	case err == nil && len(result) == 0:
		return nil, nil, fmt.Errorf("%w; to run it again, take its writes back and delete the row with the id %s", errEndedEarly, o.ID)
	}
	return nil, result, err
}

func (o onceCall) claim(ctx context.Context) (c *claim, err error) {
	err = WhileBusy(ctx, func() error {
		conn, err := o.db.Conn(ctx)
		if err != nil {
			return err
		}
		c = &claim{conn: conn}
		if err := o.begin(ctx, c); err != nil {
			c.release()
			return err
		}
		return nil
	})
	return c, err
}

func (o onceCall) begin(ctx context.Context, c *claim) (err error) {
	if err := (dialect.Conn{Conn: c.conn}).Run(ctx, o.db.syntax.SyncBefore...); err != nil {
		return err
	}
	c.tx, err = c.conn.BeginTx(ctx, &sql.TxOptions{Isolation: o.Isolation})
	if err != nil {
		return err
	}
	_, err = o.exec(ctx, c, "INSERT INTO %s (id, created_at) VALUES (?, ?)", o.ID, time.Now().Unix())
	return err
}

func (o onceCall) exec(ctx context.Context, c *claim, statement string, args ...any) (changed int64, err error) {
	statement = o.db.bind(statement, o.table)
	if bind := o.db.syntax.Bind; bind != nil {
		statement, args = bind(statement, args)
	}
	outcome, err := c.tx.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return outcome.RowsAffected()
}

// commit returns the result that counts, which is another copy's if that has committed in place of this one.
func (o onceCall) commit(ctx context.Context, c *claim, result []byte) ([]byte, error) {
	if err := o.record(ctx, c, result); err != nil {
		return nil, err
	}
	failure := c.tx.Commit()
	if failure == nil {
		return result, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), inquiryPatience)
	defer cancel()
	_, _ = c.conn.ExecContext(ctx, "ROLLBACK") // SQLite stays in a transaction that it could not commit
	c.release()

	// Only the reply may have been lost. A new claim waits for a commit that is still on its way.
	again, result, err := o.inquire(ctx)
	switch {
	case again != nil:
		again.release()
		return nil, fmt.Errorf("committing: %w", failure)
	case err != nil:
		return nil, fmt.Errorf("the transaction may or may not have committed; retry the step, "+
			"which finds out and does not repeat it: %w", failure)
	}
	return result, nil
}

func (o onceCall) record(ctx context.Context, c *claim, result []byte) error {
	changed, err := o.exec(ctx, c, "UPDATE %s SET result = ? WHERE id = ? AND result IS NULL", result, o.ID)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, sql.ErrTxDone), err == nil && changed == 0:
		return errEndedEarly
	case err != nil:
		return classify(fmt.Errorf("recording the transaction's result in the table %s: %w", o.table, err))
	}
	for _, statement := range o.db.syntax.SyncWithin {
		if _, err := c.tx.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// prepare checks the database, and creates the table if it is missing. It has a transaction of its own, as MySQL commits at a CREATE.
func (o onceCall) prepare(ctx context.Context) error {
	db, err := connectToWrite(ctx, o.db.DB)
	if err != nil {
		return err
	}
	err = db.transact(ctx, db.syntax.BeginWrite, func(c dialect.Conn) error {
		found, err := db.dialect.Describe(ctx, c, o.table)
		if err != nil || found != nil {
			return err
		}
		return db.createTable(ctx, c, o.table, db.syntax.ResultColumns)
	})
	if err != nil {
		return classify(fmt.Errorf("cannot create the table %s, which records the transactions of steps: %w; "+
			"name one elsewhere with sqldb.RecordsIn, or have someone run this and grant SELECT, INSERT, UPDATE and DELETE on it: %s",
			o.table, err, db.creation(o.table, db.syntax.ResultColumns)))
	}
	return nil
}

// PruneResults deletes the results of the transactions that began before a time, and returns their number.
func PruneResults(ctx context.Context, handle *sql.DB, name string, before time.Time) (removed int64, err error) {
	db, err := connectToWrite(ctx, handle)
	if err != nil {
		return 0, err
	}
	table := db.parseTable(cmp.Or(name, resultsTable))
	err = db.transact(ctx, db.syntax.BeginWrite, func(c dialect.Conn) error {
		found, err := db.dialect.Describe(ctx, c, table)
		if err != nil || found == nil {
			return err
		}
		outcome, err := c.ExecContext(ctx, db.bind("DELETE FROM %s WHERE created_at < ?", table), before.Unix())
		if err == nil {
			removed, err = outcome.RowsAffected()
		}
		return err
	})
	if err != nil {
		return 0, classify(fmt.Errorf("pruning the table %s: %w", table, err))
	}
	return removed, nil
}
