package step_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"

	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/step"
)

const clean = "day,town,temp_max\n2026-03-14,Zürich,12.5\n2026-03-15,Orléans,7\n2026-03-04,Zürich,0.25\n"

func TestFilesAsTheyCome(t *testing.T) {
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	bare16, _ := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(clean)
	windows, _ := charmap.Windows1252.NewEncoder().String(clean)
	for name, c := range map[string]struct{ content, notice string }{
		"clean":              {clean, ""},
		"byte-order mark":    {"\ufeff" + clean, ""},
		"UTF-16":             {utf16, "UTF-16LE"},
		"UTF-16 unmarked":    {bare16, "UTF-16BE"},
		"Windows-1252":       {windows, "Windows-1252"},
		"CRLF":               {with("\n", "\r\n"), ""},
		"CR":                 {with("\n", "\r"), ""},
		"mixed ends":         {strings.TrimSpace(with("x\n", "x\r\n", "7\n", "7\r")), ""},
		"semicolons":         {with(",", ";"), "semicolon"},
		"tabs":               {with(",", "\t"), "tab"},
		"pipes":              {with(",", "|"), "pipe"},
		"sep line":           {"sep=;\n" + with(",", ";"), "semicolon"},
		"all quoted":         {`"` + strings.TrimSuffix(with(",", `","`, "\n", "\"\n\""), `"`), ""},
		"spaces":             {with(",", " , ", "\n", " \n "), ""},
		"blank rows":         {with("\n", "\n\n,,\n"), "bare separators"},
		"trailing separator": {with("\n", ",\n"), ""},
		"title":              {"Weather report\nExported 2026-04-01\n\n" + clean, "line 4"},
		"names as words":     {with("day", "DAY", "temp_max", "Temp Max"), ""},
		"extra columns":      {with("x\n", "x,note\n", "5\n", "5,\"a\nb\"\n", "7\n", "7,5\" nail\n"), ""},
		"another order":      {"temp_max,day,town\n12.5,2026-03-14,Zürich\n7,2026-03-15,Orléans\n0.25,2026-03-04,Zürich\n", ""},
		"joined files":       {with("7\n", "7\n\ufeffday,town,temp_max\n"), "header comes again"},
		"short years":        {with("2026-03-14", "3/14/26", "2026-03-15", "15-Mar-26", "2026-03-04", "3/4/26"), "from 1950 to 2049"},
		"decomposed":         {norm.NFD.String(clean), ""},
		"decimal commas":     {with(",", ";", ".", ","), "decimal commas"},
		"exponents":          {with("12.5", "1.25e1", "0.25", "25E-2"), ""},
		"day first":          {with("2026-03-14", "14/03/2026", "2026-03-15", "15/3/2026", "2026-03-04", "04/03/2026"), "day first"},
		"month names":        {with("2026-03-14", "14 Mar 2026", "2026-03-04", `"March 4, 2026"`), ""},
	} {
		for _, chunkSize := range []int{0, 1} {
			t.Run(name, func(t *testing.T) {
				b := newBench(t, files{"in.csv": c.content})
				b.env.ChunkSize = chunkSize
				b.mustRun(`from: {csv: {path: in.csv, types: {day: date}}}, to: {csv: "-"}, stages: [{filter: town == "Zürich"},
					{aggregate: {values: {since: min(day), sum: sum(temp_max), towns: count_distinct(town)}}}]`)
				wantText(t, b.stdout.String(), "since,sum,towns\n2026-03-04,12.75,1\n")
				if said := strings.Join(b.notices, "\n"); c.notice == "" && said != "" || c.notice != "" && strings.Count(said, c.notice) != 1 {
					t.Errorf("said %q, want %q once", said, c.notice)
				}
			})
		}
	}
}

