package sql

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/drivers"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/internal/data/sql/fit"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// A tester has an empty database.
type tester struct {
	*testing.T
	db *sql.DB
}

func onEachDialect(t *testing.T, test func(tester)) {
	for name, address := range map[string]func(testing.TB) string{
		"sqlite":   func(testing.TB) string { return "rows.db" },
		"postgres": testserver.Postgres,
		"mysql":    testserver.MySQL,
	} {
		t.Run(name, func(t *testing.T) {
			db, err := drivers.Open(address(t), t.TempDir(), nil, true)
			check.OK(t, err)
			t.Cleanup(func() { db.Close() })
			test(tester{t, db})
		})
	}
}

func (t tester) exec(statement string) {
	t.Helper()
	_, err := t.db.ExecContext(t.Context(), statement)
	check.OK(t, err)
}

// want asks the database itself for the rows of the table "people".
func (t tester) want(want string) {
	t.Helper()
	rows, err := t.db.QueryContext(t.Context(), "SELECT id, coalesce(full_name, 'null') FROM people ORDER BY id")
	check.OK(t, err)
	defer rows.Close()
	var people []string
	for rows.Next() {
		var id, name string
		check.OK(t, rows.Scan(&id, &name))
		people = append(people, id+"="+name)
	}
	check.OK(t, rows.Err())
	got := strings.Join(people, " ")
	if got != want {
		t.Errorf("the table has %q, want %q", got, want)
	}
}

// write adds rows such as "1=Ann", each tagged with itself. One with no name has a null.
func (t tester) write(target Target, resume stream.Resume, rows ...string) (w *Writer[string], refused *[]string) {
	target.Table, refused = "people", new([]string)
	header := &Header{[]string{"id", "full_name"}}
	feed := Feed{Columns: header.Names, Regular: true, Source: func(string) fit.Source { return fit.Source{} }}
	tags := Tags[string]{
		Pack:   func(dst []byte, tag string) []byte { return append(dst, tag...) },
		Unpack: func(packed []byte, _ Row) string { return string(packed) },
		Refused: func(tag string, _ Row, _ error) error {
			*refused = append(*refused, tag)
			return nil
		},
	}
	target.Upsert = target.Key != nil
	w, err := OpenWriter(t.Context(), t.db, target, feed, tags, resume)
	check.OK(t, err)
	t.Cleanup(func() { w.Close() })
	for _, row := range rows {
		id, name, named := strings.Cut(row, "=")
		kind := encoded.Null
		if named {
			kind = encoded.Text
		}
		cells := encoded.AppendCell(encoded.AppendCell(nil, encoded.Text, id), kind, name)
		check.OK(t, w.Add(t.Context(), Row{Header: header, Cells: cells}, row))
	}
	_, err = w.Prepare(t.Context(), true)
	check.OK(t, err)
	return w, refused
}

func (t tester) load(target Target, rows ...string) (refused []string) {
	w, tags := t.write(target, stream.Resume{Job: "job"}, rows...)
	check.OK(t, w.Commit(t.Context()))
	check.OK(t, w.Close())
	return *tags
}

func TestInsertUpsertAndReplace(t *testing.T) {
	onEachDialect(t, func(t tester) {
		t.load(Target{Key: []string{"ID"}}, "1=Ann", "2=tab\t\\N\n", "3")
		t.want("1=Ann 2=tab\t\\N\n 3=null")
		t.load(Target{Key: []string{"id"}}, "2=first", "4=Di", "2=last")
		t.want("1=Ann 2=last 3=null 4=Di")
		if refused := t.load(Target{Replace: true}, "7=Gil", "7=again"); !slices.Equal(refused, []string{"7=again"}) {
			t.Errorf("the replacement refused %q", refused)
		}
		t.want("7=Gil")
	})
}

