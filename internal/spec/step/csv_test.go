package step_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/testutil/check"
)

// readCSV returns a file's table as "a,b / 1,2", with ∅ for null, and the warnings. Both must be the same in any chunks.
func readCSV(t *testing.T, content, options, config string) (table, warnings string, err error) {
	t.Helper()
	for i, chunkSize := range []int{0, 1} {
		b, said := newBench(t, files{"in.csv": content}), ""
		b.env.ChunkSize = chunkSize
		b.env.Notify = func(n pipeline.Notice) {
			if n.Warning {
				said += n.Text + "\n"
			}
		}
		_, err = b.run(`from: {csv: {path: in.csv, ` + options + `}}, to: {jsonl: "-"}, ` + config)
		got := asTable(b.stdout.String())
		if i > 0 && err == nil && (got != table || said != warnings) {
			t.Errorf("in small chunks: %s\n%s\nwhole: %s\n%s", got, said, table, warnings)
		}
		table, warnings = got, said
	}
	return table, warnings, err
}

func asTable(jsonl string) string {
	var rows []string
	for line := range strings.Lines(jsonl) {
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		check.Must(decoder.Token())
		var names, cells []string
		for decoder.More() {
			names = append(names, fmt.Sprint(check.Must(decoder.Token())))
			cells = append(cells, strings.Replace(fmt.Sprint(check.Must(decoder.Token())), "<nil>", "∅", 1))
		}
		if rows == nil {
			rows = append(rows, strings.Join(names, ","))
		}
		rows = append(rows, strings.Join(cells, ","))
	}
	return strings.Join(rows, " / ")
}

func TestCSVThatLeavesNoDoubt(t *testing.T) {
	for name, c := range map[string]struct{ content, options, want string }{
		"a table in quotes":  {"id,t\n1,a\n2,\"See:\nk|v|n\n1|a|10\n2|b|4\n3|c|5\"\n", "", "id,t / 1,a / 2,See:\nk|v|n\n1|a|10\n2|b|4\n3|c|5"},
		"tabs in quotes":     {"t\n\"x\na\tb\n1\t2\n3\t4\n5\t6\"\n", "", "t / x\na\tb\n1\t2\n3\t4\n5\t6"},
		"commas in quotes":   {"\"a,b,c\";d\n\"x,y,z\";w\n", "", "a,b,c,d / x,y,z,w"},
		"an unnamed index":   {",city\nAnn,Oslo\nBo,Rome\n", "", "column_1,city / Ann,Oslo / Bo,Rome"},
		"an address":         {"id,at\n1,\"Main St\nOslo, Norway\"\n2,x\n", "", "id,at / 1,Main St\nOslo, Norway / 2,x"},
		"a path":             {"id,t\n1,\"C:\\\"\n2,C:\\temp\n", "", `id,t / 1,C:\ / 2,C:\temp`},
		"double spacing":     {"a:,b:\r\r\nx,y\r\r\nz,w\r\r\nu,v\r\r\n", "", "a:,b: / x,y / z,w / u,v"},
		"apostrophes":        {"id,t\n1,'tis\n2,boys'\n3,O'Neil\n", "", "id,t / 1,'tis / 2,boys' / 3,O'Neil"},
		"names with digits":  {"col1,q1\nval1,a2\nval2,b3\n", "", "col1,q1 / val1,a2 / val2,b3"},
		"a # for a name":     {"#,name\n1,a\n#2,b\n", "types: string", "#,name / 1,a / #2,b"},
		"a # before a name":  {"#id,name\nx,a\ny,b\n", "", "#id,name / x,a / y,b"},
		"a sparse first row": {"a,b,c\nx,,\np,q,r\ns,t,u\n", "", "a,b,c / x,∅,∅ / p,q,r / s,t,u"},
		"a late column":      {"a,\n" + strings.Repeat("x,\n", 150) + "y,z\n", "", "a,column_2" + strings.Repeat(" / x,∅", 150) + " / y,z"},
		"nulls in quotes":    {"a,b\n\"\",\n1,2\n\"\",\"\"\n", "", "a,b / ∅,∅ / 1,2 / ∅,∅"},
		"empty last lines":   {"a\nx\n\n\n", "", "a / x"},
		"the end for DOS":    {"a,b\r\n1,2\r\n\x1a", "", "a,b / 1,2"},
		"Hive's separator":   {"a\x01b\n1,5\x012\n", "types: string", "a,b / 1,5,2"},
		"a stated footer":    {"name,n\nAnn,3\nBo,4\n\nSource: Office, Oslo, Norway\n", "skip_footer: 1", "name,n / Ann,3 / Bo,4"},
		"bare rows as data":  {"a,b\n,\n\n1,2\n", "skip_after_header: 0", "a,b / ∅,∅ / 1,2"},
		"empty lines kept":   {"a\n1\n\n2\n", "skip_after_header: 0", "a / 1 / ∅ / 2"},
		"one decimal column": {"x\n1,5\n2,25\n", `decimal: ","`, "x / 1.5 / 2.25"},
		"an empty column":    {"1,,3\n4,,6\n", "header: false", "column_1,column_2,column_3 / 1,∅,3 / 4,∅,6"},
		"single quotes":      {"a,b\n'x,\ny','it''s \"5\"'\n'1',\"\n", `quote: "'"`, "a,b / x,\ny,it's \"5\" / 1,\""},
		"a MySQL dump": {
			"a\tb\nx\\\ty\\\nz\t\\N\n\\\\N\t\"q\\\"\\n\"\n\\N\t\\N\n\\d\t\"\\N\"\n", "escape: backslash",
			"a,b / x\ty\nz,∅ / \\N,q\"\n / ∅,∅ / \\d,\\N",
		},
	} {
		t.Run(name, func(t *testing.T) {
			table, warnings, err := readCSV(t, c.content, c.options, "")
			check.OK(t, err)
			wantText(t, table, c.want)
			wantText(t, warnings, "")
		})
	}
}

