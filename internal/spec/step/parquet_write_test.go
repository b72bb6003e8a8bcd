package step_test

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

func TestParquetColumnsGetTypesThatHoldAllTheirValues(t *testing.T) {
	const long = "123456789012345678901234567890123456789012"
	zeros, powerOfTwo := strings.Repeat("0", 40), new(big.Int).Lsh(big.NewInt(1), 136).String()
	for _, c := range []struct{ early, late, types, field, back string }{
		{`1`, `-9223372036854775808`, ``, `int64 x (INT(64,true))`, ``},
		{`1`, `2.50`, ``, `int64 x (DECIMAL(18,2))`, `1.00 2.50`},
		{`-0.5`, `9223372036854775808`, ``, `fixed_len_byte_array(16) x (DECIMAL(38,1))`, `-0.5 9223372036854775808.0`},
		{`2.5`, `0.12345678901234567890123`, ``, `fixed_len_byte_array(16) x (DECIMAL(38,23))`, `2.50000000000000000000000 0.12345678901234567890123`},
		{`54.30`, `1e-7`, ``, `double x`, `54.3 1e-07`},
		{`3`, `0.10000000000000001`, ``, `double x`, `3 0.1`},
		{`9007199254740993`, `1e100`, ``, `binary x (JSON)`, `9007199254740993 0.1e101`},
		{`1.50`, long, ``, `binary x (JSON)`, `1.5 ` + long},
		{`1.5`, `1` + zeros, ``, `binary x (JSON)`, `1.5 1` + zeros},
		{`1e-7`, powerOfTwo, ``, `binary x (JSON)`, `0.0000001 ` + powerOfTwo},
		{`0.000000001`, `1` + zeros[:30], ``, `binary x (JSON)`, `0.000000001 1` + zeros[:30]},
		{`2.5`, `0.` + zeros + `1`, `decimal`, `binary x (JSON)`, `2.5 0.` + zeros + `1`},
		{`2.5`, `0.1` + zeros, ``, `int64 x (DECIMAL(18,1))`, `2.5 0.1`},
		{`1e-7`, `1` + zeros[:19], ``, `double x`, `1e-07 1e+19`},
		{`7.0`, `"7"`, ``, `binary x (JSON)`, `7 "7"`},
		{`true`, `{"a":[1,null]}`, ``, `binary x (JSON)`, ``},
		{`null`, `false`, ``, `boolean x`, ``},
		{`null`, `null`, ``, `binary x (STRING)`, ``},
		{`""`, `"00501"`, ``, `binary x (STRING)`, ``},
		{`"2026-03-04"`, `"0001-01-01"`, `date`, `int32 x (DATE)`, ``},
		{`"2026-03-04"`, `"1969-12-31T23:59:59.5"`, `date`, `int64 x (TIMESTAMP(isAdjustedToUTC=false,unit=MICROS))`,
			`"2026-03-04T00:00:00" "1969-12-31T23:59:59.5"`},
		{`"2026-03-04T05:06:07"`, `"2026-03-04T05:06:07.000000001+01:00"`, `date`, `int64 x (TIMESTAMP(isAdjustedToUTC=true,unit=NANOS))`,
			`"2026-03-04T05:06:07Z" "2026-03-04T04:06:07.000000001Z"`},
		{`null`, `null`, `date`, `int32 x (DATE)`, ``},
		{`null`, `null`, `int`, `int64 x (INT(64,true))`, ``},
		{`1`, `-0.0`, `float`, `double x`, ``},
		{`1`, `-2.5`, `"decimal(5,2)"`, `int32 x (DECIMAL(5,2))`, `1.00 -2.50`},
		{`""`, `"/wA="`, `bytes`, `binary x`, ``},
	} {
		t.Run(c.early+" "+c.late+" "+c.types, func(t *testing.T) {
			t.Parallel()
			rows := func(early, late string) string {
				return strings.Repeat(`{"x":`+early+"}\n", 300) + `{"x":` + late + "}\n"
			}
			want := rows(c.early, c.late)
			if early, late, ok := strings.Cut(c.back, " "); ok {
				want = rows(early, late)
			}
			types := ""
			if c.types != "" {
				types = ", types: {x: " + c.types + "}"
			}
			// Whether the first rows have been written by the time of the last must make no difference.
			for _, interval := range []string{"1h", "1ns"} {
				b := newBench(t, files{"in": rows(c.early, c.late)})
				if interval == "1ns" {
					slowed(b, stream.Dir(t.TempDir()))
				}
				b.mustRun(`from: {jsonl: {path: in` + types + `}}, to: {parquet: out}, checkpoint_every: ` + interval)
				file := openParquet(t, b.read("out"))
				wantText(t, strings.TrimSpace(fieldsOf(file)), "optional "+c.field+";")
				if len(file.RowGroups()) != 1 {
					t.Errorf("there are %d row groups", len(file.RowGroups()))
				}
				if warned := strings.Contains(fmt.Sprint(b.notices), "written as JSON"); warned != (strings.Contains(c.field, "JSON") && c.back != "") {
					t.Errorf("the notices are %q", b.notices)
				}
				b.env.Store = nil
				b.mustRun(`from: {parquet: out}, to: {jsonl: back}`)
				wantText(t, b.read("back"), want)
				wantText(t, b.list(), "back in out")
			}
		})
	}
}

