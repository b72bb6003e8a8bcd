package step_test

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/base/confine"
	"github.com/millrace/millrace/internal/data/pipeline"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/data/sql/drivers"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// A sqlBench puts its database in place of DB in a config.
type sqlBench struct {
	*bench
	database string
}

func onEachDatabase(t *testing.T, inputs files, test func(sqlBench)) {
	for name, database := range map[string]func(testing.TB) string{
		"sqlite":   func(testing.TB) string { return "rows.db" },
		"postgres": testserver.Postgres,
		"mysql":    testserver.MySQL,
	} {
		t.Run(name, func(t *testing.T) {
			b := sqlBench{newBench(t, inputs), database(t)}
			b.env.Store = stream.Dir(t.TempDir())
			test(b)
		})
	}
}

func (b sqlBench) with(config string) string {
	return strings.ReplaceAll(config, "DB", fmt.Sprintf("database: %q", b.database))
}

func (b sqlBench) exec(statement string) {
	b.Helper()
	db, err := drivers.Open(b.database, b.env.Dir, nil, true)
	if err != nil {
		b.Fatal(err)
	}
	defer db.Close()
	statements := []string{statement}
	if b.isMySQL() { // its driver takes one at a time
		statements = strings.Split(statement, ";")
	}
	for _, one := range statements {
		if _, err := db.ExecContext(b.Context(), one); err != nil {
			b.Fatal(err)
		}
	}
}

func (b sqlBench) isMySQL() bool { return strings.HasPrefix(b.database, "mysql:") }

// wantRows takes those of a table in the order of its first column.
func (b sqlBench) wantRows(table, rows string) {
	b.Helper()
	_, got, _ := strings.Cut(b.query("SELECT * FROM "+table+" ORDER BY 1"), "\n")
	wantText(b, got, lines(rows))
}

func (b sqlBench) query(statement string) string {
	b.Helper()
	b.mustRun(b.with(fmt.Sprintf(`from: {sql: {DB, query: %q}}, to: {csv: result.csv}`, statement)))
	return b.read("result.csv")
}

func TestRowsComeBackFromATable(t *testing.T) {
	const rows = `{"id":1,"zip":"00501","price":2.5,"paid":true,"note":"a\tb\\N\n'; DROP TABLE t; --"}` + "\n" +
		`{"id":9007199254740993,"zip":"","price":null,"paid":false,"note":null}` + "\n"
	onEachDatabase(t, files{"in.jsonl": rows}, func(b sqlBench) {
		b.mustRun(b.with(`from: {jsonl: in.jsonl}, to: {sql: {DB, table: 'my "t"'}}`))
		b.mustRun(b.with(`from: {sql: {DB, table: 'my "t"', key: id}}, to: {jsonl: out}`))
		wantText(b, b.read("out"), rows)
		name := `"my ""t"""`
		if b.isMySQL() {
			name = "`my \"t\"`"
		}
		b.mustRun(b.with(`from: {sql: {DB, query: 'SELECT zip FROM ` + name + ` WHERE id < $1', args: [5]}}, to: {lines: out}`))
		wantText(b, b.read("out"), "00501\n")
	})
}

func TestTableModes(t *testing.T) {
	onEachDatabase(t, files{"a.csv": lines("id,name|1,a|2,b"), "b.csv": lines("Name,ID|c,2|d,3")}, func(b sqlBench) {
		for _, c := range [][2]string{
			{`from: {csv: a.csv}, to: {sql: {DB, table: t, mode: upsert, key: id}}`, "1,a|2,b"},
			{`from: {csv: b.csv}, to: {sql: {DB, table: t, mode: upsert, key: id}}`, "1,a|2,c|3,d"},
			{`from: {csv: b.csv}, to: {sql: {DB, table: t, mode: replace}}`, "2,c|3,d"},
			{`from: {csv: a.csv}, stages: [{limit: 1}], to: {sql: {DB, table: t}}`, "1,a|2,c|3,d"},
		} {
			b.mustRun(b.with(c[0]))
			wantText(b, b.query("SELECT * FROM t ORDER BY id"), lines("id,name|"+c[1]))
		}
		wantText(b, b.query("SELECT id FROM t ORDER BY id DESC"), lines("id|3|2|1"))
		b.mustRun(b.with(`from: {csv: a.csv}, stages: [{lookup: {from: {sql: {DB, table: t}}, on: id, prefix: new_}}], to: {csv: out}`))
		wantText(b, b.read("out"), lines("id,name,new_name|1,a,a|2,b,c"))
	})
}