// The option that a warning names must give the same table, and end the warning.
func TestCSVGuessesAreWarnings(t *testing.T) {
	const unnamed, comments = "column_1,column_2 / ", "# made by a tool, v2\n# unit: mm\n"
	for name, c := range map[string]struct{ content, want, warning, cure string }{
		"years as names":      {"country,2019,2020\nNO,5.3,5.4\nSE,2010,7\n", "country,2019,2020 / NO,5.3,5.4 / SE,2010,7", `"2019"`, "header: true"},
		"dates as names":      {"land,1/22/20\nNO,5\n", "land,1/22/20 / NO,5", "read as the header", "header: true"},
		"ages as names":       {"id,10,20\n1,5,6\n2,7,8\n", "id,10,20 / 1,5,6 / 2,7,8", "read as the header", "header: true"},
		"counted names":       {",0,1\n0,5,6\n1,7,8\n", "column_1,0,1 / 0,5,6 / 1,7,8", "read as the header", "header: true"},
		"numbers over words":  {"1,2\na,b\nc,d\n", "1,2 / a,b / c,d", "read as the header", "header: true"},
		"words like data":     {"Ann,Oslo\nBo,Oslo\n", "Ann,Oslo / Bo,Oslo", `its "Oslo" is like`, "header: true"},
		"numbers":             {"1,2\n3,4\n", unnamed + "1,2 / 3,4", "looks like data", "header: false"},
		"one row":             {"a,1.5\n", unnamed + "a,1.5", "looks like data", "header: false"},
		"years of birth":      {"Ann,1990\nBo,1985\n", unnamed + "Ann,1990 / Bo,1985", "looks like data", "header: false"},
		"dates":               {"Ann,2026-03-04\nBo,2026-03-05\n", unnamed + "Ann,2026-03-04 / Bo,2026-03-05", "looks like data", "header: false"},
		"times and truths":    {"10:15,true\n11:00,false\n", unnamed + "10:15,true / 11:00,false", "looks like data", "header: false"},
		"mail":                {"Ann,a@x.org\nBo,b@x.org\n", unnamed + "Ann,a@x.org / Bo,b@x.org", "looks like data", "header: false"},
		"a title":             {"Report\n\na,b\nx,y\n", "a,b / x,y", "(2 lines)", "skip_rows: 2"},
		"a padded title":      {"Report,\na,b\nx,1\n", "a,b / x,1", "(1 line)", "skip_rows: 1"},
		"keys and values":     {"Account;Giro\nOwner;Ann\n\nd;t;n;m\nx;y;1;2\n", "d,t,n,m / x,y,1,2", "(3 lines)", "skip_rows: 3"},
		"comments":            {comments + "a,b\n1,2\n", "a,b / 1,2", "(2 lines)", "skip_rows: 2"},
		"many comments":       {strings.Repeat(comments, 70) + "a;b\n1;2\n", "a,b / 1,2", "(140 lines)", "skip_rows: 140"},
		"comments, no names":  {"# made by a tool\n1,2\n3,4\n", unnamed + "1,2 / 3,4", "(1 line)", "skip_rows: 1"},
		"a comment inside":    {"a,b\n1,2\n# checked\n3,4\n", "a,b / 1,2 / 3,4", "in.csv:3: lines that start with #", ""},
		"a note below":        {"name,n\nAnn,3\nBo,4\n\nSource: Office, Oslo, Norway\n", "name,n / Ann,3 / Bo,4", "in.csv:5: the notes", "skip_footer: 1"},
		"a note of one cell":  {"a,b,c\nx,y,1\n\nSource: ERP\n", "a,b,c / x,y,1", "in.csv:4: the notes", "skip_footer: 1"},
		"notes below":         {"a,b\nx,y\n\nNote: p, q, r\nSee: s, t, u\nAsk: v, w, x\n", "a,b / x,y", "(3 lines)", "skip_footer: 3"},
		"a note that fits":    {"a,b\nx,y\n\nSource: us,\n", "a,b / x,y / Source: us,∅", "looks like notes", "skip_footer: 0"},
		"a code fence":        {"```csv\na,b\n1,2\n```\n", "a,b / 1,2", "in.csv:4: the notes", "skip_footer: 1"},
		"a rule":              {"a,b\n--,---\nx,y\n", "a,b / --,--- / x,y", "may belong to the header", "skip_after_header: 0"},
		"a tie":               {"a,b|c\nx,y|z\n", "a,b|c / x,y|z", "a pipe would fit too", "delimiter: comma"},
		"lists in a column":   {"tags\na|b\nd|e\ng|h\n", "tags / a|b / d|e / g|h", "read as one column", "delimiter: comma"},
		"one name":            {"a,\nb,c\nd,e\n", "a,column_2 / b,c / d,e", "only one column", "header: true"},
		"lists":               {"[1],a\n[],b\n", unnamed + "[1],a / [],b", "looks like data", "header: false"},
		"escaped apostrophes": {"id,t\n1,'it\\'s'\n2,'b'\n", "id,t / 1,it's / 2,b", "a backslash", `escape: backslash`},
		"a word on top":       {"a,b\nfoo,bar\n1,2\n3,4\n", "a,b / foo,bar / 1,2 / 3,4", "may belong to the header", "skip_after_header: 0"},
		"bare separators":     {"a,b\n1,2\n,\n3,4\n", "a,b / 1,2 / 3,4", "in.csv:3: rows of bare separators", ""},
		"an empty line":       {"a\n1\n\n2\n", "a / 1 / 2", "in.csv:3: empty lines", ""},
		"the header again":    {"a,b\n1,2\na,b\n3,4\n", "a,b / 1,2 / 3,4", "in.csv:3: the header comes again", ""},
		"row names":           {"\"a\",\"b\"\n\"x\",1,2\n\"y\",3,4\n", "column_1,a,b / x,1,2 / y,3,4", "the row's name", ""},
		"two separators":      {"a;b, c\nx;y, z\n", "a,b, c / x,y, z", "a comma would fit too", `delimiter: ";"`},
		"spaces as one":       {"a b\n1 2\n", "a b / 1 2", "read as one column", "delimiter: comma"},
		"spaces":              {"a,b\nx , 1\n", "a,b / x,1", `"x "`, "trim: true"},
		"Windows-1251":        {"a;b\n\xc0\xed;\xe0\n", "a,b / Àí,à", "Windows-1252", "encoding: windows-1252"},
		"backslashes":         {"id,t\n1,\"say \\\"hi\\\"\"\n2,\\N\n", `id,t / 1,say "hi" / 2,∅`, "a backslash", "escape: backslash"},
		"escaped commas":      {"id,t\n1,a\\,b\n2,c\n", "id,t / 1,a,b / 2,c", "a backslash", "escape: backslash"},
		"a lone \\N":          {"id,t\n1,a\n2,\\N\n", `id,t / 1,a / 2,\N`, "escape: backslash", `quote: '"'`},
		"single quotes":       {"'id','t'\n'1','Ann'\n", "id,t / 1,Ann", "single quotes", `quote: "'"`},
		"needed quotes":       {"id,t\n1,'a,b'\n2,'c'\n", "id,t / 1,a,b / 2,c", "single quotes", `quote: "'"`},
		"needless quotes":     {"id,t\n1,'a'\n2,'b'\n", "id,t / 1,'a' / 2,'b'", "kept as text", `quote: '"'`},
		"tabs and no quotes":  {"id\tt\n1\t\"Big\n2\t\"A\" b\n3\tc\n", `id,t / 1,"Big / 2,"A" b / 3,c`, "read as text", "quotes: false"},
		"quotes not doubled":  {"id,t\n1,\"a \"b\" c\"\n2,\"Big\" box\n3,\"5\" nail\"\n", `id,t / 1,a "b" c / 2,"Big" box / 3,5" nail`, "not doubled", ""},
		"swallowed rows": {
			"id\tt\tn\n1\t\"Big\t3\n2\tcup\t4\n3\tTV 36\"\t5\n4\tpen\t6\n", "id,t,n / 1,Big\t3\n2\tcup\t4\n3\tTV 36,5 / 4,pen,6",
			"the 3 lines 2 to 4", `quote: '"'`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			table, warnings, err := readCSV(t, c.content, "", "")
			check.OK(t, err)
			wantText(t, table, c.want)
			key, _, _ := strings.Cut(c.cure, ":")
			wantParts(t, warnings, c.warning, key)
			if c.cure == "" {
				return
			}
			table, warnings, err = readCSV(t, c.content, c.cure, "")
			check.OK(t, err)
			if table != c.want || strings.Contains(warnings, c.warning) {
				t.Errorf("with %s: %s\n%s", c.cure, table, warnings)
			}
		})
	}
}