func TestParquetHasTheRawValuesAndTheirStatistics(t *testing.T) {
	b := newBench(t, files{"in": lines("n,price,day,name|-2,1.5,1970-01-03,b|,-0.25,,|300,,1969-12-31,a")})
	b.mustRun(`from: {csv: {path: in, types: {day: date}}}, to: {parquet: out}`)
	file := openParquet(t, b.read("out"))
	wantText(t, valuesOf(t, file), lines("n 0 0 feffffffffffffff|n 1 0 |n 0 0 2c01000000000000|"+
		"price 0 0 9600000000000000|price 0 0 e7ffffffffffffff|price 1 0 |day 0 0 02000000|day 1 0 |day 0 0 ffffffff|"+
		"name 0 0 62|name 1 0 |name 0 0 61"))
	var stats []string
	for _, c := range file.Metadata().RowGroups[0].Columns {
		s := c.MetaData.Statistics
		stats = append(stats, fmt.Sprintf("%x %x %d", s.MinValue, s.MaxValue, s.NullCount))
	}
	wantText(t, strings.Join(stats, "|"), "feffffffffffffff 2c01000000000000 1|e7ffffffffffffff 9600000000000000 1|ffffffff 02000000 1|61 62 1")
}

func TestWhatParquetCannotHoldIsABadRowOrARefusal(t *testing.T) {
	b := newBench(t, files{"in": "n\n" + strings.Repeat("1\n", 20_000) + "n/a\n2\n"})
	b.mustRun(`from: {csv: in}, to: {parquet: out}, on_bad_row: {to: {parquet: bad}}`)
	b.mustRun(`from: {parquet: bad}, to: {jsonl: reasons}`)
	wantParts(t, b.read("reasons"), `{"row":{"n":"n/a"},"file":"in","line":20002`, "not a number")
	wantText(t, valuesOf(t, openParquet(t, b.read("out"))), strings.Repeat("n 0 0 0100000000000000\n", 20_000)+"n 0 0 0200000000000000\n")
	_, err := b.run(`from: {parquet: out}, stages: [{set: {n: 'n > 1 ? date("2026-01-01") : n'}}], to: {parquet: out2}`)
	wantError(t, err, `column "n" has both dates and other values`)
}

func TestLongDecimalsOfADatabaseKeepTheirDigits(t *testing.T) {
	const huge, fine = "10000000000000000000000000000000000", "123456789.12345679"
	onEachDatabase(t, nil, func(b sqlBench) {
		column := "decimal(65,30)"
		if b.database == "rows.db" {
			column = "DECIMAL TEXT"
		}
		b.exec(fmt.Sprintf(`CREATE TABLE t (id int PRIMARY KEY, a %s, b %[1]s); INSERT INTO t VALUES (1, '%s', '%s'), (2, '0.00001', '0.1')`,
			column, huge, fine+strings.Repeat("0", 22)))
		b.mustRun(b.with(`from: {sql: {DB, table: t}}, stages: [{drop: id}], to: [{parquet: out}, {xlsx: out.xlsx}]`))
		if fields := fieldsOf(openParquet(b, b.read("out"))); strings.Contains(fields, "double") {
			b.Errorf("the fields are %s", fields)
		}
		wantParts(b, strings.Join(b.notices, "\n"), `column "a", so it is written as JSON`)
		b.env.Store = nil
		b.mustRun(`from: {parquet: out}, to: {csv: back}, stages: [{limit: 1}]`)
		wantParts(b, b.read("back"), huge+","+fine)
		b.mustRun(`from: {xlsx: {path: out.xlsx, types: string}}, to: {csv: back}, stages: [{limit: 1}]`)
		wantParts(b, b.read("back"), huge, fine)
	})
}

var advisedSet = regexp.MustCompile(`a set stage with (\{.*?\)'?\})`)

