package sql

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// A Target is a table and how to write to it. With neither Key nor Replace, rows are inserted.
type Target struct {
	Table       string
	Key         []string // upsert by these columns
	Replace     bool
	AtLeastOnce bool
}

// A token is what a writer needs after a crash; the rows themselves commit with the checkpoint.
type token struct {
	Version int      `json:"version"`
	Table   string   `json:"table"`
	Replace bool     `json:"replace,omitzero"`
	Columns []string `json:"columns,omitzero"`
}

const tokenVersion = 1

// batchBytes keeps a round trip's share small, and the search for a refused row short.
const batchBytes = 1 << 20

// A Writer loads rows in batches, one while the next is filled. Each row has a
// tag, by which the caller knows it again if the database refuses it.
type Writer[Tag any] struct {
	// Columns must be set before the first row.
	Columns []Column
	// Refused is told of each row that the database refuses, and may return an error to end the job.
	Refused func(tag Tag, row []byte, reason error) error

	target         Target
	session        *session
	leave          func()
	table, staging dialect.Table // rows go to staging first if they replace others
	loader         *loader
	token          token
	log            *log // set if the rows commit with the job's checkpoints
	durable, final bool
	noted          bool // the log knows that rows have been inserted

	filling, loading rowBuffer[Tag]
	loaded           chan outcome // set while loading is under way
}

type outcome struct{ refusal, err error }

type rowBuffer[Tag any] struct {
	data []byte
	rows [][]byte
	tags []Tag
}

// OpenWriter opens a table for one run of a job.
func OpenWriter[Tag any](ctx context.Context, handle *sql.DB, target Target, resume stream.Resume) (*Writer[Tag], error) {
	w := &Writer[Tag]{
		target: target, durable: resume.Durable, final: resume.Final, leave: func() {},
		token:   token{Version: tokenVersion, Table: target.Table, Replace: target.Replace},
		Refused: func(_ Tag, _ []byte, reason error) error { return policy.Permanent(reason) },
	}
	if err := errors.Join(target.check(), w.restore(resume.Saved)); err != nil {
		return nil, policy.Permanent(err)
	}
	if l, ok := resume.Log.(*log); ok && l.db.DB == handle {
		w.session, w.log = &l.session, l
	} else if resume.Durable && !target.AtLeastOnce {
		return nil, policy.Permanent(fmt.Errorf(
			"the table %q is in a second database, and a job commits exactly once only in one; "+
				"use the same database handle for all its tables, or mark this one as at least once", target.Table))
	} else {
		db, err := connectToWrite(ctx, handle)
		if err != nil {
			return nil, err
		}
		w.session, w.leave = shareSession(resume.Job, db)
	}
	w.table = w.session.db.parseTable(target.Table)
	w.staging = w.session.db.stagingOf(resume.Job, resume.Stage, target.Table)
	if w.final {
		w.planReplacement()
	} else if w.insertsOnce() {
		if err := w.log.checkEarlierLoad(ctx, target.Table); err != nil {
			return nil, err
		}
	}
	return w, nil
}

func (w *Writer[Tag]) insertsOnce() bool {
	return w.log != nil && w.target.Key == nil && !w.target.Replace
}

func (w *Writer[Tag]) planReplacement() {
	if w.target.Replace {
		w.session.planReplacement(replacement{w.table, w.staging, w.token.Columns})
	}
}

func (db database) stagingOf(job, stage, table string) dialect.Table {
	sum := sha256.Sum256([]byte(job + "\x00" + stage + "\x00" + table))
	return dialect.Table{Schema: db.parseTable(table).Schema, Name: fmt.Sprintf("millrace_new_%x", sum[:8])}
}

func (t Target) check() error {
	switch {
	case t.Table == "":
		return errors.New("the table's name is empty")
	case t.Replace && t.Key != nil:
		return errors.New("a table is either replaced or upserted into; choose one")
	case t.Replace && t.AtLeastOnce:
		return errors.New("a table cannot be replaced at least once, since rows could be in it twice; " +
			"upsert into it, or give it a job of its own")
	}
	return nil
}

func (w *Writer[Tag]) restore(saved []byte) error {
	if len(saved) == 0 {
		return nil
	}
	var was token
	if err := json.Unmarshal(saved, &was); err != nil || was.Version > tokenVersion {
		return errors.New("the checkpoint was made by another kind of output or a newer version of Millrace; " +
			"resume it with what made it, or start afresh")
	}
	if was.Table != w.token.Table || was.Replace != w.token.Replace {
		return fmt.Errorf("the checkpoint is of a job that wrote to the table %q, or in another mode; "+
			"finish that job, or start afresh", was.Table)
	}
	w.token.Columns = was.Columns
	return nil
}