func TestCSVRefusalsNameTheirCure(t *testing.T) {
	late := strings.Repeat("1,"+strings.Repeat("x", 1000)+"\n", 70)
	for name, c := range map[string]struct{ content, cause, cure, lastRow string }{
		"a year among amounts":    {"Ann,2000\nBo,350\nCy,4100\n", "may not be a header", "header: false", "Cy,4100"},
		"two tables":              {"a,b\nx,1\ny,2\n\np,q,r\n1,2,3\n4,5,6\n7,8,9\n", "in.csv:5", "skip_rows", ""},
		"a table of words on top": {"k,v\na,x\nb,y\nc,z\n\np,q,r,s\n1,2,3,4\n5,6,7,8\n", "in.csv:6", "skip_rows", ""},
		"a short last row":        {"a,b,c\nx,y,1\n\nAnn Lee,Oslo\n", "in.csv:4", "ragged: true", "Ann Lee,Oslo,∅"},
		"a note of two words":     {"a,b,c\nx,y,1\n\nExported today\n", "in.csv:4", "skip_footer: 1", "x,y,1"},
		"escapes and a path":      {"id,t\n1,\"\\\"a\\tb\\\"\"\n", "in.csv:2", "escape: backslash", "1,\"a\tb\""},
		"a late backslash":        {"id,t\n" + late + "2,\"5\\\"\"\n", "never closed", "escape: backslash", `2,5"`},
		"late single quotes":      {"id,t\n" + late + "2,'a,b'\n", "in.csv:72", `quote: "'"`, "2,a,b"},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, err := readCSV(t, c.content, "", "")
			wantError(t, err, c.cause, strings.TrimSuffix(c.cure, ": 1")) // the number of notes is not known
			if c.lastRow != "" {
				table, _, err := readCSV(t, c.content, c.cure, "")
				check.OK(t, err)
				wantText(t, table[strings.LastIndex(table, " / ")+3:], c.lastRow)
			}
		})
	}
}