func TestRefusedRowIsABadRow(t *testing.T) {
	onEachDatabase(t, files{"a.csv": lines("id,n|1,5|2,-1|3,7"), "b.csv": lines("id,n|4,8|1,9")}, func(b sqlBench) {
		b.exec("CREATE TABLE t (id bigint PRIMARY KEY, n bigint CHECK (n > 0))")
		const load = `from: {csv: "?.csv"}, to: {sql: {DB, table: t}}`
		_, err := b.run(b.with(load))
		wantError(b, err, "a.csv:3", "refused", "on_bad_row")
		b.env.Store = stream.Dir(b.TempDir())
		_, err = b.run(b.with(load + `, on_bad_row: skip, max_bad_rows: 10%`))
		wantError(b, err, "2 of the 5 rows")

		b.exec("DELETE FROM t")
		b.env.Store = stream.Dir(b.TempDir())
		if got := b.mustRun(b.with(load + `, on_bad_row: {to: {sql: {DB, table: bad}}}`)); got != (pipeline.Result{Read: 5, Written: 3, Rejected: 2}) {
			b.Errorf("got %+v", got)
		}
		wantText(b, b.query("SELECT id FROM t ORDER BY id"), lines("id|1|3|4"))
		wantText(b, b.query(`SELECT bad.row, file, line, stage FROM bad ORDER BY file`),
			lines(`row,file,line,stage|"{""id"":2,""n"":-1}",a.csv,3,write|"{""id"":1,""n"":9}",b.csv,3,write`))
	})
}

// A namedStore gives the job an identity, as a workflow's step does.
type namedStore struct{ crashingStore }

func (s *namedStore) OpenLog(context.Context, string) (stream.Log, error) { return s, nil }
func (s *namedStore) Identity() string                                    { return "job1" }

// failAtRow runs a step whose call fails at a row, some checkpoints into the input.
func (b sqlBench) failAtRow(id int, from, to string) (text string, err error) {
	b.env.Call = func(_ context.Context, c step.Call) ([]byte, error) {
		if strings.HasPrefix(string(c.Row), fmt.Sprintf(`{"id":%d,`, id)) {
			return nil, policy.Permanent(errCrash)
		}
		return []byte("1"), nil
	}
	text = b.with(`checkpoint_every: 1ms, stages: [{call: {action: a}}], from: ` + from + `, to: ` + to)
	_, err = b.run(text)
	return text, err
}

func TestTableToTableResumes(t *testing.T) {
	onEachDatabase(t, someOrders(t, 200), func(b sqlBench) {
		b.mustRun(b.with(`from: {csv: in.csv}, to: {sql: {DB, table: a}}`))
		progress := slowed(b.bench, &namedStore{crashingStore{left: 2}})
		const from, to = `{sql: {DB, table: a, key: id}}`, `[{sql: {DB, table: b}}, {sql: {DB, table: c, mode: replace}}]`
		text, err := b.failAtRow(150, from, to)
		wantError(b, err, "crash", "a new run would insert them again")
		wantError(b, step.Abandon(b.Context(), config(b, text), b.env, pipeline.Past{Jobs: []string{"job1"}}), `inserted rows into the table "b"`)
		if _, err := b.failAtRow(-1, from, to); err != nil || progress.ResumedFrom == 0 {
			b.Fatalf("%v, from row %d", err, progress.ResumedFrom)
		}
		want := b.query("SELECT * FROM a ORDER BY id")
		wantText(b, b.query("SELECT * FROM b ORDER BY id"), want)
		wantText(b, b.query("SELECT * FROM c ORDER BY id"), want)
	})
}