func TestTheAdviceForWhatParquetCannotHoldRestoresIt(t *testing.T) {
	b := onPostgres(t, nil)
	for column, values := range map[string]string{
		`d date`:                    `('2026-03-04'), ('0044-03-15 BC'), (NULL)`,
		`"paid at" timestamptz`:     `('2026-03-04 05:06:07.5+01'), ('0044-03-15 12:00:00+00 BC')`,
		`"in" numeric(12,2)`:        `(1.50), ('NaN')`,
		`"Bob's share (%)" numeric`: `(1.50), ('NaN'), (1e40)`,
	} {
		b.env.Store, b.notices = nil, nil
		b.exec(fmt.Sprintf(`DROP TABLE IF EXISTS t, back; CREATE TABLE t (%s); CREATE TABLE back (LIKE t); INSERT INTO t VALUES %s`, column, values))
		const export = `from: {sql: {DB, table: t}}, to: {parquet: out}`
		_, err := b.run(b.with(export))
		advice := advisedSet.FindStringSubmatch(fmt.Sprint(err, b.notices))
		if advice == nil {
			t.Fatalf("%s: no advice in %v or %q", column, err, b.notices)
		}
		b.mustRun(b.with(export + `, stages: [{set: ` + advice[1] + `}]`))
		b.mustRun(b.with(`from: {parquet: out}, to: {sql: {DB, table: back}}`))
		wantText(t, b.query(`SELECT back::text AS r FROM back ORDER BY 1`), b.query(`SELECT t::text AS r FROM t ORDER BY 1`))
	}
}

func TestParquetFilesOfAGlobMayDiffer(t *testing.T) {
	type older struct {
		N    int32  `parquet:"n"`
		Name []byte `parquet:"name"`
		Gone bool   `parquet:"gone"`
	}
	type newer struct {
		Added int8   `parquet:"added"`
		Name  string `parquet:"name"`
		N     int64  `parquet:"N"`
	}
	b := newBench(t, files{
		"1.parquet": parquetOf(t, []older{{1, []byte("abcd"), true}}), "2.parquet": parquetOf(t, []newer{{7, "Zoë", 1 << 40}}),
	})
	b.mustRun(`from: {parquet: {path: "*.parquet", metadata: true}}, to: [{parquet: out}, {csv: some, stages: [{filter: added > 1}, {select: [gone, n]}]}]`)
	wantText(t, b.read("some"), lines("gone,n|,1099511627776"))
	wantParts(t, fmt.Sprint(b.notices), `2.parquet: column "name" is text in some files and bytes in others`)
	wantParts(t, fieldsOf(openParquet(t, b.read("out"))), "int64 n ", "name (STRING)", "boolean gone", "added (INT(8,true))")
	b.mustRun(`from: {parquet: out}, stages: [{drop: _line}], to: {csv: all}`)
	wantText(t, b.read("all"), lines("n,name,gone,added,_file|1,abcd,true,,1.parquet|1099511627776,Zoë,,7,2.parquet"))
}

func TestDurationsOfArrowAreNamed(t *testing.T) {
	type row struct {
		N    int64 `parquet:"n"`
		Took int64 `parquet:"took"`
	}
	// As pyarrow notes an int64 and a duration[us].
	const schema = "/////7AAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAIAAABIAAAABAAAAND///8AAAESEAAAABwAAAAEAA" +
		"AAAAAAAAQAAAB0b29rAAAGAAgABgAGAAAAAAACABAAFAAIAAYABwAMAAAAEAAQAAAAAAABAhAAAAAcAAAABAAAAAAAAAABAAAAbgAAAAgADAAIAAcACAAAAAAAAAFAAAAAAAAAAA=="
	b := newBench(t, files{"in": parquetOf(t, []row{{1, 90e6}}, parquet.KeyValueMetadata("ARROW:schema", schema))})
	b.mustRun(`from: {parquet: in}, to: {csv: out}`)
	wantText(t, strings.Join(b.notices, "|"),
		`in: column "took" holds durations, which are read as numbers of microseconds; set types: {took: int} to confirm this`)
}

