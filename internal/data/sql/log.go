package sql

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"iter"

	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

const (
	logTable   = "millrace_checkpoints"
	logVersion = 1
)

var errTakenOver error = takenOverError{}

// A takenOverError has a method by which the Temporal back end, which links no database, knows it.
type takenOverError struct{}

func (takenOverError) TakenOver() {}

func (takenOverError) Error() string {
	return "another run of this job has taken over its checkpoints in the database, so this one stops; " +
		"jobs that are not the same need different names"
}

// The numbers of a job's rows that are no frames. See also [loadBegun].
const (
	// insertedRow names a table into which the job has inserted rows.
	insertedRow = -1
	// replacedRow says that its tables have been replaced.
	replacedRow = -4
)

// A log is a job's rows in a table. The one numbered 0 holds the format
// version and a mark of the last holder to open it, whom alone Append serves.
type log struct {
	session
	table  dialect.Table
	job    string
	holder []byte
	seq    uint64
	parts  []part
	origin streamext.Origin // zero outside a workflow
	// These are what insertedRow and replacedRow said when the log was opened.
	inserted    string
	hasReplaced bool
	// inserting is a table into which this holder has inserted rows.
	inserting string
}

// OpenLog opens a job's log in the database, and cuts off any earlier holder.
func OpenLog(ctx context.Context, handle *sql.DB, job string, home Home) (stream.Log, error) {
	l, err := openLog(ctx, handle, job, home)
	if err != nil {
		return nil, err
	}
	return l, nil
}

func openLog(ctx context.Context, handle *sql.DB, job string, home Home) (*log, error) {
	db, err := connectToWrite(ctx, handle)
	if err != nil {
		return nil, err
	}
	return db.openLog(ctx, job, "", home)
}

// openLog ends the mark of the holder with a name, which may be empty.
func (db database) openLog(ctx context.Context, job, holder string, home Home) (*log, error) {
	l := &log{session: session{db: db}, table: dialect.Table{Name: logTable}, job: job, origin: streamext.OriginOf(ctx)}
	l.holder = append([]byte{logVersion}, rand.Text()+holder...)
	_ = db.transact(ctx, db.syntax.BeginRead, func(c dialect.Conn) error { // the holder is refused later if this fails
		db.dialect.EndJob(ctx, c, job)
		return nil
	})
	if err := l.commit(ctx, func(conn dialect.Conn) error { return l.takeOver(ctx, conn, home) }); err != nil {
		return nil, classify(fmt.Errorf("opening the table %s, where the job keeps its checkpoints: %w", l.table, err))
	}
	l.onBegin = l.checkHolder
	return l, nil
}

func (l *log) takeOver(ctx context.Context, conn dialect.Conn, home Home) (err error) {
	l.table, err = l.db.findHome(ctx, conn, home, l.job)
	if err == nil {
		err = l.db.ensureTable(ctx, conn, l.table, conn.LogColumns)
	}
	if err == nil {
		err = l.exec(ctx, conn, "INSERT INTO %s VALUES (?, 0, ?)"+conn.UnlessLogged, l.job, l.holder)
	}
	if err != nil {
		return err
	}
	// The row is locked before the frames are read, so none is added meanwhile.
	before, err := l.holderIn(ctx, conn, conn.ForUpdate)
	if err != nil {
		return err
	}
	if len(before) == 0 || before[0] > logVersion {
		return policy.Permanent(errors.New("the job's rows have a newer format than this program reads; " +
			"resume it with a newer version of Millrace"))
	}
	if err := l.exec(ctx, conn, "UPDATE %s SET frame = ? WHERE job = ? AND seq = 0", l.holder, l.job); err != nil {
		return err
	}
	query := l.db.bind("SELECT seq, frame FROM %s WHERE job = ? AND seq <> 0 ORDER BY seq", l.table)
	rows, err := conn.QueryContext(ctx, query, l.job)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var seq int64
		var frame []byte
		if err := rows.Scan(&seq, &frame); err != nil {
			return err
		}
		switch seq {
		case insertedRow:
			l.inserted = string(frame)
		case replacedRow:
			l.hasReplaced = true
		default:
			l.seq, l.parts = uint64(seq), append(l.parts, part{uint64(seq), frame})
		}
	}
	return rows.Err()
}