func TestAFarFooterIsReadAlikeInAnyChunks(t *testing.T) {
	table, warnings, err := readCSV(t, "a,n\nx,1\ny,2\nTotal,3\n"+strings.Repeat(",\n", 3000), "", "")
	check.OK(t, err)
	wantText(t, table, "a,n / x,1 / y,2 / Total,3")
	wantParts(t, warnings, "row of totals")
}

func TestSkippingCountsTheLinesThatAQuoteSwallows(t *testing.T) {
	table, warnings, err := readCSV(t, "id,name,age\n1,\"Bo Roe,25\n2,Al,3\n3,\"Cy\",35\n4,Di,45\n", "", "on_bad_row: skip")
	check.OK(t, err)
	wantText(t, table, "id,name,age / 4,Di,45")
	wantParts(t, warnings, "the 3 lines 2 to 4 count as one bad row", "quotes: false")
}

func TestWhatIsWrittenAsCSVIsReadBack(t *testing.T) {
	const wide = `{"a":1.5,"b":"v1.2, x"}|{"a":null,"b":null}|{"a":-1234.125,"b":"2.5"}|{"a":null,"b":null}`
	const narrow = `{"a":null}|{"a":0.25}|{"a":null}`
	for _, c := range []struct{ rows, out, text, in string }{
		{wide, "", `a,b|1.5,"v1.2, x"|"",|-1234.125,2.5|"",`, ""},
		{wide, `null: "NULL"`, `a,b|1.5,"v1.2, x"|NULL,NULL|-1234.125,2.5|NULL,NULL`, `null_values: ["NULL"]`},
		{wide, `null: '\N'`, `a,b|1.5,"v1.2, x"|\N,\N|-1234.125,2.5|\N,\N`, "escape: backslash"},
		{wide, `decimal: ","`, `a,b|"1,5","v1.2, x"|"",|"-1234,125",2.5|"",`, `decimal: ","`},
		{wide, `decimal: ",", delimiter: ";"`, `a;b|1,5;v1.2, x|"";|-1234,125;2.5|"";`, ""},
		{narrow, "", `a|""|0.25|""`, ""},
		{narrow, "null: NA", `a|NA|0.25|NA`, "null_values: [NA]"},
		{narrow, `decimal: ",", delimiter: ";"`, `a|""|"0,25"|""`, `decimal: ","`},
		{`{"a":null,"b":null}`, "header: false", `"",`, "columns: [a, b]"},
	} {
		t.Run(c.text, func(t *testing.T) {
			b := newBench(t, files{"in": lines(c.rows)})
			b.mustRun(`from: {jsonl: in}, to: {csv: {path: mid, ` + c.out + `}}`)
			wantText(t, b.read("mid"), lines(c.text))
			b.mustRun(`from: {csv: {path: mid, ` + c.in + `}}, to: {jsonl: out}`)
			wantText(t, b.read("out"), lines(c.rows))
		})
	}
}