func TestAmbiguityIsRefusedUntilSettled(t *testing.T) {
	for _, c := range []struct {
		content, place, cure, sum string
	}{
		{"d,x|03/04/2026,1", `:2: column "d"`, "date_order: dmy", "1"},
		{`d,x|,"1,234"|,5`, `:2: aggregate: column "x"`, `thousands: ","`, "1239"},
		{"d;x|;1,234|;5", `:2: aggregate: column "x"`, `decimal: ","`, "6.234"},
		{"d,x|,kg|,1|,2", `:2: this looks like a row of units: column "x"`, "skip_after_header: 1", "3"},
		{"d,x|,1|,2|Total,3", ":4: this looks like a row of totals", "skip_footer: 1", "3"},
		{"d,x|,1|,2|Total,3||Printed today,", `:4: this looks like a row of totals, which would be counted twice: column "d"`, "skip_footer: 2", "3"},
		{"d,x|,1|,n/a|,2", `:3: aggregate: column "x"`, `null_values: ["n/a"]`, "3"},
		{"d,x|,1|,2,3|,4", ":3: the row has 3 cells", "ragged: true", "7"},
		{"", ":1: the file is empty", "allow_empty: true", ""},
		{`d,x,s|,1,"a|,2,b`, `:2: the quote that opens column "s"`, "quotes: false", "3"},
		{"d,x|,1|,(12)|,2", `:3: aggregate: column "x" holds "(12)"`, "correct the cell", "-"},
		{"PK\x03\x04", ": it is a spreadsheet", "read a workbook as xlsx", "-"},
	} {
		t.Run(c.cure, func(t *testing.T) {
			b := newBench(t, files{"in.csv": lines(c.content)})
			const job = `to: {lines: "-"}, stages: [{aggregate: {values: {s: sum(x)}}}], from: {csv: {path: in.csv, types: {d: date}`
			_, err := b.run(job + "}}")
			if wantError(t, err, "in.csv"+c.place, c.cure); c.sum != "-" {
				b.mustRun(job + ", " + c.cure + "}}")
				wantText(t, b.stdout.String(), c.sum+"\n")
			}
		})
	}
}

func TestAPointIsNoDecimalMarkBesideADeclaredComma(t *testing.T) {
	for content, sum := range map[string]string{"a;x|p;1.234|q;2,25|r;12": "1248.25", "a;x|p;1.234|q;1.234.567": "1235801"} {
		b := newBench(t, files{"in.csv": lines(content)})
		const job = `to: {lines: "-"}, stages: [{aggregate: {values: {s: sum(x)}}}], from: {csv: {path: in.csv, decimal: ","`
		_, err := b.run(job + "}}")
		wantError(t, err, "in.csv:2", `thousands: "."`)
		b.mustRun(job + `, thousands: "."}}`)
		wantText(t, b.stdout.String(), sum+"\n")
	}
}

func TestDoubtsAreVoicedUntilSettled(t *testing.T) {
	for _, c := range []struct{ format, content, stages, warning, cure string }{
		{"csv", "a,x|p,1|q,2|,3", "", `in:4: this looks like a row of totals, which is counted like any other: column "x"`, "skip_footer: 1"},
		{"csv", "a;x|p;0,1|q;0,2|Total sales;0,3", "", "in:4: this looks like a row of totals", "skip_footer: 0"},
		{"csv", "a,x|p,1|q,2|Subtotal,3|r,5|s,6|t,7|u,8", "", "in:4: this looks like a row of totals", "skip_footer: 0"},
		{"csv", "a;x|p;1.234|q;17", "", `in:2: column "x" holds 1.234`, `thousands: "."`},
		{"csv", `a,x|p," 1 "|q,17`, "", `in:2: column "x" is read as text`, "types: {x: decimal}"},
		{"jsonl", `{"x":"10"}|{"x":9}`, "{sort: x}", `sort: "x" holds numbers in quotes`, "types: {x: decimal}"},
		{"jsonl", `{"x":"10"}`, "{aggregate: {values: {x: max(x)}}}", `"x" holds numbers in quotes`, "types: {x: string}"},
		{"jsonl", `{"x":"10"}`, "{set: {y: x + x}}", `"x" holds numbers in quotes`, "types: {x: decimal}"},
	} {
		t.Run(c.content, func(t *testing.T) {
			b := newBench(t, files{"in": lines(c.content)})
			job := `to: {jsonl: out}, stages: [` + c.stages + `], from: {` + c.format + `: {path: in`
			b.mustRun(job + "}}")
			wantParts(t, strings.Join(b.notices, "\n"), c.warning, c.cure)
			b.notices = nil
			if b.mustRun(job + ", " + c.cure + "}}"); strings.Contains(strings.Join(b.notices, "\n"), c.warning) {
				t.Errorf("still said %q", b.notices)
			}
		})
	}
}

