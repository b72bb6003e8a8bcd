package step_test

import (
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/stream"
)

func onPostgres(t *testing.T, inputs files) sqlBench {
	b := sqlBench{newBench(t, inputs), testserver.Postgres(t)}
	b.env.Store = stream.Dir(t.TempDir())
	return b
}

func TestPostgresRoundsAndCutsNothing(t *testing.T) {
	b := onPostgres(t, nil)
	for _, c := range []struct{ column, good, stored, bad, reason string }{
		{"int", `2.0`, "2", `1.5`, "fraction"},
		{"bigint", `"7"`, "7", `"007"`, "leading zero"},
		{"numeric(5,2)", `1.5`, "1.50", `1.005`, "3 decimals"},
		{"numeric(5,-2)", `1200`, "1200", `1250`, "rounded"},
		{"real", `0.1`, "0.1", `0.123456789`, "more digits"},
		{"float8", `0.10000000000000001`, "0.1", `9007199254740993`, "more digits"},
		{"varchar(2)", `"éé"`, "éé", `"ab "`, "3 characters"},
		{"date", `"2026-03-04T00:00:00"`, "2026-03-04", `"2026-03-04T10:00:00"`, "time of day"},
		{"timestamp", `"2026-03-04T10:00:00+02:00"`, "2026-03-04 08:00:00", `"2026-03-04T10:00:00.1234567Z"`, "finer"},
		{"time(0)", `"10:00:00"`, "10:00:00", `"10:00:00.5"`, "finer"},
		{"jsonb", `"123"`, `"123"`, `"\u0000"`, "refused"},
		{"int[]", `[[1,null],[3,4]]`, "{{1,NULL},{3,4}}", `[1.5]`, "its item 1.5"},
		{"varchar(4)[]", `["a\"b","NULL",""]`, `{"a\"b","NULL",""}`, `["abcde"]`, "5 characters"},
		{"short", `"ab"`, "ab", `"abc"`, "3 characters"},
	} {
		for _, mode := range []string{"insert", "upsert", "replace"} {
			b.exec("DROP TABLE IF EXISTS t; DROP DOMAIN IF EXISTS short; CREATE DOMAIN short AS varchar(2);" +
				"CREATE TABLE t (id int PRIMARY KEY, v " + c.column + ")")
			b.write("in.jsonl", lines(`{"id":1,"v":`+c.good+`}|{"id":2,"v":`+c.bad+`}`))
			b.mustRun(b.with(`from: {jsonl: in.jsonl}, to: {sql: {DB, table: t, mode: ` + mode + `}}, on_bad_row: {to: {jsonl: bad}}`))
			b.mustRun(b.with(`from: {sql: {DB, query: "SELECT v::text FROM t"}}, to: {lines: out}`))
			wantText(t, b.read("out"), c.stored+"\n")
			wantParts(t, b.read("bad"), c.reason)
		}
	}
}

func TestPostgresTablesOfEverySortTakeEachMode(t *testing.T) {
	for name, definition := range map[string]string{
		"partitions": `CREATE TABLE t (id int PRIMARY KEY, name text) PARTITION BY RANGE (id);
			CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (2); CREATE TABLE high PARTITION OF t FOR VALUES FROM (2) TO (9);
			CREATE TABLE child (t int REFERENCES t ON DELETE CASCADE)`,
		"view": `CREATE TABLE base (id int PRIMARY KEY, name text); CREATE TABLE child (t int);
			CREATE VIEW t AS SELECT * FROM base WHERE id < 9 WITH CHECK OPTION`,
		"trigger": `CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY CHECK (id < 9), name text, slug text NOT NULL,
				size int GENERATED ALWAYS AS (length(name)) STORED); CREATE TABLE child (t int REFERENCES t ON DELETE SET NULL);
			CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.slug = lower(new.name); RETURN new; END';
			CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()`,
	} {
		t.Run(name, func(t *testing.T) {
			b := onPostgres(t, nil)
			b.exec(definition)
			for _, c := range [][3]string{
				{"insert", "1,a|2,b|9,x", "1,a|2,b"}, {"upsert, key: id", "2,B|3,c|9,x", "1,a|2,B|3,c"}, {"replace", "1,A|4,d|9,x", "1,A|4,d"},
			} {
				b.write("in.csv", lines("id,name|"+c[1]))
				b.mustRun(b.with(`from: {csv: in.csv}, to: {sql: {DB, table: t, mode: ` + c[0] + `}}, on_bad_row: skip`))
				wantText(t, b.query("SELECT id, name FROM t ORDER BY id"), lines("id,name|"+c[2]))
				if c[0] == "insert" {
					b.exec("INSERT INTO child VALUES (1)")
				}
			}
			b.wantRows("child", "1")
		})
	}
}