func TestAFreshStartLeavesNothingBehind(t *testing.T) {
	onEachDatabase(t, someOrders(t, 200), func(b sqlBench) {
		slowed(b.bench, &namedStore{crashingStore{left: 2}})
		text, err := b.failAtRow(150, `{csv: in.csv}`, `{sql: {DB, table: t, mode: replace}}`)
		wantError(b, err, "crash")
		staging := "SELECT count(*) AS n FROM sqlite_master WHERE name LIKE 'millrace_new%'"
		if drivers.IsPostgres(b.database) {
			staging = "SELECT count(*) AS n FROM pg_tables WHERE tablename LIKE 'millrace_new%'"
		}
		if b.isMySQL() {
			staging = "SELECT count(*) AS n FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name LIKE 'millrace_new%'"
		}
		wantText(b, b.query(staging), lines("n|1"))
		if err := step.Abandon(b.Context(), config(b, text), b.env, pipeline.Past{Jobs: []string{"job1"}}); err != nil {
			b.Fatal(err)
		}
		wantText(b, b.query(staging)+b.query("SELECT count(*) AS n FROM millrace_checkpoints"), lines("n|0|n|0"))
	})
}

func TestSQLRefusals(t *testing.T) {
	onEachDatabase(t, files{"in.csv": lines("id|1"), "in.jsonl": lines(`{"id":1}|{"id":2,"x":1}`)}, func(b sqlBench) {
		b.exec("CREATE TABLE t (id bigint)")
		for text, want := range map[string]string{
			`from: {sql: {DB, table: nowhere}}, to: {csv: out}`:                                        `reading the table "nowhere"`,
			`from: {sql: {DB, table: t}}, to: {sql: {DB, table: u}}`:                                   `would get rows twice; give it a key`,
			`from: {csv: in.csv}, stages: [{rename: {id: di}}], to: {sql: {DB, table: t}}`:             `has no column "di"`,
			`from: {jsonl: in.jsonl}, to: {sql: {DB, table: t}}`:                                       `has no column "x"`,
			`from: {csv: in.csv}, to: [{sql: {DB, table: t}}, {sql: {database: second.db, table: t}}]`: `at_least_once: true`,
		} {
			b.env.Store = stream.Dir(b.TempDir())
			_, err := b.run(b.with(text))
			wantError(b, err, want)
		}
		b.env.Store = stream.Dir(b.TempDir())
		b.mustRun(b.with(`from: {csv: in.csv}, to: [{sql: {DB, table: v}}, {sql: {database: second.db, table: v, at_least_once: true}}]`))
		wantText(b, b.query("SELECT * FROM v")+sqlBench{b.bench, "second.db"}.query("SELECT * FROM v"), lines("id|1|id|1"))
	})
}

func TestMistakesInSQLSettings(t *testing.T) {
	for text, want := range map[string]string{
		`from: {sql: {table: t}}, to: {csv: b}`:                                                               "database",
		`from: {sql: {database: d}}, to: {csv: b}`:                                                            "either a table or a query",
		`from: {sql: {database: d, query: "SELECT ${{ inputs.x }}"}}, to: {csv: b}`:                           "put the value in args",
		`from: {csv: a}, to: {sql: {database: d, table: t, delete_when: gone}}`:                               "is for mode: upsert",
		`from: {csv: a}, to: {sql: {database: d, table: t, key: id}}`:                                         "a key is for mode: upsert",
		`from: {csv: a}, to: [{sql: {database: d, table: t}}, {sql: {database: d, table: t, mode: replace}}]`: "one replaces it",
	} {
		var problems yamlnode.Problems
		connectors.Check(config(t, text), &problems)
		wantError(t, problems.Err(), want)
	}
}

func TestAConfinedStepStillReachesPostgres(t *testing.T) {
	address := testserver.Postgres(t)
	b := newBench(t, files{"pass words": ""})
	var err error
	if b.env.Fence, err = confine.New([]string{b.env.Dir}, nil); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(address, "?") {
		address += "&"
	} else {
		address += "?"
	}
	address += "application_name=confined&passfile=" + url.PathEscape(filepath.Join(b.env.Dir, "pass words"))
	b.mustRun(`from: {sql: {database: "` + address + `", query: "select current_setting('application_name') as name"}}, to: {csv: out}`)
	wantText(t, b.read("out"), lines("name|confined"))
}

func TestChildrenAreKnownByTheirIdentity(t *testing.T) {
	onEachDatabase(t, nil, func(b sqlBench) {
		b.exec(`CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES parent (id))`)
		db := check.Must(drivers.Open(b.database, b.env.Dir, nil, false))
		defer db.Close()
		children := check.Must(sqlio.Children(b.Context(), db, "Parent"))
		wantText(b, strings.Join(children, "|"), check.Must(sqlio.Survey(b.Context(), db, "child")).Identity)
	})
}
