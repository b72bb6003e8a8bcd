package sql

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/incremental"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/policy"
)

// An Increment says which rows of a query are new.
type Increment[T any] struct {
	incremental.Options
	State *jobstate.State
	// Content returns bytes that differ if two items do in the columns at some places.
	Content func(item T, places []int) []byte
	// Flaw makes a bad row of an item, or returns the error that ends the job.
	Flaw func(item *T, reason error) error
	Warn func(text string)
}

// NewRows is a [stream.Reader] of the rows that earlier runs have not given.
//
// It fixes a ceiling, the greatest cursor of the moment, and reads the window up to that in passes. The rows between floor
// and ceiling are read in order of their key, like any others. Only those at either edge are remembered one by one,
// since more may yet come with the same cursor, and so are the bad ones that have none.
type NewRows[T any] struct {
	Increment[T]
	incremental.Tickets
	rows     *Reader[T]
	cursor   cursorColumn
	progress incremental.Progress
	marked   []int  // the places of the columns that marks are made of
	passes   []pass // the first is being read
	// isStale says that an earlier attempt has fixed the ceiling, so that there may be rows above it by now.
	isStale bool
}

// A pass reads one query. Without a sieve, it goes on after the last key.
type pass struct {
	query  Query
	sieve  *incremental.Sieve
	given  *incremental.Marks // the sieve's place in the progress
	isBad  bool
	isOpen bool
}

// OpenNewRows opens a query for one round of an incremental job.
func OpenNewRows[T any](ctx context.Context, handle *sql.DB, q Query, position []byte, increment Increment[T],
	newDecoder func(names []string) (Decoder[T], error),
) (_ *NewRows[T], err error) {
	r := &NewRows[T]{Increment: increment}
	if r.progress, err = incremental.Resume(r.State.Memory, position); err != nil {
		return nil, err
	}
	if r.rows, err = newReader(ctx, handle, q, newDecoder); err != nil {
		return nil, err
	}
	names := dialect.Names(r.rows.columns)
	found, err := findAll(names, []string{r.Cursor}, "the source")
	if err != nil {
		return nil, fmt.Errorf("the cursor: %w", err)
	}
	r.cursor = cursorColumn{db: r.rows.db, query: r.rows.query, column: r.rows.columns[slices.Index(names, found[0])]}
	if q.Key == nil && r.progress.Columns == nil {
		r.progress.Columns = names
	}
	for place, name := range names {
		if r.progress.Columns == nil || slices.Contains(r.progress.Columns, name) {
			r.marked = append(r.marked, place)
		}
	}
	r.isStale = r.progress.Ceiling.Cursor.Text != ""
	return r, r.plan(ctx)
}

// plan lists the passes over the window, and fixes its ceiling if it has none.
func (r *NewRows[T]) plan(ctx context.Context) error {
	least, err := r.Least(r.State, r.progress)
	if err != nil {
		return err
	}
	err = r.rows.db.transact(ctx, r.rows.db.syntax.BeginRead, func(c dialect.Conn) error { return r.planIn(ctx, c, least) })
	if err != nil && !policy.IsPermanent(err) {
		return classify(fmt.Errorf("comparing the cursor %q: %w", r.Cursor, err))
	}
	return err
}

func (r *NewRows[T]) planIn(ctx context.Context, c dialect.Conn, least incremental.Value) error {
	p, repeatable := &r.progress, r.State.Repeatable
	from := bound{">=", incremental.Edge{Cursor: least}}
	above := from
	if p.Floor.Cursor.Text != "" {
		above = bound{">", p.Floor}
	}
	if least.Text == p.Floor.Cursor.Text {
		from = above
	}
	ceiling, err := r.cursor.survey(ctx, c, least, above)
	if err != nil {
		return err
	}
	if !r.isStale {
		p.Ceiling = ceiling
	}
	if _, err := r.Lag.Before(ceiling.Cursor); err != nil { // or it would be refused only on the second night
		return policy.Permanent(err)
	}
	if doubt := ceiling.Cursor.Doubt(); doubt != "" {
		r.Warn(doubt)
	}

	r.passes = nil
	if !r.cursor.column.NotNull || r.cursor.byInstant {
		r.passes = []pass{{query: r.cursor.lacking(least), sieve: incremental.NewSieveOfBadRows(p.Flawed), given: &p.Flawed, isBad: true}}
	}
	addEdge := func(edge *incremental.Edge) {
		if edge.Cursor.Text != "" {
			sieve := incremental.NewSieve(edge.Rows, repeatable)
			r.passes = append(r.passes, pass{query: r.cursor.within(bound{"=", *edge}), sieve: sieve, given: &edge.Rows})
		}
	}
	addEdge(&p.Floor)
	if top := p.Closed().Floor; top.Cursor.Text != "" {
		err = r.addBetween(ctx, c, from, bound{"<>", p.Floor}, bound{"<", top})
	}
	addEdge(&p.Ceiling)
	return err
}

