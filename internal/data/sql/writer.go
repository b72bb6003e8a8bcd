package sql

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// batchBytes keeps a round trip's share small, and the search for a refused row short.
const batchBytes = 1 << 20

// Tags are that by which a caller knows a row again if it is refused.
type Tags[Tag any] struct {
	// Refused is told of each such row, and may return an error to end the job.
	Refused func(tag Tag, row Row, reason error) error
	// Pack appends what Unpack needs besides the row, for one that waits in a staging table.
	Pack   func(dst []byte, tag Tag) []byte
	Unpack func(packed []byte, row Row) Tag
}

// A Writer loads rows in batches, one while the next is filled and made to fit.
type Writer[Tag any] struct {
	Tags[Tag]
	to      *destination
	matcher *matcher // once there is a table

	session           *session
	leave             func()
	log               *log // set if the rows commit with the job's checkpoints
	requestCheckpoint func()
	durable, final    bool
	noted             bool         // the log knows that rows have been inserted
	replacement       *replacement // nil unless the rows replace others

	filling, loading *parcel[Tag]
	loaded           chan outcome // set while loading is under way
	// held wait for the next checkpoint, since the table may have to change, which it cannot once they are in it.
	held []*parcel[Tag]
}

// A parcel is one batch.
type parcel[Tag any] struct {
	data, space []byte
	rows        []Row
	tags        []Tag
	fitted      []fitted
	table       *dialect.Description // that they have been made to fit
}

// OpenWriter opens a table for one run of a job.
func OpenWriter[Tag any](
	ctx context.Context, handle *sql.DB, target Target, feed Feed, tags Tags[Tag], resume stream.Resume,
) (*Writer[Tag], error) {
	w := &Writer[Tag]{
		Tags: tags, durable: resume.Durable, final: resume.Final, requestCheckpoint: resume.RequestCheckpoint,
		leave: func() {}, filling: new(parcel[Tag]), loading: new(parcel[Tag]),
	}
	w.to = &destination{Target: target, Feed: feed, alter: w.alter, sawText: map[string]bool{}}
	w.to.token = token{Version: tokenVersion, Table: target.Table, Replace: target.Replace}
	if err := errors.Join(target.check(), w.to.token.restore(resume.Saved)); err != nil {
		return nil, policy.Permanent(err)
	}
	if err := w.checkLoadedRows(ctx, handle); err != nil {
		return nil, err
	}
	err := w.join(ctx, handle, resume)
	switch {
	case err != nil:
	case target.Replace:
		w.replacement, err = w.openReplacement(ctx, resume)
	case w.insertsOnce() && !w.final:
		err = w.log.checkEarlierLoad(ctx, target.Table)
	}
	if err != nil {
		w.leave()
		return nil, err
	}
	w.to.token.Version = tokenVersion
	return w, nil
}

// join finds the transaction that the rows belong in.
func (w *Writer[Tag]) join(ctx context.Context, handle *sql.DB, resume stream.Resume) error {
	if state, ok := resume.Log.(*stateLog); ok {
		resume.Log = state.log
	}
	if l, ok := resume.Log.(*log); ok && l.db.DB == handle {
		w.session, w.log, w.to.db = &l.session, l, l.db
		return nil
	}
	if resume.Durable && !w.to.AtLeastOnce {
		return policy.Permanent(fmt.Errorf(
			"the table %q is in a second database, and a job commits exactly once only in one; "+
				"use the same database handle for all its tables, or mark this one as at least once", w.to.Table))
	}
	db, err := connectToWrite(ctx, handle)
	if err == nil {
		w.to.db = db
		w.session, w.leave = shareSession(resume.Job, db)
	}
	return err
}

func (w *Writer[Tag]) insertsOnce() bool { return w.log != nil && !w.to.Upsert && !w.to.Replace }

// holdsBack reports whether rows must stay out of the table until they can be committed.
func (w *Writer[Tag]) holdsBack() bool {
	return w.to.db.syntax.DefinitionsCommit && w.log != nil && !w.to.Replace && w.to.mayChange()
}

// alter waits for the batch that is being loaded, which has been made to fit the table as it is.
func (w *Writer[Tag]) alter(ctx context.Context, f func(dialect.Conn) error) error {
	err := w.await(ctx)
	if err == nil && w.to.db.syntax.DefinitionsCommit && w.log == nil { // or it would wait for its own rows
		err = w.session.commit(ctx, nil)
	}
	if err != nil {
		return err
	}
	return w.session.do(ctx, func(c dialect.Conn) error { return w.to.db.define(ctx, c, f) })
}

// Add copies a row into the batch.
func (w *Writer[Tag]) Add(ctx context.Context, row Row, tag Tag) error {
	if len(w.filling.data)+len(row.Cells) > cap(w.filling.data) || len(w.filling.rows) == batchBytes/32 {
		if err := w.send(ctx); err != nil {
			return err
		}
		w.filling.data = slices.Grow(w.filling.data, max(len(row.Cells), batchBytes))
	}
	p := w.filling
	p.data = append(p.data, row.Cells...)
	row.Cells = p.data[len(p.data)-len(row.Cells):]
	p.rows, p.tags = append(p.rows, row), append(p.tags, tag)
	return nil
}

