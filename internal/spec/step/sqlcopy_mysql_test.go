package step_test

import (
	"slices"
	"time"

	"github.com/millrace/millrace/internal/testutil/testserver"
)

var mysqlSystem = &system{
	name: "mysql", database: testserver.MySQL, columns: mysqlColumns(),
	prepare: []string{
		"ALTER DATABASE CHARACTER SET latin1 COLLATE latin1_swedish_ci",
		"SET NAMES utf8mb4",
		"SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_BACKSLASH_ESCAPES'",
	},
	spellings: map[meaning]string{
		asDigits: "CAST(@ AS CHAR)",
		asUTF8:   "HEX(CONVERT(@ USING utf8mb4))",
		asBytes:  "HEX(@)",
		asUTC:    "DATE_FORMAT(@, '%Y-%m-%d %H:%i')",
	},
	typesOf: func(table string) string {
		return "SELECT column_name, column_type FROM information_schema.columns WHERE table_schema = DATABASE() " +
			"AND table_name = " + quoted(table) + " ORDER BY ordinal_position"
	},
}

// everySystem is for a value that is a bad row as soon as it is read.
const everySystem = "postgres mysql sqlite"

func mysqlColumns() []column {
	// The collations ignore case and trailing spaces.
	const text, hex, utf8 = "CAST(@ AS BINARY)", "HEX(@)", " CHARACTER SET utf8mb4"
	columns := []column{
		signedColumn("tiny", "tinyint", text, 8),
		signedColumn("small", "smallint", text, 16),
		signedColumn("medium", "mediumint", text, 24),
		signedColumn("usual", "int", text, 32),
		signedColumn("big", "bigint", text, 64),
		unsignedColumn("tiny_u", "tinyint unsigned", text, 8),
		unsignedColumn("small_u", "smallint unsigned", text, 16),
		unsignedColumn("medium_u", "mediumint unsigned", text, 24),
		unsignedColumn("usual_u", "int unsigned", text, 32),
		unsignedColumn("big_u", "bigint unsigned", text, 64),
		{name: "price", definition: "decimal(12,2)", random: anyDecimal(10, 2), edges: words("0 0.10 -9999999999.99")},
		{name: "wide", definition: "decimal(65,30)", random: anyDecimal(35, 30), edges: words("1e-30 1 1e34")},
		{name: "single", definition: "float", shown: "CAST(@ AS DOUBLE)", random: anyFloat(32), edges: singleEdges},
		{name: "dbl", definition: "double", random: anyFloat(64), edges: doubleEdges},
		{
			name: "note", definition: "longtext" + utf8, shown: hex, meaning: asUTF8, random: anyText(30),
			edges: textEdges, beyond: notIn("postgres", "x'610062'"),
		},
		{
			name: "short", definition: "varchar(5)" + utf8, shown: hex, meaning: asUTF8, random: anyText(5),
			edges: words("😀😀😀😀😀 a~~~~"),
		},
		{name: "padded", definition: "char(4)" + utf8, shown: hex, random: anyText(4), edges: words("~ a ~a éééé")},
		{name: "western", definition: "varchar(9)", shown: hex, meaning: asUTF8, edges: words("é Ã© € ÿ~")},
		{
			name: "data", definition: "longblob", shown: hex, meaning: asBytes, random: anyBytes("x'%x'"),
			edges: byteEdges("x'%x'"),
		},
		{name: "few_bytes", definition: "varbinary(16)", shown: hex, meaning: asBytes, random: anyBytes("x'%x'")},
		{name: "fixed_bytes", definition: "binary(16)", shown: hex, meaning: asBytes, random: anyBytes("x'%x'")},
		// A boolean is a tinyint, and holds all that one does.
		{name: "flag", definition: "boolean", random: anyOf("true", "false"), edges: []string{"2", "-1"}},
		{name: "one_bit", definition: "bit(1)", shown: hex, random: anyOf("0", "1")},
		{name: "bits", definition: "bit(64)", shown: hex, edges: []string{"0", "5", "18446744073709551615"}},
		{name: "ref", definition: "char(36)" + utf8, meaning: asDigits, random: anyUUID, edges: uuidEdges},
		{
			name: "day", definition: "date", random: anyMoment(time.DateOnly), edges: dateEdges,
			beyond: notIn(everySystem, words("0000-00-00 2026-00-00 2026-03-00")...),
		},
		{name: "yr", definition: "year", edges: []string{"0", "1901", "2026", "2155"}},
		{
			name: "clock", definition: "time(6)", random: anyMoment("15:04:05.000000"),
			edges: words("00:00:00 23:59:59.999999 24:00:00 838:59:59 -838:59:59 -00:00:00.000001"),
		},
		{
			name: "wall", definition: "datetime(6)", random: anyMoment(microsecondsLayout),
			edges: slices.Concat(momentEdges, farMoments), beyond: notIn(everySystem, "'0000-00-00 00:00:00'"),
		},
		{name: "coarse", definition: "datetime", meaning: asUTC, random: anyMoment(time.DateTime)},
		{
			name: "instant", definition: "timestamp(6) NULL", random: anyMoment(microsecondsLayout),
			edges: momentEdges, beyond: notIn(everySystem, "'0000-00-00 00:00:00'"),
		},
		{name: "recent", definition: "timestamp NULL", meaning: asUTC, random: anyMoment(time.DateTime)},
		{name: "doc", definition: "json", random: anyJSON, edges: jsonEdges},
		{
			name: "feeling", definition: "enum('sad', 'it''s, é', '', '2', '1')" + utf8, shown: hex, meaning: asUTF8,
			random: anyOf(literals("sad", "it's, é", "", "2", "1")...),
		},
		{name: "choices", definition: "set('a', 'b c', '1')", random: anyOf(literals("", "a", "a,b c", "1")...)},
	}
	for i := range columns {
		if columns[i].shown == "" {
			columns[i].shown = text
		}
	}
	return columns
}