func TestPlainDataRaisesNoDoubt(t *testing.T) {
	for _, content := range []string{"a,x|p,1|q,2|r,3", "x,y|1,1|2,1|3,2", "id,a,x|1,p,5|2,q,6|3,,7", "a,x|Total Recall,1990|Heat,1995", "a,x,b|Total,1,|Shell,2,oil", "a,x|p,1.234"} {
		b := newBench(t, files{"in": lines(content)})
		if b.mustRun(`from: {csv: in}, to: {csv: out}`); b.notices != nil || b.read("out") != b.read("in") {
			t.Errorf("%s: said %q and wrote %q", content, b.notices, b.read("out"))
		}
	}
	b := newBench(t, files{"in": `{"x":"10"}`})
	if b.mustRun(`from: {jsonl: in}, to: {csv: out}, stages: [{aggregate: {values: {x: sum(x)}}}, {sort: x}]`); b.notices != nil {
		t.Errorf("said %q", b.notices)
	}
}

func TestListInsideAnObject(t *testing.T) {
	b := newBench(t, files{"in": `{"total": 2, "data": [{"x": 1}, {"x": 2}]}`})
	const stage = `jq: '.["data"][]'`
	b.mustRun(`from: {json: in}, to: {csv: out}`)
	wantParts(t, strings.Join(b.notices, "\n"), "one row", stage)
	b.mustRun(`from: {json: in}, to: {csv: out}, stages: [{` + stage + `}]`)
	wantText(t, b.read("out"), lines("x|1|2"))
}

func TestEarliestYear(t *testing.T) {
	b := newBench(t, files{"in": lines("born|31.12.29|1 Jan 30 10:15|Mar 4 99|2049-01-01")})
	b.mustRun(`from: {csv: {path: in, types: date, earliest_year: 1930}}, to: {lines: out}`)
	wantText(t, b.read("out"), lines("2029-12-31|1930-01-01T10:15:00|1999-03-04|2049-01-01"))
}

func TestColumnThatStartsEmptyHoldsNumbers(t *testing.T) {
	b := newBench(t, files{"in": "id,a,b\n" + strings.Repeat("1,,\n", 20_000) + "2,9,10\n3,10,9\n"})
	b.mustRun(`from: {csv: in}, to: {csv: out}, stages: [{aggregate: {values: {top: max(a), sum: sum(a + b)}}}]`)
	wantText(t, b.read("out"), lines("top,sum|10,38"))
}

func TestAccentsInKeys(t *testing.T) {
	b := newBench(t, files{"in": lines("town|Zürich|" + norm.NFD.String("Zürich")), "lands": norm.NFD.String(lines("town,land|Zürich,CH"))})
	b.mustRun(`from: {csv: in}, to: {csv: out}, stages: [{dedupe: town}, {lookup: {from: {csv: lands}, on: town}}]`)
	wantText(t, b.read("out"), lines("town,land|Zürich,CH"))
}

func TestTypesBelongToColumns(t *testing.T) {
	b := newBench(t, files{"in.csv": lines("zip,code,n,ok|00501,0E0,1.50,yes|10001,AB,,0")})
	for types, want := range map[string]string{
		"{}":                              `{"zip":"00501","code":"0E0","n":1.50,"ok":"yes"}|{"zip":"10001","code":"AB","n":null,"ok":"0"}`,
		"string":                          `{"zip":"00501","code":"0E0","n":"1.50","ok":"yes"}|{"zip":"10001","code":"AB","n":"","ok":"0"}`,
		"{zip: int, n: string, ok: bool}": `{"zip":501,"code":"0E0","n":"1.50","ok":true}|{"zip":10001,"code":"AB","n":"","ok":false}`,
	} {
		b.mustRun(`from: {csv: {path: in.csv, types: ` + types + `}}, to: {jsonl: out}`)
		wantText(t, b.read("out"), lines(want))
	}
	b.write("in.csv", "n\n"+strings.Repeat("1\n", 20_000)+"x\n")
	b.mustRun(`from: {csv: in.csv}, to: {csv: out}`)
	_, err := b.run(`from: {csv: in.csv}, to: {jsonl: out}`)
	wantError(t, err, "in.csv:20002", "types")
}

func TestLongRowIsRefused(t *testing.T) {
	b := newBench(t, files{"in.csv": "a,b\n1,\"" + strings.Repeat("x\n", 1<<20)})
	_, err := b.run(`from: {csv: {path: in.csv, max_row_bytes: 100KB}}, to: {csv: out}`)
	wantError(t, err, "in.csv:2", "longer than 102400 bytes", "max_row_bytes")
}

