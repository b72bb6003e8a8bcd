package step_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var sqliteSystem = &system{
	name: "sqlite", columns: sqliteColumns(),
	database: func(t testing.TB) string { return filepath.Join(t.TempDir(), "rows.db") },
	spellings: map[meaning]string{
		asDigits: "CAST(@ AS TEXT)",
		asUTF8:   "CASE typeof(@) WHEN 'text' THEN hex(@) WHEN 'null' THEN NULL ELSE typeof(@) END",
		asBytes:  "CASE typeof(@) WHEN 'blob' THEN hex(@) WHEN 'null' THEN NULL ELSE typeof(@) END",
		asUTC:    "strftime('%Y-%m-%d %H:%M', @)",
	},
	typesOf: func(table string) string {
		return "SELECT name, upper(type) FROM pragma_table_info(" + quoted(table) + ")"
	},
}

func sqliteColumns() []column {
	const (
		// The sign of a zero shows only in what is made of it.
		stored = `typeof(@) || ' ' || CASE typeof(@) WHEN 'real' THEN format('%!.20e ', @) || sign(atan2(@, -1))
			WHEN 'integer' THEN @ ELSE hex(@) END`
		// A column of one type elsewhere cannot tell 1 from '1'.
		spelt = "CASE typeof(@) WHEN 'blob' THEN 'blob ' || hex(@) ELSE CAST(@ AS TEXT) END"
	)
	doubles := notIn("mysql", "9e999", "-9e999")
	columns := []column{
		signedColumn("big", "INTEGER", stored, 64),
		signedColumn("not_small", "SMALLINT", stored, 64),
		{name: "dbl", definition: "REAL", random: anyFloat(64), edges: doubleEdges, beyond: doubles},
		{name: "not_single", definition: "FLOAT", random: anyFloat(64)},
		{
			name: "price", definition: "DECIMAL(12,2)",
			random: anyDecimal(10, 2), edges: strings.Fields("0 0.1 5 0.125 1e15"),
		},
		{
			name: "number", definition: "NUMERIC",
			random: anyDecimal(7, 7), edges: strings.Fields("9007199254740993 1e300"),
		},
		{
			name: "note", definition: "TEXT", meaning: asUTF8, random: anyText(30), edges: textEdges,
			beyond: map[string]string{
				"CAST(x'610062' AS TEXT)": "postgres", "CAST(x'61ff' AS TEXT)": everySystem,
			},
		},
		{
			name: "not_short", definition: "VARCHAR(5)",
			meaning: asUTF8, random: anyText(5), edges: words("longer~than~that"),
		},
		{name: "data", definition: "BLOB", meaning: asBytes, random: anyBytes("x'%x'"), edges: byteEdges("x'%x'")},
		{name: "flag", definition: "BOOLEAN", random: anyOf("0", "1")},
		{name: "ref", definition: "UUID", meaning: asDigits, random: anyUUID, edges: uuidEdges},
		{name: "day", definition: "DATE", random: anyMoment(time.DateOnly), edges: dateEdges},
		{
			name: "moment", definition: "DATETIME", shownAbroad: "strftime('%Y-%m-%d %H:%M:%f', @)", meaning: asUTC,
			random: anyMoment(time.DateTime),
			edges:  words("2026-03-04T05:06:07Z 2026-03-04T05:06:07.120+02:00 2026-03-04~05:06 2026-03-04"),
		},
		{
			name: "doc", definition: "JSON",
			random: anyJSON, edges: literals(`null`, `true`, `"text"`, `"12"`, `12`, `[ 1 ]`),
		},
		{
			name: "mixed", shownAbroad: spelt, random: anyOf("1", "'1'", "1.5", "'one'"),
			edges:  append(strings.Fields("9223372036854775807 0.1"), words("02134 1.10 ~ 2026-03-04")...),
			beyond: notIn("postgres mysql", "x'00ff'", "x'31'"),
		},
		{
			name: "mostly_integers", definition: "INTEGER", random: anyOf("1", "2", "3"),
			edges: []string{"1.5", "'n/a'", "''"},
		},
		{
			name: "mostly_dates", definition: "TIMESTAMP", shownAbroad: "coalesce(datetime(@, 'auto'), @)",
			random: anyMoment(time.DateTime), edges: []string{"1772600767", "2461103.5", "'yesterday'"},
		},
		{name: "any_float", shownAbroad: "@ + 0.0", edges: []string{"1.0", "-0.0", "1e100"}},
	}
	for i := range columns {
		if columns[i].shown == "" {
			columns[i].shown = stored
		}
	}
	return columns
}