func TestLongIntegersOfPolarsAreNamed(t *testing.T) {
	type row struct {
		V [16]byte `parquet:"v"`
		U [16]byte `parquet:"u"`
	}
	// As Polars notes an Int128 and a UInt128.
	const schema = "/////6oAAAAEAAAA8v///xQAAAAEAAEAAAAKAAsACAAKAAQA+P///wwAAAAIAAgAAAAEAAIAAAA4AAAABAAAALz///8kAAAAEAAAAAgAAAABAg" +
		"AAAAAAAPb///+AAAAAAAAGAAgABAABAAAAdQAAAOz///84AAAAIAAAABgAAAABAgAAEAASAAQAEAARAAgAAAAMAAAAAAD0////gAAAAAEAAAAIAAkABAAIAAEAAAB2AA=="
	b := newBench(t, files{"in": parquetOf(t, []row{{}}, parquet.KeyValueMetadata("ARROW:schema", schema))})
	b.mustRun(`from: {parquet: in}, to: {csv: out}`)
	wantParts(t, strings.Join(b.notices, "|"), `column "v" holds integers of 128 bits`, "set types: {u: bytes} to confirm")
	b.notices = nil
	b.mustRun(`from: {parquet: {path: in, types: {v: bytes, u: bytes}}}, to: {csv: out}`)
	wantText(t, strings.Join(b.notices, "|"), "")
}

func TestParquetResumes(t *testing.T) {
	parcels, _ := someParcels(400)
	inputs := someOrders(t, 1500)
	inputs["in1"], inputs["in2"], inputs["parcels"] = someSales(t), someSales(t), parquetOf(t, parcels)
	for _, job := range []string{
		`from: {parquet: "in?"}, stages: [{filter: id > 250}, {check: {even: till != 3}}], to: {csv: out}`,
		`from: {parquet: parcels}, to: {parquet: out}`,
		`from: {csv: in.csv}, stages: [{set: {late: 'id < 1400 ? id : id * 0.5'}}], to: {parquet: out}`,
	} {
		t.Run(job, func(t *testing.T) {
			t.Parallel()
			wantResumes(t, inputs, job) // one row group is made of all, so even the bytes are the same
		})
	}
}

func TestParquetThatHasChangedIsNotResumed(t *testing.T) {
	whole := someSales(t)
	b, store := newBench(t, files{"in": whole}), &crashingStore{left: 1}
	progress := slowed(b, store)
	store.early = func() bool { return progress.Rows < 150 }
	const job = `from: {parquet: in}, stages: [{select: [id, weight]}], to: {csv: out}, checkpoint_every: 1ns`
	if _, err := b.run(job); !errors.Is(err, errCrash) {
		t.Fatal(err)
	}
	store.left = 1 << 30
	// The same sizes and statistics, but one other value.
	b.write("in", strings.Replace(whole, "\x05\x00\x00\x00\x00\x00\x00\x00\x06", "\x04\x00\x00\x00\x00\x00\x00\x00\x06", 1))
	_, err := b.run(job)
	wantError(t, err, "in has changed in the part that was read")
	b.write("in", whole)
	if result := b.mustRun(job); result.Written != 1000 || progress.ResumedFrom == 0 {
		t.Errorf("%+v, resumed from row %d", result, progress.ResumedFrom)
	}
}

func TestMetadataNamesEachRowsFileAndLine(t *testing.T) {
	b := newBench(t, files{"a.csv": "n,note\n1,\"two\nlines\"\n2,x\n", "b.csv": "n,note\n\n3,y\n", "a.jsonl": lines(`{"n":1}||{"m":2}`)})
	b.mustRun(`from: {csv: {path: "*.csv", metadata: true}}, stages: [{drop: note}], to: {csv: out}`)
	wantText(t, b.read("out"), lines("n,_file,_line|1,a.csv,2|2,a.csv,4|3,b.csv,3"))
	b.mustRun(`from: {jsonl: {path: a.jsonl, metadata: true}}, to: {jsonl: objects}`)
	wantText(t, b.read("objects"), lines(`{"n":1,"_file":"a.jsonl","_line":1}|{"m":2,"_file":"a.jsonl","_line":3}`))
	_, err := b.run(`from: {csv: {path: out, metadata: true}}, to: {csv: again}`)
	check.Error(t, err, "there is a column _file already")
}

func TestANumericThatParquetHoldsAsJSONLoadsBack(t *testing.T) {
	b := onPostgres(t, nil)
	b.env.Store = nil
	b.exec(`CREATE TABLE t (n numeric); CREATE TABLE back (LIKE t); INSERT INTO t VALUES (1.5), ('NaN'), ('-Infinity'), (1e44 + 0.1)`)
	b.mustRun(b.with(`from: {sql: {DB, table: t}}, to: {parquet: out}`))
	b.mustRun(b.with(`from: {parquet: out}, to: {sql: {DB, table: back}}`))
	wantText(t, b.query(`SELECT n::text FROM back ORDER BY n`), b.query(`SELECT n::text FROM t ORDER BY n`))
}