func TestFormulasAreEscaped(t *testing.T) {
	b := newBench(t, files{"in.txt": "=1+1\n+SUM(A1)\n-cmd|x\n+41 (0) 22\n-5\n@home\n"})
	b.mustRun(`from: {lines: in.txt}, to: [{csv: safe}, {csv: {path: raw, escape_formulas: false, header: false}}]`)
	wantText(t, b.read("safe"), "line\n'=1+1\n'+SUM(A1)\n'-cmd|x\n+41 (0) 22\n-5\n@home\n")
	wantText(t, b.read("raw"), b.read("in.txt"))
	if len(b.notices) != 1 {
		t.Errorf("said %q, want one warning", b.notices)
	}
}

func TestGlobsAndCompression(t *testing.T) {
	b := newBench(t, files{"first": lines("a,b|1,2"), "second": lines("B;A|4;3")})
	b.mustRun(`from: {csv: first}, to: {csv: 1.csv.gz}`)
	b.mustRun(`from: {csv: second}, to: {csv: 2.csv.zst}`)
	if !strings.HasPrefix(b.read("1.csv.gz"), "\x1f\x8b") || !strings.HasPrefix(b.read("2.csv.zst"), "\x28\xb5") {
		t.Error("an output is not compressed")
	}
	for range 2 { // the output matches the glob, and is not read back
		b.mustRun(`from: {csv: "*.csv*"}, to: {csv: all.csv}`)
		wantText(t, b.read("all.csv"), lines("a,b|1,2|3,4"))
	}
}

func TestStandardInputTakesNoCheckpoints(t *testing.T) {
	for format, content := range map[string]string{"csv": "a\n1\n2", "jsonl": `{"a":1}` + "\n" + `{"a":2}`, "json": `[{"a": 1}, {"a": 2}]`} {
		b := newBench(t, nil)
		b.env.Stdin, b.env.Store = strings.NewReader(content), &crashingStore{}
		b.mustRun(`from: {` + format + `: "-"}, to: {csv: "-"}`)
		wantText(t, b.stdout.String(), "a\n1\n2\n")
	}
}

func corpus(t *testing.T, folder string) *bench {
	root := os.Getenv("MILLRACE_CORPUS")
	if root == "" {
		t.Skip("MILLRACE_CORPUS does not name the folder of outside test files")
	}
	b := newBench(t, nil)
	b.env.Dir = filepath.Join(root, folder)
	return b
}

func TestCSVSpectrum(t *testing.T) {
	b := corpus(t, "csv-spectrum")
	paths, _ := filepath.Glob(filepath.Join(b.env.Dir, "*.csv"))
	if len(paths) == 0 {
		t.Fatal("no files")
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".csv")
		b.stdout.Reset()
		b.mustRun(`from: {csv: {path: ` + name + `.csv, types: string}}, to: {json: "-"}`)
		var got, want []map[string]string
		if json.Unmarshal(b.stdout.Bytes(), &got) != nil || json.Unmarshal([]byte(b.read(name+".json")), &want) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %s", name, &b.stdout)
		}
	}
}

func TestKnownAnswers(t *testing.T) {
	b := corpus(t, "tables")
	b.mustRun(`from: {csv: seattle-weather.csv}, to: {csv: "-"}, stages: [{aggregate: {by: weather, values: {days: count(), mm: sum(precipitation)}}}]`)
	b.mustRun(`from: {csv: airports.csv}, to: {lines: "-"}, stages: [{aggregate: {values: {n: count_distinct(iata)}}}]`)
	b.mustRun(`from: {csv: airports.csv}, to: {jsonl: "-"}, stages: [{filter: 'iata in ["0E0", "0E8"]'}, {select: iata}]`)
	wantText(t, b.stdout.String(), lines(`weather,days,mm|drizzle,53,0|rain,641,4203.6|sun,640,0|snow,26,222.4|fog,101,0|3376|{"iata":"0E0"}|{"iata":"0E8"}`))
}

func TestLinesFromAPipeAreWrittenAsTheyCome(t *testing.T) {
	stdin, typed := io.Pipe()
	shown, stdout := io.Pipe()
	job, done := config(t, `from: {jsonl: "-"}, stages: [{limit: 2}], to: {lines: "-"}`), make(chan error)
	go func() {
		_, err := step.Run(t.Context(), job, step.Env{Env: pipeline.Env{Stdin: stdin, Stdout: stdout}, Connectors: connectors})
		done <- errors.Join(err, stdout.Close())
	}()
	defer typed.Close()
	for _, word := range []string{"one", "two"} {
		fmt.Fprintf(typed, "{\"a\":%q}\n", word)
		line, _ := bufio.NewReader(shown).ReadString('\n')
		wantText(t, line, word+"\n")
	}
	if err := <-done; err != nil { // the limit ends the step while its input is still open
		t.Fatal(err)
	}
}
