package format_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	csvformat "github.com/millrace/millrace/internal/data/format/csv"
	jsonformat "github.com/millrace/millrace/internal/data/format/json"
	"github.com/millrace/millrace/internal/data/format/lines"
	"github.com/millrace/millrace/internal/testutil/check"
)

// A workload is a file whose rows are a pattern filled in with four numbers.
type workload struct {
	name            string
	kind            *format.Format
	header, pattern string
	types           map[string]format.Type
}

var workloads = []workload{
	{
		name: "plain", kind: csvformat.Format, header: "id1,id2,id3,id4,id5,id6,v1,v2,v3\n",
		pattern: "id%03d,id%03d,id%010d,%[2]d,%[1]d,%[3]d,3,12,%[2]d.%06[4]d\n",
	},
	{
		name: "quoted", kind: csvformat.Format, header: "id,name,note,price\r\n",
		pattern: "\"id%d\",\"Smith, %d\",\"a \"\"%d\"\" nail\r\nand more\",%d.5\r\n",
	},
	{name: "odd", kind: csvformat.Format, header: "id,name,note,price\n", pattern: "%d, \"a%d\",%d\" nail,%d\n"},
	{
		name: "typed", kind: csvformat.Format, header: "i,f,d,m,b,t,j,s\n",
		pattern: "%d.0,%d.25,2026-03-04T05:06:07Z,%d.5,aGk=,True,\"[%d, 1]\",text\n",
		types: map[string]format.Type{
			"i": "int", "f": "float", "d": "date", "m": "decimal(12,2)",
			"b": "bytes", "t": "bool", "j": "json", "s": "string",
		},
	},
	{
		name: "jsonl", kind: jsonformat.Lines,
		pattern: `{"id":%d,"customer":"customer-%d","status":"paid","gift":true,"quantity":%d,"price":%d.25}` + "\n",
	},
	{
		name: "uneven", kind: jsonformat.Lines,
		pattern: `{"id":%d,"note":"a\n%d"}` + "\n" + `{"tags":[%d, 1],"id":%d}` + "\n",
		types:   map[string]format.Type{"id": "int"},
	},
	{name: "lines", kind: lines.Format, pattern: "%d %d GET /orders/%d took %d ms\n"},
}

func (w workload) chunk(t testing.TB) *format.Chunk {
	random, content := rand.New(rand.NewPCG(1, 2)), []byte(w.header)
	for len(content) < 400<<10 {
		content = fmt.Appendf(content, w.pattern,
			random.IntN(100), random.IntN(100), random.IntN(1e5), random.IntN(1e6))
	}
	chunks := check.Must(chunksOf(t, w.kind, string(content), format.ReadOptions{Types: w.types}))
	return chunks[len(chunks)/2]
}

// uses are what a job may do with a table.
func uses() map[string]func(*batch.Table) error {
	writeAs := func(kind *format.Format) func(*batch.Table) error {
		var encoder format.Encoder
		var out []byte
		return func(t *batch.Table) error {
			if encoder == nil {
				encoder = kind.NewEncoder(t.Shape.Names, format.WriteOptions{})
			}
			var failures []batch.Failure
			out, failures = encoder.Append(out[:0], t)
			if len(failures)+len(t.Bad) > 0 {
				return fmt.Errorf("rows are bad: %v, %v", failures, t.Bad)
			}
			return nil
		}
	}
	return map[string]func(*batch.Table) error{
		"count": func(*batch.Table) error { return nil },
		"load": func(t *batch.Table) error {
			for slot := range t.Columns {
				t.Column(slot)
			}
			return nil
		},
		"csv":   writeAs(csvformat.Format),
		"jsonl": writeAs(jsonformat.Lines),
	}
}

func TestAChunkAllocatesNothing(t *testing.T) {
	for _, w := range workloads {
		chunk := w.chunk(t)
		for name, use := range uses() {
			var decoder format.Decoder
			var scratch batch.Scratch
			decode := func() { check.OK(t, decoder.Tables(chunk, &scratch, use)) }
			decode()
			if allocations := testing.AllocsPerRun(3, decode); allocations > 0 {
				t.Errorf("%s, %s: %v allocations", w.name, name, allocations)
			}
		}
	}
}

func BenchmarkTables(b *testing.B) {
	for _, w := range workloads {
		chunk := w.chunk(b)
		for _, name := range []string{"count", "load", "csv", "jsonl"} {
			b.Run(w.name+"/"+name, func(b *testing.B) {
				var decoder format.Decoder
				var scratch batch.Scratch
				use := uses()[name]
				b.SetBytes(int64(len(chunk.Data)))
				for b.Loop() {
					check.MustOK(decoder.Tables(chunk, &scratch, use))
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(decoder.Records()), "ns/row")
			})
		}
	}
}
