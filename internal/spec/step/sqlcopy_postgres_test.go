package step_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

var (
	postgresSystem = newPostgresSystem("postgres", testserver.Postgres)
	latin1System   = newPostgresSystem("latin1", latin1Database)
)

func newPostgresSystem(name string, database func(testing.TB) string) *system {
	prepare := []string{"CREATE TYPE mood AS ENUM ('sad', 'so so', 'it''s, \"é\"', '', 'NULL')"}
	for _, setting := range [][3]string{
		{"TimeZone", "'America/New_York'", "UTC"},
		{"DateStyle", "'SQL, DMY'", "ISO"},
		{"IntervalStyle", "sql_standard", "postgres"},
		{"extra_float_digits", "-5", "3"},
		{"bytea_output", "escape", "hex"},
		{"standard_conforming_strings", "off", "on"},
		{"array_nulls", "off", "on"},
	} {
		prepare = append(prepare, fmt.Sprintf("SET %s = %s", setting[0], setting[2]), fmt.Sprintf(
			"DO $$ BEGIN EXECUTE format($f$ALTER DATABASE %%I SET %s = %s$f$, current_database()); END $$",
			setting[0], setting[1]))
	}
	return &system{
		name: name, database: database, prepare: prepare, columns: postgresColumns(), isLatin1: name == "latin1",
		spellings: map[meaning]string{
			asDigits: "@::text",
			asUTF8:   "upper(encode(convert_to(@, 'UTF8'), 'hex'))",
			asBytes:  "upper(encode(@, 'hex'))",
			asUTC:    "to_char(@, 'YYYY-MM-DD HH24:MI')",
		},
		typesOf: func(table string) string {
			return "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute " +
				"WHERE attnum > 0 AND attrelid = " + quoted(table) + "::regclass ORDER BY attnum"
		},
	}
}

func latin1Database(t testing.TB) string {
	address, name := check.Must(url.Parse(testserver.Postgres(t))), testserver.Name()
	conn := connectTo(t, address.String())
	run := func(statement string) {
		_, err := conn.ExecContext(context.WithoutCancel(t.Context()), statement)
		check.OK(t, err)
	}
	run("CREATE DATABASE " + name + " TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'")
	t.Cleanup(func() { run("DROP DATABASE " + name + " WITH (FORCE)") })
	address.Path = "/" + name
	return address.String()
}

func postgresColumns() []column {
	const text = "@::text"
	notFinite := words("NaN Infinity -Infinity")
	floatsBeyond := notIn("mysql", notFinite...)
	floatsBeyond["'NaN'"], floatsBeyond["'-0'"] = "mysql sqlite", "" // the others hold it, but without its sign
	momentsBeyond := notIn("mysql", words("infinity -infinity 0044-03-15~12:00:00~BC 294276-12-31~23:59:59.999999")...)
	columns := []column{
		signedColumn("small", "smallint", text, 16),
		signedColumn("medium", "integer", text, 32),
		signedColumn("big", "bigint", text, 64),
		unsignedColumn("object", "oid", text, 32),
		{
			name: "price", definition: "numeric(12,2)", random: anyDecimal(10, 2),
			edges: words("0 0.10 -0.01 9999999999.99 -9999999999.99"), beyond: notIn("mysql", "'NaN'"),
		},
		{name: "wide", definition: "numeric(38,18)", random: anyDecimal(20, 18), edges: words("1e-18 1 0.1")},
		{name: "wider", definition: "numeric(100,40)", random: anyDecimal(60, 40), edges: words("1e-40 1e59")},
		{name: "rounded", definition: "numeric(3,-2)", edges: words("0 99900 -100")},
		{
			name: "unbounded", definition: "numeric", random: anyDecimal(30, 25),
			edges: words(`0 0.000 1.10 100 9007199254740993 18446744073709551616 0.1000000000000000000001
				1e400 -1e-400`),
			beyond: notIn("mysql", notFinite...),
		},
		{
			name: "single", definition: "real", shown: "float4send(@)::text",
			shownAbroad: "float4send(@ + 0::real)::text", random: anyFloat(32),
			edges: literals(singleEdges...), beyond: floatsBeyond,
		},
		{
			name: "dbl", definition: "double precision", shown: "float8send(@)::text",
			shownAbroad: "float8send(@ + 0)::text", random: anyFloat(64),
			edges: literals(doubleEdges...), beyond: floatsBeyond,
		},
		{name: "note", definition: "text", meaning: asUTF8, random: anyText(30), edges: textEdges},
		{name: "short", definition: "varchar(5)", meaning: asUTF8, random: anyText(5), edges: words("😀😀😀😀😀 a~~~~")},
		{name: "padded", definition: "char(4)", random: anyText(4), edges: words("~ a ~a éééé")},
		{name: "data", definition: "bytea", meaning: asBytes, random: anyBytes(`'\x%x'`), edges: byteEdges(`'\x%x'`)},
		{name: "flag", definition: "boolean", random: anyOf("true", "false")},
		{name: "ref", definition: "uuid", meaning: asDigits, random: anyUUID, edges: uuidEdges},
		{
			name: "day", definition: "date", random: anyMoment(time.DateOnly), edges: dateEdges,
			beyond: notIn("mysql", words("infinity -infinity 4713-01-01~BC 0001-12-31~BC 10000-01-01")...),
		},
		{
			name: "clock", definition: "time", random: anyMoment("15:04:05.000000"),
			edges: words("00:00:00 00:00:00.000001 23:59:59.999999 24:00:00"),
		},
		{name: "zoned_clock", definition: "timetz", edges: words("00:00:00+15:59 13:05:00.25-03:30")},
		{
			name: "wall", definition: "timestamp", random: anyMoment(microsecondsLayout),
			edges: slices.Concat(momentEdges, farMoments), beyond: momentsBeyond,
		},
		{name: "coarse", definition: "timestamp(0)", meaning: asUTC, random: anyMoment(time.DateTime)},
		{
			name: "instant", definition: "timestamptz", random: anyMoment(microsecondsLayout),
			edges: slices.Concat(momentEdges, farMoments), beyond: momentsBeyond,
		},
		{name: "recent", definition: "timestamptz", meaning: asUTC, random: anyMoment(time.DateTime)},
		{
			name: "span", definition: "interval", random: anyInterval,
			edges: words(`0 1~mon 30~days 720:00:00 -00:00:00.000001 -1~year~+2~days~-03:00:00 -1~day~+01:00:00
				-1~day~-01:00:00 178000000~years 2562047788:00:54.775807`),
		},
		{name: "doc", definition: "json", random: anyJSON, edges: append(literals(`"\u0000"`), jsonEdges...)},
		{name: "binary_doc", definition: "jsonb", random: anyJSON, edges: jsonEdges},
		{name: "feeling", definition: "mood", random: anyOf(literals("sad", "so so", `it's, "é"`, "", "NULL")...)},
		{name: "address", definition: "inet", edges: words("192.0.2.1 192.0.2.0/24 2001:db8::1")},
		{name: "bits", definition: "varbit", edges: literals("", "0", "00101")},
	}
	columns = append(columns, postgresArrays()...)
	for i := range columns {
		if columns[i].shown == "" {
			columns[i].shown = text
		}
	}
	return columns
}