func TestKeysThatACollationFindsEqualAreNoticed(t *testing.T) {
	b := onPostgres(t, files{"in.csv": lines("k,v|a,1|A,2")})
	b.exec(`CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
		CREATE TABLE t (k text COLLATE loose PRIMARY KEY, v int); CREATE TABLE plain (k text COLLATE loose, v int)`)
	b.mustRun(b.with(`from: {csv: in.csv}, to: [{sql: {DB, table: t, mode: upsert}}, {sql: {DB, table: plain}}]`))
	b.wantRows("t", "a,2")
	wantParts(t, strings.Join(b.notices, "\n"), `finds the key "A" equal`)
	_, err := b.run(b.with(`from: {sql: {DB, table: plain, key: k}}, to: {csv: out}`))
	wantError(t, err, "collation finds equal")
}

func TestTableNamesAreMatchedOrRefused(t *testing.T) {
	b := onPostgres(t, files{"in.csv": lines("id|1")})
	b.exec(`CREATE TABLE orders (id int); CREATE TABLE "Orders" (id int)`)
	load := func(table string) error {
		_, err := b.run(b.with(`from: {csv: in.csv}, to: {sql: {DB, mode: replace, checkpoints: own, table: ` + table + `}}`))
		return err
	}
	wantError(t, load("ORDERS"), "write it exactly")
	wantError(t, load(strings.Repeat("t", 64)), "63 bytes")
	if err := load("Orders"); err != nil {
		t.Fatal(err)
	}
	wantText(t, b.query(`SELECT (SELECT count(*) FROM orders) a, (SELECT count(*) FROM "Orders") b,
		to_regclass('own') IS NULL c, to_regclass('millrace_checkpoints') IS NULL d`), lines("a,b,c,d|0,1,false,true"))
}

func TestTheTimeOfALoadFitsATimestamp(t *testing.T) {
	b := onPostgres(t, files{"in.csv": lines("id|1|2|3")})
	b.mustRun(b.with(`from: {csv: in.csv}, stages: [{set: {at: now()}}], to: {sql: {DB, table: t}}`))
	wantText(t, b.query("SELECT count(*) FROM t WHERE at > now() - interval '1 hour'"), lines("count|3"))
}

// Each column has a binary form, but for the values of two late rows, from which on a batch goes as text.
func TestBinaryCopyIsExact(t *testing.T) {
	b := onPostgres(t, nil)
	b.exec(`SELECT setseed(0.5);
		CREATE TABLE a AS SELECT i AS id, (i - 2500)::smallint AS small, (random() * 2^63 - 2^62)::bigint AS big,
			round(((random() - 0.5) * 10^(i % 30 - 10))::numeric, i % 23) AS number,
			((random() - 0.5) * 10^(i % 60 - 30))::real AS single, (random() - 0.5) * 10^(i % 600 - 300) AS dbl,
			nullif(i % 3, 0) = 1 AS flag, md5(i::text)::uuid AS ref, repeat(E'é\\\t', i % 3) AS note,
			substr(decode(md5(i::text), 'hex'), 1, i % 17) AS data, date '0001-01-01' + i * 730 AS day,
			timestamp '0001-01-01' + random() * interval '3652000 days' AS wall,
			timestamptz '1999-12-31 23:59:00+00' + i * interval '0.25 s' AS instant
		FROM generate_series(1, 5000) i;
		UPDATE a SET number = 'NaN', day = 'infinity' WHERE id IN (4990, 4995)`)
	b.mustRun(b.with(`from: {sql: {DB, table: a, key: id}}, to: {sql: {DB, table: b}}`))
	same := b.query("SELECT count(*) AS n FROM a JOIN b USING (id) WHERE a::text = b::text")
	wantText(b, same, lines("n|5000"))
}
