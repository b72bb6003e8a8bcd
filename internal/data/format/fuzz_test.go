package format_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	csvformat "github.com/millrace/millrace/internal/data/format/csv"
	jsonformat "github.com/millrace/millrace/internal/data/format/json"
	"github.com/millrace/millrace/internal/data/format/lines"
)

var csvSeeds = []string{"1,2,3\n", "\"a\nb\",\"\"\"\",\r\n,,x", "a, \"b\" ,c\"d\n\n\"", "é;\xff;\r1;2,5;", "\"a\"b,c,d\n"}

// Whatever encoding/csv accepts must give the same cells.
func FuzzCSVAgainstStandardLibrary(f *testing.F) {
	for _, seed := range csvSeeds {
		f.Add(seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, body string, chunkSize uint8) {
		reader := csv.NewReader(strings.NewReader(body))
		reader.FieldsPerRecord = 3
		want, err := reader.ReadAll()
		// A lone CR ends a line here and not there. A byte-order mark is text in both.
		if err != nil || !utf8.ValidString(body) || strings.Contains(strings.ReplaceAll(body, "\r\n", ""), "\r") {
			return
		}
		got := readAll(t, csvformat.Format, "a,b,c\n"+body, format.ReadOptions{
			ChunkSize: int(chunkSize), Encoding: "utf-8", Delimiter: ',', KeepSpaces: true, AllTypes: format.String,
			SkipRows: new(0), SkipAfterHeader: new(0), SkipFooter: new(0),
		})
		if got.err != nil || len(got.bad) > 0 || len(got.rows) != len(want) {
			t.Fatalf("got %+v, want %q", got, want)
		}
		for i, cells := range want {
			for j, cell := range cells {
				if strings.ReplaceAll(got.rows[i][j].S, "\r\n", "\n") != cell {
					t.Fatalf("row %d is %v, want %q", i, got.rows[i], cells)
				}
			}
		}
	})
}

// Detection must never crash, and where the chunks are cut must make no difference.
func FuzzChunking(f *testing.F) {
	for _, seed := range csvSeeds {
		f.Add("a,b,c\n"+seed, uint8(0), uint8(1))
	}
	f.Add(" \v\r\v", uint8(0), uint8(0))
	f.Add(`[{"a":[1,{"b":"]"}]}, {"a":2},3]`, uint8(2), uint8(2))
	f.Add("{\"a\":1}\r\n{\"a\":\n", uint8(1), uint8(2))
	f.Fuzz(func(t *testing.T, content string, which, chunkSize uint8) {
		kind := []*format.Format{csvformat.Format, jsonformat.Lines, jsonformat.Array, lines.Format}[which%4]
		whole, cut := readAll(t, kind, content, format.ReadOptions{}), readAll(t, kind, content, format.ReadOptions{ChunkSize: int(chunkSize)})
		if kind == jsonformat.Array && len(whole.bad)+len(cut.bad) > 0 { // broken JSON has no one way to be cut into records
			return
		}
		if (whole.err == nil) != (cut.err == nil) || whole.err == nil && !reflect.DeepEqual(whole, cut) {
			t.Fatalf("whole: %+v\nin chunks: %+v", whole, cut)
		}
	})
}

func decodeStandard(text string) (object map[string]any, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return object, json.Valid([]byte(text)) && decoder.Decode(&object) == nil && object != nil
}

// A line is a row just if encoding/json takes it for an object, and then it is the same object.
func FuzzJSONLAgainstStandardLibrary(f *testing.F) {
	for _, seed := range []string{`{"a":1,"b":"x"}`, ` { "a" : [1e5, {"b": null}] , "\ud83d\ude00\n":-0.10 } `, `{"a":01}`, `{"a":"\ud800"}`, `{"a":1,}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if !utf8.ValidString(line) || strings.ContainsAny(line, "\r\n\ufeff") || len(line) > 1000 {
			return
		}
		// The first line primes the prediction of keys, and the blank ones leave room to read whole words.
		got := readAll(t, jsonformat.Lines, `{"a":1,"b":"x"}`+"\n"+line+strings.Repeat("\n", 40), format.ReadOptions{Encoding: "utf-8"})
		switch want, ok := decodeStandard(line); {
		case got.err != nil:
			t.Fatal(got.err)
		case len(got.rows) == 2:
			if again, _ := decodeStandard(got.json[1]); !ok || !reflect.DeepEqual(again, want) {
				t.Fatalf("got %s, want %v", got.json[1], want)
			}
		case ok && len(keysOf(line)) == len(want): // a repeated key is refused on purpose
			t.Fatal("the line is refused")
		}
	})
}

// An array of objects gives the rows that encoding/json finds in it, wherever it is cut.
func FuzzJSONAgainstStandardLibrary(f *testing.F) {
	for _, seed := range []string{`[]`, "[ {\"a\": \"]\\\"}\"},\r\n {\"a\": [{}, 1.0], \"b\": null} ]\n", `[{},{"a":1},2]`} {
		f.Add(seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, content string, chunkSize uint8) {
		var items []json.RawMessage
		if !utf8.ValidString(content) || len(content) > 1000 || json.Unmarshal([]byte(content), &items) != nil || items == nil {
			return
		}
		var want, objects []map[string]any
		for _, item := range items {
			if object, ok := decodeStandard(string(item)); ok && len(keysOf(string(item))) == len(object) {
				want = append(want, object)
			}
		}
		got := readAll(t, jsonformat.Array, content, format.ReadOptions{Encoding: "utf-8", ChunkSize: int(chunkSize)})
		for _, text := range got.json {
			object, _ := decodeStandard(text)
			objects = append(objects, object)
		}
		if got.err != nil || len(got.bad) != len(items)-len(want) || !reflect.DeepEqual(objects, want) {
			t.Fatalf("got %+v, want %v of %d items", got, want, len(items))
		}
	})
}

// What the encoder writes, encoding/csv reads back.
func FuzzCSVEncoder(f *testing.F) {
	f.Add(" a\"", "b,\n")
	f.Fuzz(func(t *testing.T, a, b string) {
		shape := &batch.Shape{Names: []string{"a", "b"}}
		encoder := csvformat.Format.NewEncoder(shape.Names, format.WriteOptions{KeepFormulas: true})
		encoded, _ := encode(encoder, batch.Row{Shape: shape, Values: []batch.Value{batch.OfText(a), batch.OfText(b)}})
		text := []byte(encoded)
		got, err := csv.NewReader(bytes.NewReader(text)).Read()
		if want := []string{strings.ReplaceAll(a, "\r\n", "\n"), strings.ReplaceAll(b, "\r\n", "\n")}; err != nil || !slices.Equal(got, want) {
			t.Fatalf("%q reads as %q, %v", text, got, err)
		}
	})
}
