package format_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/testutil/check"
)

// A reading is all that came of an input.
type reading struct {
	rows  [][]batch.Value
	json  []string
	lines []int64
	bad   []format.BadRecord
	err   error
	// order has the line of each row and bad record.
	order []int64
}

func (got *reading) addRow(r *batch.Row) error {
	values := slices.Clone(r.Values)
	for i, v := range values {
		values[i] = v.Clone()
	}
	got.rows, got.json = append(got.rows, values), append(got.json, string(r.AppendJSON(nil)))
	got.lines, got.order = append(got.lines, r.Line), append(got.order, r.Line)
	return nil
}

func (got *reading) addBad(bad format.BadRecord) error {
	bad.Text = strings.Clone(bad.Text)
	got.bad, got.order = append(got.bad, bad), append(got.order, bad.Line)
	return nil
}

func (got *reading) addTable(t *batch.Table) error {
	var r batch.Row
	return t.Walk(func(row int32) error {
		t.Row(row, &r)
		return got.addRow(&r)
	}, func(bad batch.BadRow) error {
		return got.addBad(format.BadRecord{File: bad.File, Line: bad.Line, Text: bad.Row.S, Reason: bad.Reason})
	})
}

func chunksOf(t testing.TB, kind *format.Format, content string, opts format.ReadOptions) ([]*format.Chunk, error) {
	opts.Stdin = strings.NewReader(content)
	in, err := format.Open(t.Context(), kind, "-", opts)
	if err != nil {
		return nil, err
	}
	chunker := check.Must(in.Chunks(t.Context(), nil))
	defer chunker.Close()
	var chunks []*format.Chunk
	for {
		chunk, err := chunker.Next(t.Context())
		if errors.Is(err, io.EOF) {
			return chunks, nil
		}
		if err != nil {
			return nil, err
		}
		chunks = append(chunks, chunk)
	}
}

// readAll reads tables, and checks that a [format.RowDecoder] gives the same.
func readAll(t *testing.T, kind *format.Format, content string, opts format.ReadOptions) (got reading) {
	t.Helper()
	chunks, err := chunksOf(t, kind, content, opts)
	if err != nil {
		return reading{err: err}
	}
	var tables format.Decoder
	var rows format.RowDecoder
	var scratch batch.Scratch
	var byRow reading
	for _, chunk := range chunks {
		before, more := len(got.order), true
		got.err = tables.Tables(chunk, &scratch, func(table *batch.Table) error {
			more = table.More
			return got.addTable(table)
		})
		if records := int64(len(got.order) - before); more || records != tables.Records() {
			t.Fatalf("%d records count as %d, and More is %v at the end", records, tables.Records(), more)
		}
		byRow.err = rows.Decode(chunk, byRow.addRow, byRow.addBad)
		if got.err != nil {
			break
		}
	}
	if a, b := got.String(), byRow.String(); a != b {
		t.Fatalf("in tables: %.2000s\nin rows: %.2000s", a, b)
	}
	return got
}

func (got *reading) String() string { return fmt.Sprint(got.json, got.bad, got.order, got.err) }
