package csv

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// transcribe lists the rows and bad records of CSV. If take is set, it says which blocks to take.
func transcribe(t *testing.T, content string, opts format.ReadOptions, take func() bool) (text string, inBlocks int) {
	opts.Stdin = strings.NewReader(content)
	in, err := format.Open(t.Context(), Format, "-", opts)
	if err != nil {
		return err.Error(), 0
	}
	chunker, _ := in.Chunks(t.Context(), nil)
	defer chunker.Close()
	var out []byte
	emit := func(r *batch.Row) error {
		out = batch.PackAll(fmt.Appendf(out, "\n%d ", r.Line), r.Values)
		return nil
	}
	var decoder format.Decoder
	if take != nil {
		decoder.Take = func(b *batch.Block) (bool, error) {
			if !take() {
				return false, nil
			}
			inBlocks += len(b.Rows)
			return true, b.Each(new(batch.Row), emit)
		}
	}
	for err == nil {
		var chunk *format.Chunk
		if chunk, err = chunker.Next(t.Context()); err == nil {
			err = decoder.Decode(chunk, emit, func(bad format.BadRecord) error {
				out = fmt.Append(out, bad)
				return nil
			})
			out = fmt.Append(out, decoder.Records())
		}
	}
	return fmt.Sprint(string(out), err), inBlocks
}

func TestBlocksHoldWhatRowsHold(t *testing.T) {
	usual := []string{"1", "text", "", " padded\t", `"a,b"`, `"a""b"`, `""""`, `""`, "\"two\r\nlines\r\"", "é", "!", "a"}
	odd := []string{`5" nail`, ` "a"`, `"a" `, `"a"b`, "x,y", "\n", "\r", "\n\n", "\na,b,c\n", strings.Repeat("x", blockBytes)}
	inBlocks, rows := 0, 0
	for seed := range uint64(80) {
		random := rand.New(rand.NewPCG(seed, 0))
		width, end, rarity := 1+random.IntN(4), []string{"\n", "\r\n", "\r"}[random.IntN(3)], 1<<random.IntN(14)
		lines := []string{"a,b,c,d"[:2*width-1]}
		for range 2000 {
			cells := make([]string, width)
			for i := range cells {
				if cells[i] = usual[random.IntN(len(usual))]; random.IntN(50+rarity) == 0 {
					cells[i] = odd[random.IntN(len(odd))]
				}
			}
			if record := strings.Join(cells, ","); strings.Trim(record, `,"a`) != "" || random.IntN(rarity) == 0 {
				lines = append(lines, record)
			}
		}
		content := strings.Join(lines, end) + end[:random.IntN(2)]
		opts := format.ReadOptions{Delimiter: ',', KeepSpaces: random.IntN(3) == 0, ChunkSize: 300 << random.IntN(9), SkipRows: new(0), SkipFooter: new(0)}
		want, _ := transcribe(t, content, opts, nil)
		got, n := transcribe(t, content, opts, func() bool { return random.IntN(10) > 0 })
		if got != want {
			t.Fatalf("seed %d: blocks and rows differ", seed)
		}
		inBlocks, rows = inBlocks+n, rows+len(lines)
	}
	if inBlocks < rows/5 {
		t.Errorf("only %d of %d rows came in blocks", inBlocks, rows)
	}
}

var csvSeeds = []string{"1,2,3\n", "\"a\nb\",\"\"\"\",\r\n,,x", "a, \"b\" ,c\"d\n\n\"", "é;\xff;\r1;2,5;", "\"a\"b,c,d\n"}

func FuzzBlocks(f *testing.F) {
	for _, seed := range csvSeeds {
		f.Add(seed+"4,5,6\n", uint8(0))
	}
	f.Fuzz(func(t *testing.T, body string, flags uint8) {
		opts := format.ReadOptions{KeepSpaces: flags&1 != 0, NoQuotes: flags&2 != 0, Ragged: flags&4 != 0}
		content := "a,b,c\n"[flags>>3%3*2:] + body
		want, _ := transcribe(t, content, opts, nil)
		if got, _ := transcribe(t, content, opts, func() bool { return true }); got != want {
			t.Fatalf("in blocks: %q\nin rows: %q", got, want)
		}
	})
}