func (r *NewRows[T]) addBetween(ctx context.Context, c dialect.Conn, bounds ...bound) error {
	between := pass{query: r.cursor.within(bounds...)}
	var count int
	query := fmt.Sprintf("SELECT count(*) FROM (SELECT 1 AS one FROM %s LIMIT %d) AS some_rows", between.query.subquery(), c.PageRows+1)
	if err := c.QueryRowContext(ctx, query, between.query.Args...).Scan(&count); err != nil || count == 0 {
		return err
	}
	if c.PageRows > 0 && count > c.PageRows {
		between.query = r.cursor.scannedWithin(bounds...)
	}
	if between.query.Key == nil {
		between.sieve, between.given = incremental.NewSieve(r.progress.Within, r.State.Repeatable), &r.progress.Within
	}
	r.passes = append(r.passes, between)
	return nil
}

// Read implements [stream.Reader].
func (r *NewRows[T]) Read(ctx context.Context, buf []T) (n int, position []byte, err error) {
	if len(r.passes) == 0 && !r.isStale {
		return 0, r.Issue(r.progress), io.EOF
	}
	if len(r.passes) == 0 {
		r.progress, r.isStale = r.progress.Closed(), false
		return 0, nil, r.plan(ctx)
	}
	p := &r.passes[0]
	if err := r.begin(ctx, p); err != nil {
		return 0, nil, err
	}
	n, _, err = r.rows.Read(ctx, buf)
	if errors.Is(err, io.EOF) {
		r.passes, err = r.passes[1:], nil
	}
	if err != nil || n == 0 {
		return 0, nil, err
	}
	keys := r.rows.keys[r.rows.given-n : r.rows.given]
	if p.sieve == nil {
		r.progress.After = slices.Clone(keys[n-1])
	} else if n, err = r.sift(p, buf[:n], keys); err != nil {
		return 0, nil, err
	}
	return n, r.Issue(r.progress), nil
}

func (r *NewRows[T]) begin(ctx context.Context, p *pass) error {
	if p.isOpen {
		return nil
	}
	p.isOpen = true
	if p.sieve != nil {
		return r.rows.turnTo(ctx, p.query, nil)
	}
	return r.rows.turnTo(ctx, p.query, r.progress.After)
}

// sift moves the items that are new to the front, and returns their number.
func (r *NewRows[T]) sift(p *pass, items []T, keys [][]byte) (n int, _ error) {
	for i, item := range items {
		mark := p.sieve.MarkOf(keys[i], r.Content(item, r.marked))
		if p.sieve.Has(mark) {
			continue
		}
		if p.isBad {
			if err := r.Flaw(&item, r.lacksCursor(keys[i])); err != nil {
				return 0, err
			}
		}
		p.sieve.Add(mark)
		items[n], n = item, n+1
	}
	*p.given = p.sieve.Given
	return n, nil
}

func (r *NewRows[T]) lacksCursor(key []byte) error {
	what := "null"
	if r.cursor.byInstant {
		what = "null or no ISO time"
	}
	var cells []string
	for _, text := range encoded.Cells(key) {
		cells = append(cells, batch.Quote(text))
	}
	if cells != nil {
		what += " in the row with the key " + strings.Join(cells, ", ")
	}
	return fmt.Errorf("the cursor %q is %s; the row is loaded once it has one that is as high as those of new rows", r.cursor.column.Name, what)
}

// Ack implements [stream.Reader].
func (r *NewRows[T]) Ack(context.Context, []byte) error { return nil }

// Close implements [stream.Reader].
func (r *NewRows[T]) Close() error { return r.rows.Close() }

// DescribeStatement names a query for the user and for a state, whatever its spaces.
func DescribeStatement(statement string) string {
	return fmt.Sprintf("the query %.3x", sha256.Sum256([]byte(strings.Join(strings.Fields(statement), " "))))
}
