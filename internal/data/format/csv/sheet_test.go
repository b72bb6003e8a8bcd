package csv

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/testutil/check"
)

// A carefulParser takes each record for odd.
type carefulParser struct{ parser }

func (p *carefulParser) Parse(c *format.Chunk, out *format.Parsed) error {
	for p.begin(c, out); p.scanner.pos < len(c.Data); {
		if err := p.takeOdd(); err != nil {
			return err
		}
	}
	return nil
}

// transcribe lists all that comes of reading CSV with a parser. It calls afterChunk if that is set.
func transcribe(t *testing.T, p format.Parser, content string, opts format.ReadOptions, afterChunk func()) string {
	var out []byte
	kind := *Format
	kind.NewParser = func() format.Parser { return p }
	opts.Stdin = strings.NewReader(content)
	opts.Notify = func(text string, _ bool) { out = fmt.Appendln(out, text) }
	in, err := format.Open(t.Context(), &kind, "-", opts)
	if err != nil {
		return err.Error()
	}
	chunker := check.Must(in.Chunks(t.Context(), nil))
	defer chunker.Close()
	var decoder format.RowDecoder
	emit := func(r *batch.Row) error {
		out = fmt.Appendln(out, r.Line, decoder.Text(), decoder.End())
		for _, v := range r.Values {
			out = append(append(out, '|', '0'+byte(v.Kind)), v.S...)
		}
		return nil
	}
	reject := func(bad format.BadRecord) error {
		out = fmt.Appendln(out, bad, decoder.End())
		return nil
	}
	for err == nil {
		var chunk *format.Chunk
		chunk, err = chunker.Next(t.Context())
		if err == nil {
			err = decoder.Decode(chunk, emit, reject)
		}
		if err == nil && afterChunk != nil {
			afterChunk()
		}
	}
	return fmt.Sprint(string(out), err)
}

func anyTable(random *rand.Rand) string {
	usual := []string{
		"1", "text", "", " padded\t", `"a,b"`, `"a""b"`, `""""`, `""`, "\"two\r\nlines\r\"",
		"é", "!", "a", `"a"`, "b", "c",
	}
	odd := []string{
		`5" nail`, ` "a"`, `"a" `, `"a"b`, "x,y", "\n", "\r", "\n\n", "\na,b,c\n", "\n\ufeff\"a\",b\n",
		`\,`, `"a\"b"`, `\N`, "\\\n", "\\\r\n", `\\`, `"a "b" c"`, "\n# note\n", "\"x,1\n2,y\"", "\xff", "Total", strings.Repeat("x", 500),
	}
	width, end, rarity := 1+random.IntN(4), []string{"\n", "\r\n", "\r"}[random.IntN(3)], 1<<random.IntN(14)
	trailer := []string{"", "", "", ","}[random.IntN(4)]
	records := []string{"a,b,c,d"[:2*width-1] + trailer}
	for range 2000 {
		cells := make([]string, width)
		for i := range cells {
			cells[i] = usual[random.IntN(len(usual))]
			if len(records) > 1 && random.IntN(10+rarity) == 0 {
				cells[i] = odd[random.IntN(len(odd))]
			}
		}
		records = append(records, strings.Join(cells, ",")+trailer)
	}
	return strings.Join(records, end) + end[:random.IntN(2)]
}

func TestCuttingGivesWhatScanningGives(t *testing.T) {
	rows, oddRows := 0, 0
	for seed := range uint64(120) {
		random := rand.New(rand.NewPCG(seed, 0))
		content, p := anyTable(random), new(parser)
		opts := format.ReadOptions{
			Delimiter: ',', KeepSpaces: random.IntN(3) == 0, NoQuotes: random.IntN(8) == 0,
			Ragged: random.IntN(4) == 0, ChunkSize: 300 << random.IntN(9), SkipRows: new(0),
		}
		if random.IntN(4) == 0 {
			content, opts.Quote = strings.ReplaceAll(content, `"`, "'"), '\''
		}
		got := transcribe(t, p, content, opts, func() {
			rows, oddRows = rows+len(p.sheet.lines), oddRows+len(p.sheet.oddRecords)
		})
		if got != transcribe(t, new(carefulParser), content, opts, nil) {
			t.Fatalf("seed %d: the readings differ", seed)
		}
	}
	if rows == 0 || oddRows > rows/8 {
		t.Errorf("%d of %d rows were odd", oddRows, rows)
	}
}

func TestAnOddRowCostsOneRow(t *testing.T) {
	regular := strings.Repeat("id1,\"a, \"\"b\"\"\r\nc\",3\r\nid100,,x\n", 50)
	content := "id1,id2,id3\n" + regular + "id2,5\" nail,3\n" + regular + "\n,,\nid1,id2,id3\n1,\xff,3\n" + regular
	p, rows, oddRows := new(parser), 0, 0
	transcribe(t, p, content, format.ReadOptions{}, func() {
		rows, oddRows = rows+len(p.sheet.lines), oddRows+len(p.sheet.oddRecords)
	})
	if rows != 302 || oddRows > 2 {
		t.Errorf("%d of %d rows were odd", oddRows, rows)
	}
}

func TestTheCutFollowsARecord(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		d, data := dialect{',', '"', random.IntN(2) == 0, random.IntN(2) == 0}, []byte(anyTable(random))
		size, want := random.IntN(min(len(data), 10_000)), 0
		s := scanner{dialect: d}
		for s.reset(data, 1); s.next() && (s.pos < size || s.pos == size && data[size-1] == '\n'); {
			want = s.pos
		}
		if got := d.cut(data[:size]); got != want {
			t.Fatalf("seed %d: the cut is at %d, want %d", seed, got, want)
		}
	}
}

func FuzzCutting(f *testing.F) {
	for _, seed := range []string{
		"1,2,3\n", "\"a\nb\",\"\"\"\",\r\n,,x", "a, \"b\" ,c\"d\n\n\"", "é;\xff;\r1;2,5;", "\"a\"b,c,d\n",
	} {
		f.Add(seed+"4,5,6\n", uint8(0))
	}
	f.Fuzz(func(t *testing.T, body string, flags uint8) {
		opts := format.ReadOptions{KeepSpaces: flags&1 != 0, NoQuotes: flags&2 != 0, Ragged: flags&4 != 0}
		content := "a,b,c\n"[flags>>3%3*2:] + body
		got := transcribe(t, new(parser), content, opts, nil)
		want := transcribe(t, new(carefulParser), content, opts, nil)
		if got != want {
			t.Fatalf("cut: %q\nscanned: %q", got, want)
		}
	})
}
