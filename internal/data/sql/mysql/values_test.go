package mysql_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

// A valueCase has a value that a column gives back as it was, and one that it must refuse for a reason.
type valueCase struct{ column, good, bad, reason string }

var valueCases = []valueCase{
	{"bigint unsigned", `18446744073709551615`, `-1`, "out of range"},
	{"mediumint", `-8388608`, `8388608`, "out of range"},
	{"tinyint(1)", `true`, `128`, "true or false"},
	{"tinyint(1)", `2`, `"maybe"`, "true or false"},
	{"bit(3)", `5`, `8`, "out of range"},
	{"bit(64)", `18446744073709551615`, `1.5`, "fraction"},
	{"year", `2026`, `26`, "1901"},
	{"decimal(5,2) zerofill", `1.50`, `1.005`, "3 decimals"},
	{"decimal(5,2) unsigned", `0.00`, `-1`, "Out of range"},
	{"decimal(65,30)", `12345678901234567890123456789012345.5`, `"NaN"`, "NaN"},
	{"float", `1.2345678`, `0.123456789`, "more digits"},
	{"double", `0.30000000000000004`, `"Infinity"`, "infinity"},
	{"double(6,2)", `1.14`, `1.145`, "3 decimals"},
	{"char(3)", `" a"`, `"a "`, "ends in a space"},
	{"varchar(2) charset utf8mb4", `"😀 "`, `"ab "`, "3 characters"},
	{"varchar(2) charset latin1", `"é€"`, `"😀"`, "Incorrect string"},
	{"varchar(2) charset utf8mb3", `"é€"`, `"😀"`, "Incorrect string"},
	{"tinytext charset utf8mb4", `"'; \\' \u0000 ? $1\t\r\n\\N"`, `"` + strings.Repeat("é", 128) + `"`, "256 bytes"},
	{"tinytext charset utf16", `"''"`, `"a` + strings.Repeat(" ", 200) + `"`, "refused"},
	{"enum('2','1','it''s, \\\\')", `"it's, \\"`, `3`, "none of those"},
	{"enum('2','1','a')", `"1"`, `"A"`, "none of those"},
	{"set('a','b')", `"a,b"`, `1`, "none of those"},
	{"json", `{"a":[1,null,"é\""]}`, `"{"`, "not JSON"},
	{"date", `"0001-01-01"`, `"0000-00-00"`, "not a date"},
	{"datetime(3)", `"9999-12-31T23:59:59.999Z"`, `"2026-03-04T10:00:00.1234Z"`, "finer"},
	{"datetime", `"2026-03-08T02:30:00Z"`, `"infinity"`, "years 1 to 9999"},
	{"timestamp(6) null", `"2038-01-19T03:14:07.5Z"`, `"1970-01-01T00:00:00Z"`, "Incorrect datetime"},
	{"time(1)", `"-838:59:58.5"`, `"839:00:00"`, "refused"},
}

var mariaDBCases = []valueCase{
	{"uuid", `"123e4567-e89b-12d3-a456-426614174000"`, `"123"`, "Incorrect uuid"},
	{"inet6", `"2001:db8::1"`, `"host"`, "Incorrect inet6"},
	{"json", `{"b":0.12345678901234567890,"a":1}`, `"["`, "not JSON"},
}

var mySQLCases = []valueCase{
	{"json", `[18446744073709551615,0.1]`, `[0.12345678901234567890]`, "would round"},
	{"json", `{"a":1}`, `[{"a":1,"a":2}]`, "twice"},
}

func TestAValueArrivesOrSaysWhyNot(test *testing.T) {
	t := newTester(test)
	own := mySQLCases
	if t.isMariaDB() {
		own = mariaDBCases
	}
	for _, c := range append(own, valueCases...) {
		test.Run(c.column, func(test *testing.T) {
			t := tester{test, t.db}
			t.exec("DROP TABLE IF EXISTS t, copy", "CREATE TABLE t (id int PRIMARY KEY, v "+c.column+", UNIQUE (id))")
			good, bad := `{"id":1,"v":`+c.good+`}`, `{"id":2,"v":`+c.bad+`}`
			t.wantError(t.load(insert, good, bad), c.reason)
			t.want(t.show("t"), good)

			many := slices.Repeat([]string{`{"v":` + c.good + `}`}, 300)
			t.exec("ALTER TABLE t MODIFY id int AUTO_INCREMENT")
			check.OK(t, t.load(insert, many...))
			t.wantError(t.load(insert, append(many, `{"v":`+c.bad+`}`)...), c.reason)
			t.want(t.ask("SELECT count(*) FROM t WHERE v = (SELECT v FROM t WHERE id = 1)"), "601")

			t.exec("DELETE FROM t WHERE id > 1", "UPDATE t SET v = NULL", "INSERT INTO t VALUES (2, NULL)")
			t.wantError(t.load(upsert, good, bad), c.reason)
			t.copyTo(t, "t", "copy")
			t.want(t.show("copy"), good+` {"id":2,"v":null}`)
		})
	}
}