func (l *log) exec(ctx context.Context, conn dialect.Conn, statement string, args ...any) error {
	_, err := conn.ExecContext(ctx, l.db.bind(statement, l.table), args...)
	return err
}

// checkHolder stops a replaced holder before it locks any row, and shows a later one whom to cut off.
func (l *log) checkHolder(ctx context.Context, conn dialect.Conn) error {
	if err := l.db.dialect.JoinJob(ctx, conn, l.job); err != nil {
		return err
	}
	return l.stillHeld(ctx, conn, "")
}

func (l *log) holderIn(ctx context.Context, conn dialect.Conn, locking string) (holder []byte, err error) {
	query := l.db.bind("SELECT frame FROM %s WHERE job = ? AND seq = 0"+locking, l.table)
	err = conn.QueryRowContext(ctx, query, l.job).Scan(&holder)
	return holder, err
}

func (l *log) stillHeld(ctx context.Context, conn dialect.Conn, locking string) error {
	holder, err := l.holderIn(ctx, conn, locking)
	if errors.Is(err, sql.ErrNoRows) || err == nil && !bytes.Equal(holder, l.holder) {
		return errTakenOver
	}
	return err
}

// commitAsHolder commits the session's work and f's, unless the log has been taken over.
func (l *log) commitAsHolder(ctx context.Context, f func(dialect.Conn) error) error {
	return l.commit(ctx, func(conn dialect.Conn) error {
		if locking := l.db.syntax.ForUpdate; locking != "" { // or else all has been locked since checkHolder
			if err := l.stillHeld(ctx, conn, locking); err != nil {
				return err
			}
		}
		return f(conn)
	})
}

func (l *log) Frames(context.Context) iter.Seq2[[]byte, error] {
	var frames [][]byte
	for _, p := range l.parts {
		frames = append(frames, p.data)
	}
	return yieldFrames(frames)
}

func yieldFrames(frames [][]byte) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for _, frame := range frames {
			if !yield(frame, nil) {
				return
			}
		}
	}
}

func (l *log) Append(ctx context.Context, seq uint64, frame []byte, full bool) error {
	return l.appendParts(ctx, []part{{seq, frame}}, full)
}

func (l *log) appendParts(ctx context.Context, parts []part, full bool) error {
	if seq := parts[0].seq; seq <= l.seq {
		return fmt.Errorf("the database already holds checkpoint %d, so %d is stale", l.seq, seq)
	}
	err := l.commitAsHolder(ctx, func(conn dialect.Conn) error {
		if full {
			if err := l.exec(ctx, conn, "DELETE FROM %s WHERE job = ? AND seq > 0", l.job); err != nil {
				return err
			}
		}
		for _, p := range parts {
			if err := l.exec(ctx, conn, "INSERT INTO %s VALUES (?, ?, ?)", l.job, int64(p.seq), append([]byte{}, p.data...)); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		l.seq = parts[len(parts)-1].seq
	}
	return err
}

// Forget removes the job's rows.
func (l *log) Forget(ctx context.Context) error {
	return l.commitAsHolder(ctx, func(conn dialect.Conn) error {
		return l.exec(ctx, conn, "DELETE FROM %s WHERE job = ?", l.job)
	})
}

func (l *log) noteInsert(ctx context.Context, conn dialect.Conn, table string) error {
	l.inserting = table
	if err := l.beginLoad(ctx, conn, table); err != nil {
		return err
	}
	return l.exec(ctx, conn, "INSERT INTO %s VALUES (?, ?, ?)"+conn.UnlessLogged, l.job, insertedRow, []byte(table))
}

// InsertTable implements [streamext.Inserter].
func (l *log) InsertTable() string { return cmp.Or(l.inserted, l.inserting) }

func (l *log) Close() error {
	l.close()
	return nil
}
