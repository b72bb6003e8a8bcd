package mysql_test

import (
	"database/sql"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/batch"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/drivers"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/internal/data/sql/fit"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/stream"
)

// A tester has an empty database.
type tester struct {
	*testing.T
	db *sql.DB
}

func newTester(t *testing.T) tester { return testerOf(t, testserver.MySQL(t)) }

func testerOf(t *testing.T, address string) tester {
	db, err := drivers.Open(address, "", nil, true)
	check.OK(t, err)
	t.Cleanup(func() { db.Close() })
	return tester{t, db}
}

// withPool is for a Go caller's own pool.
func withPool(t *testing.T, parameters string) tester {
	db, err := sql.Open("mysql", testserver.MySQLDSN(t, testserver.MySQL(t))+"?"+parameters)
	check.OK(t, err)
	t.Cleanup(func() { db.Close() })
	return tester{t, db}
}

func (t tester) exec(statements ...string) {
	t.Helper()
	for _, statement := range statements {
		_, err := t.db.ExecContext(t.Context(), statement)
		check.OK(t, err)
	}
}

// ask has the database itself give one value.
func (t tester) ask(query string) string {
	t.Helper()
	var answer sql.NullString
	check.OK(t, t.db.QueryRowContext(t.Context(), query).Scan(&answer))
	return answer.String
}

func (t tester) isMariaDB() bool { return strings.Contains(t.ask("SELECT version()"), "MariaDB") }

func (t tester) want(got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %.300q\nwant %.300q", got, want)
	}
}

func (t tester) wantError(err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %.300v, want one with %q", err, part)
	}
}

// write returns why rows were refused, and the error that has ended the load.
func (t tester) write(target sqlio.Target, feed sqlio.Feed, rows []sqlio.Row) (refusals, err error) {
	feed.Warn = func(text string) { refusals = errors.Join(refusals, errors.New(text)) }
	tags := sqlio.Tags[int]{
		Pack:   func(dst []byte, _ int) []byte { return dst },
		Unpack: func([]byte, sqlio.Row) int { return 0 },
		Refused: func(_ int, _ sqlio.Row, reason error) error {
			refusals = errors.Join(refusals, reason)
			return nil
		},
	}
	w, err := sqlio.OpenWriter(t.Context(), t.db, target, feed, tags, stream.Resume{Job: t.Name()})
	check.OK(t, err)
	defer w.Close()
	for i := 0; i < len(rows) && err == nil; i++ {
		err = w.Add(t.Context(), rows[i], 0)
	}
	if err == nil {
		_, err = w.Prepare(t.Context(), true)
	}
	if err == nil {
		err = w.Commit(t.Context())
	}
	return refusals, err
}

// tryLoad writes JSON objects to the table t. One that follows a minus deletes.
func (t tester) tryLoad(target sqlio.Target, objects ...string) (refusals, err error) {
	var rows []sqlio.Row
	for _, text := range objects {
		row := sqlio.Row{Header: new(sqlio.Header)}
		text, row.Deletes = strings.CutPrefix(text, "-")
		object, _ := batch.ParseJSON(text)
		for name, value := range object.Members {
			row.Header.Names = append(row.Header.Names, name)
			row.Cells, err = encoded.AppendSpelt(row.Cells, value.Kind, value.String())
			check.OK(t, err)
		}
		rows = append(rows, row)
	}
	target.Table = "t"
	return t.write(target, sqlio.Feed{Source: func(string) fit.Source { return fit.Source{} }}, rows)
}

func (t tester) load(target sqlio.Target, objects ...string) (refusals error) {
	t.Helper()
	refusals, err := t.tryLoad(target, objects...)
	check.OK(t, err)
	return refusals
}

// read takes a table's rows. With a key, it resumes after each.
func (t tester) read(table string, key ...string) (columns []dialect.Column, rows []sqlio.PackedRow) {
	t.Helper()
	q, _, err := sqlio.WholeTable(t.Context(), t.db, table)
	check.OK(t, err)
	q.Key = key
	columns, err = sqlio.Describe(t.Context(), t.db, q)
	check.OK(t, err)
	newDecoder := func([]string) (sqlio.Decoder[sqlio.PackedRow], error) { return new(sqlio.PackingDecoder), nil }
	var position []byte
	for len(rows) < 100 {
		r, err := sqlio.OpenReader(t.Context(), t.db, q, stream.Resume{Saved: position}, newDecoder)
		check.OK(t, err)
		some := make([]sqlio.PackedRow, 100)
		if key != nil {
			some = some[:1]
		}
		var n int
		n, position, err = r.Read(t.Context(), some)
		r.Close()
		rows = append(rows, some[:n]...)
		if errors.Is(err, io.EOF) {
			break
		}
		check.OK(t, err)
	}
	return columns, rows
}

// show returns a table's rows as JSON objects, or their flaws.
func (t tester) show(table string, key ...string) string {
	t.Helper()
	columns, rows := t.read(table, key...)
	var shown []string
	for _, packed := range rows {
		row := batch.Row{Shape: &batch.Shape{Names: dialect.Names(columns)}}
		row.Unpack(packed.Cells)
		text := string(row.AppendJSON(nil))
		if packed.Flaw != nil {
			text = packed.Flaw.Error()
		}
		shown = append(shown, text)
	}
	return strings.Join(shown, " ")
}

func (t tester) copyTo(other tester, from, to string) {
	t.Helper()
	columns, packed := t.read(from)
	header := &sqlio.Header{Names: dialect.Names(columns)}
	var rows []sqlio.Row
	for _, p := range packed {
		check.OK(t, p.Flaw)
		row := sqlio.Row{Header: header}
		for p.Cells != "" {
			kind, text, rest := batch.Unpack(p.Cells)
			cells, err := encoded.AppendSpelt(row.Cells, kind, text)
			check.OK(t, err)
			row.Cells, p.Cells = cells, rest
		}
		rows = append(rows, row)
	}
	source := func(name string) fit.Source { return fit.Source{Type: &columns[sqlio.Find(header.Names, name)].Type} }
	feed := sqlio.Feed{Columns: header.Names, Regular: true, Source: source}
	check.OK(t, errors.Join(other.write(sqlio.Target{Table: to}, feed, rows)))
}