func postgresArrays() []column {
	return []column{
		{
			name: "integers", definition: "bigint[]", random: anyArray("bigint", signedColumn("", "", "", 64).random),
			edges: words("{} {NULL} {1,NULL,-9223372036854775808} {{1,2},{3,NULL}} [0:1]={7,8}"),
		},
		{
			name: "texts", definition: "text[]", random: anyArray("text", anyText(6)),
			edges: literals(`{""}`, `{"NULL",NULL,null}`, `{"a,b","{}","\\","\""," x "}`,
				`{😀}`, `{{a},{b}}`, `{1,true}`),
		},
		{name: "decimals", definition: "numeric[]", edges: words("{1.10,NaN,123456789012345678901234567890.5}")},
		{
			name: "doubles", definition: "float8[]", random: anyArray("float8", anyFloat(64)),
			edges: words("{NaN,Infinity,-Infinity,-0,5e-324}"),
		},
		{name: "flags", definition: "boolean[]", edges: words("{t,f,NULL}")},
		{name: "refs", definition: "uuid[]", random: anyArray("uuid", anyUUID)},
		{name: "blobs", definition: "bytea[]", random: anyArray("bytea", anyBytes(`'\x%x'`))},
		{name: "days", definition: "date[]", edges: words("{2026-03-04,infinity,NULL}")},
		{
			name: "instants", definition: "timestamptz[]",
			random: anyArray("timestamptz", anyMoment(microsecondsLayout)),
		},
		{name: "spans", definition: "interval[]", random: anyArray("interval", anyInterval)},
		{
			name: "docs", definition: "jsonb[]",
			edges: literals(`{"null",NULL}`, `{"[1, 2]","[3, 4]"}`, `{"\"a\"",1,"{}"}`),
		},
		{name: "feelings", definition: "mood[]", edges: literals(`{sad,"so so","","NULL",NULL}`)},
	}
}

func anyInterval(r *rand.Rand) string {
	return fmt.Sprintf("'%+d months %+d days %+d microseconds'", r.IntN(60)-30, r.IntN(80)-40, r.Int64N(2e11)-1e11)
}

func anyArray(itemType string, item generator) generator {
	return func(r *rand.Rand) string {
		items := make([]string, r.IntN(4))
		for i := range items {
			items[i] = item(r)
		}
		return fmt.Sprintf("ARRAY[%s]::%s[]", strings.Join(items, ", "), itemType)
	}
}
