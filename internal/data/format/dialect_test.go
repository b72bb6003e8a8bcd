package format_test

import (
	"encoding/csv"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/format"
	csvformat "github.com/millrace/millrace/internal/data/format/csv"
	"github.com/millrace/millrace/internal/testutil/check"
)

// misleadingTable has cells that look like other separators, titles, notes and quoting.
func misleadingTable(random *rand.Rand) (header []string, rows [][]string) {
	header = []string{"id", "name", "unit price", "Note: kept"}[:1+random.IntN(4)]
	all := []string{
		"", "", "1", "2.5", "2019", "2026-03-04", "Ann", "a;b;c", "a|b|c", "x\ty", "Source: an office, Oslo", "#tag", "'a'",
		"k|v\n1|2\n3|4", "p;q\n\n1;2\n3;4\n", `say "hi"`, `C:\`, `\"`, `\N`, "1,5", "it's", "'x,y'", "a title of some words",
	}
	pools := make([][]string, len(header))
	for i := range pools {
		for range 1 + random.IntN(4) {
			pools[i] = append(pools[i], pick(random, all...))
		}
	}
	for range 1 + random.IntN(1<<random.IntN(8)) {
		row := make([]string, len(header))
		for i := range row {
			row[i] = pick(random, pools[i]...)
		}
		if strings.Join(row, "") != "" {
			rows = append(rows, row)
		}
	}
	return header, rows
}

func wantRows(t *testing.T, content string, opts format.ReadOptions, want [][]string) {
	t.Helper()
	opts.AllTypes = format.String
	got := readAll(t, csvformat.Format, content, opts)
	var rows [][]string
	for _, values := range got.rows {
		var cells []string
		for _, v := range values {
			cells = append(cells, v.S)
		}
		rows = append(rows, cells)
	}
	if got.err != nil || len(got.bad) > 0 || !slices.EqualFunc(rows, want, slices.Equal) {
		t.Errorf("%.300q gives %.300s", content, got.String())
	}
}

func TestAStandardFileIsReadAsOneWithNoOptions(t *testing.T) {
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 0))
		header, rows := misleadingTable(random)
		var content strings.Builder
		check.OK(t, csv.NewWriter(&content).WriteAll(append([][]string{header}, rows...)))
		wantRows(t, content.String(), format.ReadOptions{ChunkSize: anyChunkSize(random)}, rows)
	}
}

func TestOtherQuotingIsReadInAnyChunks(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		header, rows := misleadingTable(random)
		opts := format.ReadOptions{
			ChunkSize: anyChunkSize(random), Delimiter: pick[byte](random, ',', '\t'),
			Quote: pick[byte](random, '"', '\'', '~'), Backslash: random.IntN(2) == 0,
		}
		quote, delimiter := string(opts.Quote), string(opts.Delimiter)
		escaper, enclosure := strings.NewReplacer(quote, quote+quote), quote
		if opts.Backslash {
			escaper = strings.NewReplacer(quote, `\`+quote, delimiter, `\`+delimiter, `\`, `\\`, "\n", pick(random, `\n`, "\\\n"))
			enclosure = pick(random, quote, "")
		}
		content, end := strings.Join(header, delimiter), pick(random, "\n", "\r\n")
		for _, row := range rows {
			cells := make([]string, len(row))
			for i, cell := range row {
				cells[i] = enclosure + escaper.Replace(cell) + enclosure
			}
			content += end + strings.Join(cells, delimiter)
		}
		wantRows(t, content, opts, rows)
	}
}

func TestGuessedDialectsResumeAfterAnyRow(t *testing.T) {
	for content, want := range map[string]string{
		"'v','w'\n'x\ny','1'\n'z','2'\n'it''s','3'\n":     `a:2="x\ny" a:4="z" a:5="it's"`,
		"v,w\n\"x\\\"\\\n\",1\n\\N,2\nz\\,,3\n":           `a:2="x\"\n" a:4=null a:5="z,"`,
		"# a comment\n1,2\n3,4\n5,6\n\nSource: an office": `a:2=1 a:3=3 a:4=5`,
	} {
		for chunks := range 4 {
			f := &folder{T: t, dir: t.TempDir()}
			f.write("a.csv", content)
			c := check.Must(f.open(nil))
			before := check.Must(readRows(t, c, chunks))
			after := check.Must(readRows(t, check.Must(f.open(c.WholePosition(c.Position().Append(nil)))), 100))
			if got := strings.TrimSpace(before + " " + after); got != want {
				t.Errorf("after %d chunks: got %s, want %s", chunks, got, want)
			}
		}
	}
}

func TestAnyTextIsReadAlikeInAnyChunks(t *testing.T) {
	pieces := []string{
		",", ",", ",", "\n", "\n", "\n", "\r\n", "\r", ";", "\t", `"`, `"`, "'", `\`, `\N`, " ", "a", "b", "1", "2019", "2.5", "#", "# ",
		"Total", "Note: x", "```", "\x1a", "\xff", "a,b\n", "1,2\n", "-", "[", "]",
	}
	for seed := range uint64(1000) {
		random := rand.New(rand.NewPCG(seed, 0))
		var content strings.Builder
		for range random.IntN(40) {
			content.WriteString(pick(random, pieces...))
		}
		opts := pick(random, format.ReadOptions{}, format.ReadOptions{}, format.ReadOptions{Backslash: true},
			format.ReadOptions{Quote: '\'', KeepSpaces: true}, format.ReadOptions{Ragged: true, SkipFooter: new(1)},
			format.ReadOptions{Header: new(false), SkipAfterHeader: new(0)}, format.ReadOptions{Decimal: ','})
		whole := readAll(t, csvformat.Format, content.String(), opts)
		opts.ChunkSize = 1 + random.IntN(8)
		if cut := readAll(t, csvformat.Format, content.String(), opts); cut.String() != whole.String() {
			t.Fatalf("%q with %+v\nwhole: %s\nin chunks: %s", content.String(), opts, whole.String(), cut.String())
		}
	}
}