func TestBytesAndGeometry(test *testing.T) {
	t := newTester(test)
	t.exec("CREATE TABLE t (b binary(2), g point)", "INSERT INTO t VALUES (X'00FF', POINT(1, 2))")
	t.wantError(t.load(insert, `{"b":"a"}`), "padded")
	t.wantError(t.load(insert, `{"g":"a"}`), "geometry")
	t.copyTo(t, "t", "copy")
	t.want(t.ask("SELECT CONCAT(HEX(b), ST_AsText(g)) FROM copy"), "00FFPOINT(1 2)")
}

func TestJSONKeepsEachFloatThatItTakes(test *testing.T) {
	t := newTester(test)
	t.exec("CREATE TABLE t (id int PRIMARY KEY, v json)")
	random := rand.New(rand.NewPCG(1, 2))
	var floats []float64
	var objects []string
	for id := range 2000 {
		f := random.NormFloat64() * math.Pow10(random.IntN(1+id%60)-id%30)
		floats = append(floats, f)
		objects = append(objects, fmt.Sprintf(`{"id":%d,"v":[%v]}`, id, f))
	}
	if refusals := t.load(insert, objects...); !t.isMariaDB() {
		t.wantError(refusals, "would round")
	}
	var kept []struct {
		ID int
		V  string
	}
	check.OK(t, json.Unmarshal([]byte(t.list("SELECT id, CAST(v AS CHAR) v FROM t")), &kept))
	for _, row := range kept {
		stored, err := strconv.ParseFloat(strings.Trim(row.V, "[]"), 64)
		check.OK(t, err)
		t.want(fmt.Sprint(stored), fmt.Sprint(floats[row.ID]))
	}
	t.Logf("%d of %d are kept", len(kept), len(floats))
}

func TestAZeroDateIsAFlawThatNamesTheCure(test *testing.T) {
	t := newTester(test)
	t.exec("CREATE TABLE t (d date)", "INSERT INTO t VALUES ('0000-00-00'), ('2026-00-01')")
	_, rows := t.read("t")
	t.wantError(rows[0].Flaw, "NULLIF(the_column, '0000-00-00')")
	t.wantError(rows[1].Flaw, "2026-00-01")
	t.want(t.list("SELECT NULLIF(d, '0000-00-00') d FROM t LIMIT 1"), `[{"d":null}]`)
}

func TestAResumeFindsItsPlaceByAnyKey(test *testing.T) {
	t := newTester(test)
	for column, values := range map[string]string{
		"bigint unsigned": "(9007199254740992), (9007199254740993), (18446744073709551614), (18446744073709551615)",
		"decimal(30,2)":   "(90071992547409920000.01), (90071992547409920000.02), (90071992547409920000.03)",
		"float":           "(0.1), (0.7), (1.2345678)",
		"enum('z','a')":   "('z'), ('a')",
		"bit(9)":          "(1), (49), (256)",
		"varchar(5)":      "('a'), ('B'), ('c'), ('é')",
		"varbinary(5)":    "(X'00'), ('B'), ('a'), (X'FE'), (X'FF')",
		"timestamp(6)":    "('2026-01-01 00:00:00.000001'), ('2026-01-01 00:00:00.000002')",
		"time":            "('-10:00:00'), ('09:00:00'), ('100:00:00')",
	} {
		t.exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (k "+column+" PRIMARY KEY)", "INSERT INTO t VALUES "+values)
		t.want(t.show("t", "k"), t.show("t"))
	}
}

func TestATableOfPostgreSQLComesBackEqual(test *testing.T) {
	t, postgres := newTester(test), testerOf(test, testserver.Postgres(test))
	postgres.exec(`CREATE TABLE t (a smallint, b bigint, c numeric, d numeric, e numeric(12,2), f numeric(70,2), g real,
			h float8, i text, j char(3), k bytea, l boolean, m uuid, n date, o time, p timestamp, q timestamptz,
			r interval, s jsonb, u jsonb, v text[], w inet)`,
		`INSERT INTO t VALUES (-32768, 9223372036854775807, 1.5, 1e-40, -0.10, 1e60, 3.4028235e38, 5e-324, E'😀\\ ', 'a',
			'\x00ff', true, 'ffffffff-ffff-ffff-0fff-ffffffffffff', '0001-01-01', '24:00', '9999-12-31 23:59:59.999999',
			'1900-01-01 00:00+03', '1 mon -2 days 00:00:00.5', 'null',
			'{"n": 0.12345678901234567890}', '{a,NULL}', '::1')`,
		`INSERT INTO t (d, s, g, h) VALUES ('NaN', '"text"', 1e-45, 1.7976931348623157e308)`,
		"CREATE TABLE back (LIKE t)")
	postgres.copyTo(t, "t", "t")
	t.copyTo(postgres, "t", "back")
	t.want(postgres.ask("SELECT count(*) FROM (TABLE t INTERSECT TABLE back) same"), "2")
}