// send makes the batch that is being filled fit, and starts to load it.
func (w *Writer[Tag]) send(ctx context.Context) (err error) {
	p := w.filling
	if len(p.rows) == 0 {
		return nil
	}
	if err := w.setUp(ctx); err != nil {
		return err
	}
	if w.matcher == nil {
		return policy.Permanent(fmt.Errorf("the first rows have no columns, so those of the table %q are not known; "+
			"name them with select", w.to.Table))
	}
	err = w.fit(ctx, p)
	if err == nil && w.replacement != nil {
		err = w.wrapForStaging(ctx, p)
	}
	if err != nil {
		return err
	}
	if !w.holdsBack() {
		w.filling, err = w.start(ctx, p)
		return err
	}
	const mostHeld = 8
	w.held, w.filling = append(w.held, p), new(parcel[Tag])
	if len(w.held) == mostHeld {
		w.requestCheckpoint()
	}
	return nil
}

func (w *Writer[Tag]) fit(ctx context.Context, p *parcel[Tag]) (err error) {
	p.fitted, p.space, err = w.matcher.fitAll(ctx, p.rows, p.fitted[:0], p.space[:0])
	p.table = w.to.table
	return err
}

// start loads a parcel in the background, and returns an empty one.
func (w *Writer[Tag]) start(ctx context.Context, p *parcel[Tag]) (*parcel[Tag], error) {
	if err := w.await(ctx); err != nil {
		return p, err
	}
	empty, loaded := w.loading, make(chan outcome, 1)
	w.loading, w.loaded = p, loaded
	go func() { loaded <- w.try(ctx, p, p.fitted) }()
	return empty, nil
}

func (w *Writer[Tag]) try(ctx context.Context, p *parcel[Tag], rows []fitted) (o outcome) {
	if !slices.ContainsFunc(rows, func(row fitted) bool { return row.flaw == nil }) {
		return o
	}
	o.err = w.session.do(ctx, func(c dialect.Conn) error {
		o = attempt(ctx, c, p.table.Table, func() error { return loadRows(ctx, c, rows) })
		if o.err != nil || o.refusal != nil {
			return o.err
		}
		w.to.token.Loaded = true
		if w.insertsOnce() && !w.noted {
			w.noted = true
			return w.log.noteInsert(ctx, c, w.to.Table)
		}
		return w.to.warnOfTies(ctx, c, p.table, rows)
	})
	return o
}

func (w *Writer[Tag]) await(ctx context.Context) error {
	if w.loaded == nil {
		return nil
	}
	p, o := w.loading, <-w.loaded
	w.loaded = nil
	search := isolation{
		rows: p.fitted,
		try:  func(rows []fitted) outcome { return w.try(ctx, p, rows) },
		refuse: func(place int, reason error) error {
			if w.replacement != nil {
				w.to.token.Staged--
				w.to.token.Misfits++
			}
			return w.Refused(p.tags[place], p.rows[place], reason)
		},
	}
	err := search.settle(0, len(p.fitted), o)
	clear(p.tags)
	p.data, p.rows, p.tags = p.data[:0], p.rows[:0], p.tags[:0]
	return err
}

// setUp finds or creates the table, once.
func (w *Writer[Tag]) setUp(ctx context.Context) error {
	if w.matcher != nil {
		return nil
	}
	err := w.session.do(ctx, func(c dialect.Conn) error {
		if err := w.to.setUp(ctx, c, w.filling.rows); err != nil {
			return classify(fmt.Errorf("preparing the table %s: %w", w.to.db.parseTable(w.to.Table), err))
		}
		return nil
	})
	if err == nil && w.to.table != nil {
		w.matcher = w.to.newMatcher(w.to.key)
	}
	return err
}

// Prepare loads the rows so far into the transaction.
func (w *Writer[Tag]) Prepare(ctx context.Context, final bool) ([]byte, error) {
	err := w.flush(ctx)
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
	return json.Marshal(w.to.token)
}

func (w *Writer[Tag]) flush(ctx context.Context) error {
	if err := w.send(ctx); err != nil {
		return err
	}
	isStale := func(p *parcel[Tag]) bool { return p.table != w.to.table }
	for slices.ContainsFunc(w.held, isStale) { // made to fit a column that has since been widened
		if err := w.fit(ctx, w.held[slices.IndexFunc(w.held, isStale)]); err != nil {
			return err
		}
	}
	for _, p := range w.held {
		if _, err := w.start(ctx, p); err != nil {
			return err
		}
	}
	w.held = nil
	return w.await(ctx)
}

func (w *Writer[Tag]) finish(ctx context.Context) error {
	switch err := w.setUp(ctx); {
	case err != nil:
		return err
	case w.replacement != nil:
		return w.replacement.prepare(ctx)
	case w.insertsOnce():
		return w.session.do(ctx, func(c dialect.Conn) error { return w.log.finishLoad(ctx, c, w.to.Table) })
	}
	return nil
}

// Commit commits rows that no checkpoint has, and at the end replaces the old ones.
func (w *Writer[Tag]) Commit(ctx context.Context) error {
	switch {
	case w.final && w.replacement != nil:
		return w.replacement.commit(ctx)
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
	if w.replacement != nil && !w.durable { // no later run would come back for its rows
		w.replacement.abandon()
	}
	w.leave()
	return nil
}