func TestOnlyTheRowsAtFaultAreRefused(t *testing.T) {
	onEachDialect(t, func(t tester) {
		t.exec("CREATE TABLE people (id integer PRIMARY KEY CHECK (id > 0), full_name text NOT NULL)")
		refused := t.load(Target{}, "1=Ann", "-2=Bo", "3=Cy", "4", "1=twice", "x=Ed", "6=Flo")
		if want := []string{"-2=Bo", "4", "1=twice", "x=Ed"}; !slices.Equal(refused, want) {
			t.Errorf("refused %q, want %q", refused, want)
		}
		t.want("1=Ann 3=Cy 6=Flo")
	})
}

func TestRowsCommitWithTheCheckpointOfTheLastHolder(t *testing.T) {
	onEachDialect(t, func(t tester) {
		open := func() stream.Log {
			opened, err := OpenLog(t.Context(), t.db, "job", Home{})
			check.OK(t, err)
			t.Cleanup(func() { opened.Close() })
			return opened
		}
		first := open()
		t.write(Target{}, stream.Resume{Job: "job", Durable: true, Log: first}, "1=kept")
		check.OK(t, first.Append(t.Context(), 1, []byte("one"), true))
		t.write(Target{}, stream.Resume{Job: "job", Durable: true, Log: first}, "2=lost")
		check.OK(t, first.Close())

		second, third := open(), open()
		if err := second.Append(t.Context(), 2, []byte("two"), false); !errors.Is(err, errTakenOver) {
			t.Errorf("a replaced holder got %v", err)
		}
		var frames []string
		for frame, err := range third.Frames(t.Context()) {
			check.OK(t, err)
			frames = append(frames, string(frame))
		}
		if !slices.Equal(frames, []string{"one"}) || third.(streamext.Inserter).InsertTable() != "people" {
			t.Errorf("the log has %q, and rows in %q", frames, third.(streamext.Inserter).InsertTable())
		}
		t.want("1=kept")
	})
}

func TestAQueryResumesAfterItsKey(t *testing.T) {
	onEachDialect(t, func(t tester) {
		t.exec("CREATE TABLE people (id integer, full_name text)")
		t.exec("INSERT INTO people VALUES (10, 'Cy'), (2, 'Ann'), (9, 'Bo'), (11, 'Cy')")
		read := func(key string, saved []byte, count int) (names []string, position []byte, err error) {
			query := Query{SQL: "SELECT * FROM people", Key: []string{key}}
			newDecoder := func([]string) (Decoder[PackedRow], error) { return new(PackingDecoder), nil }
			r, err := OpenReader(t.Context(), t.db, query, stream.Resume{Saved: saved, Durable: true}, newDecoder)
			if err != nil {
				return nil, nil, err
			}
			defer r.Close()
			rows := make([]PackedRow, count)
			n, position, err := r.Read(t.Context(), rows)
			for _, row := range rows[:n] {
				var unpacked batch.Row
				unpacked.Unpack(row.Cells)
				names = append(names, unpacked.Values[0].String()+unpacked.Values[1].S)
			}
			return names, position, err
		}
		first, position, err := read("id", nil, 2)
		check.OK(t, err)
		rest, _, err := read("id", position, 9)
		if got := fmt.Sprint(first, rest); got != "[2Ann 9Bo] [10Cy 11Cy]" || !errors.Is(err, io.EOF) {
			t.Errorf("got %s and %v", got, err)
		}
		_, _, err = read("full_name", position, 9)
		check.Error(t, err, "not those that were being read")
		_, _, err = read("Full Name", nil, 9)
		check.Error(t, err, `two rows have the key "full_name"`)
	})
}

func TestAWrongStatementIsPermanent(t *testing.T) {
	onEachDialect(t, func(t tester) {
		_, err := Describe(t.Context(), t.db, Query{SQL: "SELECT * FROM absent"})
		if !policy.IsPermanent(err) || policy.IsPermanent(classify(io.ErrUnexpectedEOF)) {
			t.Errorf("got %v", err)
		}
	})
}