func TestTextThatIsSpeltLikeNullWarns(t *testing.T) {
	b := newBench(t, files{"in": lines(`{"NA":"NA","b":""}|{"NA":null}`)})
	b.mustRun(`from: {jsonl: in}, to: {csv: {path: out, null: NA}}`)
	wantText(t, b.read("out"), lines(`NA,b|"NA",|NA,NA`))
	wantParts(t, strings.Join(b.notices, "\n"), "also the text for null")
	_, err := b.run(`from: {jsonl: in}, to: {csv: {path: out, null: NULL}}`)
	wantError(t, err, `null: "NULL"`)
}

func TestNullsOfAFileThatHasThemSurviveBeingDeclaredText(t *testing.T) {
	b := newBench(t, files{"in": "a,b,c\n\\N,,7\n,x,\\N\n,y,8\n"})
	want := lines(`{"a":null,"b":"","c":"7"}|{"a":"","b":"x","c":null}|{"a":"","b":"y","c":"8"}`)
	b.mustRun(`from: {csv: {path: in, escape: backslash, types: string}}, to: [{jsonl: out}, {parquet: copy}]`)
	wantText(t, b.read("out"), want)
	b.mustRun(`from: {parquet: {path: copy, types: string}}, to: {jsonl: out}`)
	wantText(t, b.read("out"), want)
}
