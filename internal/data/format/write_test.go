package format_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	csvformat "github.com/millrace/millrace/internal/data/format/csv"
	jsonformat "github.com/millrace/millrace/internal/data/format/json"
	"github.com/millrace/millrace/internal/data/format/lines"
	"github.com/millrace/millrace/internal/testutil/check"
)

// rewrite reads one format and writes another that needs no header.
func rewrite(t *testing.T, from, to *format.Format, content string, opts format.ReadOptions) string {
	var decoder format.Decoder
	var scratch batch.Scratch
	var out []byte
	encoder := to.NewEncoder(nil, format.WriteOptions{})
	for _, chunk := range check.Must(chunksOf(t, from, content, opts)) {
		check.OK(t, decoder.Tables(chunk, &scratch, func(table *batch.Table) error {
			out, _ = encoder.Append(out, table)
			return nil
		}))
	}
	return string(out)
}

// encode returns the text of rows, and the places of those that fail.
func encode(encoder format.Encoder, rows ...batch.Row) (text string, failed []int32) {
	var builder batch.Builder
	for i := range rows {
		builder.Add(&rows[i])
	}
	check.MustOK(builder.Each(new(batch.Scratch), false, func(t *batch.Table) error {
		out, failures := encoder.Append(nil, t)
		text += string(out)
		for _, failure := range failures {
			failed = append(failed, failure.Row)
		}
		return nil
	}))
	return text, failed
}

func TestEachKindIsWritten(t *testing.T) {
	shape := &batch.Shape{Names: []string{"v"}}
	for _, c := range []struct {
		value     batch.Value
		csv, json string
	}{
		{batch.Value{}, `""`, `null`},
		{batch.OfBool(true), `true`, `true`},
		{batch.OfInt(-7), `-7`, `-7`},
		{batch.OfFloat(0.25), `0.25`, `0.25`},
		{batch.Spelt(batch.Numeral, "1.10"), `1.10`, `1.10`},
		{batch.Spelt(batch.Numeral, ".5"), `.5`, `0.5`},
		{batch.OfBits(150, 2), `1.5`, `1.5`},
		{batch.Spelt(batch.Strict, "0.1234567890123"), `0.1234567890123`, `0.1234567890123`},
		{batch.Spelt(batch.Scaled, "1.50"), `1.50`, `1.50`},
		{batch.Spelt(batch.Bytes, "+/8="), `+/8=`, `"+/8="`},
		{batch.Spelt(batch.Nested, `{"a":[1,2]}`), `"{""a"":[1,2]}"`, `{"a":[1,2]}`},
		{batch.OfSpan(90 * time.Second), `1m30s`, `"1m30s"`},
		{batch.OfTime(time.Unix(0, 0).UTC()), `1970-01-01T00:00:00Z`, `"1970-01-01T00:00:00Z"`},
		{batch.OfText(""), `""`, `""`},
		{batch.OfText("a "), `"a "`, `"a "`},
		{batch.OfText("a\tb\\"), "a\tb\\", `"a\tb\\"`},
		{batch.OfText("é\xff"), "é\xff", "\"é\ufffd\""},
		{batch.OfText("\t=1"), "'\t=1", `"\t=1"`},
		{batch.OfText("@SUM(A1)"), `'@SUM(A1)`, `"@SUM(A1)"`},
	} {
		row := batch.Row{Shape: shape, Values: []batch.Value{c.value}}
		table := csvformat.NewEncoder(shape.Names, format.WriteOptions{})
		asCSV, _ := encode(table, row)
		asJSON, _ := encode(jsonformat.Lines.NewEncoder(nil, format.WriteOptions{}), row)
		if asCSV != c.csv+"\n" || string(table.AppendRow(nil, row.Values)) != asCSV || asJSON != `{"v":`+c.json+"}\n" {
			t.Errorf("%s is written as %q and %q", c.value.Describe(), asCSV, asJSON)
		}
	}
}

func TestNothingIsWrittenOfARowThatFails(t *testing.T) {
	one, two := &batch.Shape{Names: []string{"a"}}, &batch.Shape{Names: []string{"b", "a"}}
	rows := []batch.Row{
		{Shape: one, Values: []batch.Value{batch.OfInt(1)}},
		{Shape: two, Values: []batch.Value{batch.OfInt(2), batch.Spelt(batch.Numeral, "n/a")}},
		{Shape: one, Values: []batch.Value{batch.OfText("x\ny")}},
		{Shape: new(batch.Shape)},
	}
	for _, c := range []struct {
		kind    *format.Format
		columns []string
		want    string
		failed  []int32
	}{
		{csvformat.Format, one.Names, "1\n\"x\ny\"\n\"\"\n", []int32{1}},
		{csvformat.Format, []string{"A", "b"}, "1,\nn/a,2\n\"x\ny\",\n\"\",\n", nil},
		{jsonformat.Array, nil, ",\n{\"a\":1},\n{\"a\":\"x\\ny\"},\n{}", []int32{1}},
		{lines.Format, nil, "1\n", []int32{1, 2, 3}},
	} {
		got, failed := encode(c.kind.NewEncoder(c.columns, format.WriteOptions{}), rows...)
		if got != c.want || !slices.Equal(failed, c.failed) {
			t.Errorf("%s gives %q, and rows %v fail", c.kind.Name, got, failed)
		}
	}
}

func TestCopyJSONAgreesWithAppendJSON(t *testing.T) {
	random, copied := rand.New(rand.NewPCG(1, 2)), 0
	for range 200_000 {
		text := make([]byte, random.IntN(24))
		for i := range text {
			text[i] = "0123456789"[random.IntN(10)]
			if random.IntN(len(text)) == 0 {
				text[i] = pick(random, []byte("...-e/:\"\\\n \x7f\xae\xb9\xff")...)
			}
		}
		kind, room := pick(random, batch.Numeral, batch.Text, batch.Nested), make([]byte, len(text)+2)
		want, err := batch.AppendJSON(nil, kind, string(text))
		size := batch.CopyJSON(room, kind, string(text))
		if size > 0 && (err != nil || !slices.Equal(room[:size], want)) {
			t.Fatalf("%q is copied as %q, want %q, %v", text, room[:size], want, err)
		}
		copied += min(size, 1)
	}
	if copied < 50_000 {
		t.Errorf("only %d cells were copied", copied)
	}
}