// Add copies an encoded row into the batch.
func (w *Writer[Tag]) Add(ctx context.Context, row []byte, tag Tag) error {
	if len(w.filling.data)+len(row) > cap(w.filling.data) {
		if err := w.send(ctx); err != nil {
			return err
		}
		w.filling.data = slices.Grow(w.filling.data, max(len(row), batchBytes))
	}
	b := &w.filling
	b.data = append(b.data, row...)
	b.rows, b.tags = append(b.rows, b.data[len(b.data)-len(row):]), append(b.tags, tag)
	return nil
}

// send starts to load the batch that is being filled.
func (w *Writer[Tag]) send(ctx context.Context) error {
	if err := w.await(ctx); err != nil || len(w.filling.rows) == 0 {
		return err
	}
	if err := w.setUp(ctx); err != nil {
		return err
	}
	w.filling, w.loading, w.loaded = w.loading, w.filling, make(chan outcome, 1)
	go func(rows [][]byte, loaded chan<- outcome) { loaded <- w.try(ctx, rows) }(w.loading.rows, w.loaded)
	return nil
}

func (w *Writer[Tag]) try(ctx context.Context, rows [][]byte) (o outcome) {
	o.err = w.session.do(ctx, func(conn *sql.Conn) (err error) {
		o.refusal, err = w.loader.try(ctx, conn, rows)
		if err == nil && o.refusal == nil && w.insertsOnce() && !w.noted {
			w.noted = true
			err = w.log.noteInsert(ctx, conn, w.target.Table)
		}
		return err
	})
	return o
}

func (w *Writer[Tag]) await(ctx context.Context) error {
	if w.loaded == nil {
		return nil
	}
	b, o := &w.loading, <-w.loaded
	w.loaded = nil
	err := w.isolate(ctx, b.rows, b.tags, o)
	clear(b.tags)
	b.data, b.rows, b.tags = b.data[:0], b.rows[:0], b.tags[:0]
	return err
}

// isolate halves refused rows until it has those at fault, and loads the others in their order.
func (w *Writer[Tag]) isolate(ctx context.Context, rows [][]byte, tags []Tag, o outcome) error {
	if o.err != nil || o.refusal == nil {
		return o.err
	}
	if len(rows) == 1 {
		return w.Refused(tags[0], rows[0], explain(o.refusal))
	}
	half := len(rows) / 2
	if err := w.isolate(ctx, rows[:half], tags[:half], w.try(ctx, rows[:half])); err != nil {
		return err
	}
	return w.isolate(ctx, rows[half:], tags[half:], w.try(ctx, rows[half:]))
}

// setUp creates what is missing and matches the columns, once.
func (w *Writer[Tag]) setUp(ctx context.Context) error {
	if w.loader != nil {
		return nil
	}
	return w.session.do(ctx, func(conn *sql.Conn) (err error) {
		w.loader, err = w.newLoader(ctx, conn)
		if err != nil {
			return Classify(fmt.Errorf("preparing the table %s: %w", w.table, err))
		}
		return nil
	})
}

// Prepare loads the rows so far into the transaction.
func (w *Writer[Tag]) Prepare(ctx context.Context, final bool) ([]byte, error) {
	err := w.send(ctx)
	if err == nil {
		err = w.await(ctx)
	}
	w.final = final
	if err == nil && final {
		err = w.finish(ctx)
	}
	if err == nil && w.durable && w.log == nil { // before the checkpoint says that the rows are written
		err = w.session.commit(ctx, nil)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(w.token)
}

func (w *Writer[Tag]) finish(ctx context.Context) error {
	if err := w.setUp(ctx); err != nil {
		return err
	}
	w.planReplacement()
	if !w.insertsOnce() {
		return nil
	}
	return w.session.do(ctx, func(conn *sql.Conn) error { return w.log.finishLoad(ctx, conn, w.target.Table) })
}

// Commit commits rows that no checkpoint has, and at the end replaces the old ones.
func (w *Writer[Tag]) Commit(ctx context.Context) error {
	switch {
	case w.final && w.target.Replace:
		err := w.session.replaceAll(ctx)
		if err == nil {
			w.loader = nil // and with it the staging table
		}
		return err
	case w.log != nil:
		return nil
	}
	return w.session.commit(ctx, nil)
}

// Close gives up what has not been committed.
func (w *Writer[Tag]) Close() error {
	if w.loaded != nil {
		<-w.loaded
	}
	if w.target.Replace && w.loader != nil && !w.durable { // no later run would come back for it
		w.session.close()
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		_, _ = w.session.db.ExecContext(ctx, "DROP TABLE IF EXISTS "+w.staging.String())
	}
	w.leave()
	return nil
}
