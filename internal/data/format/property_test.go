package format_test

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/format"
	csvformat "github.com/millrace/millrace/internal/data/format/csv"
	jsonformat "github.com/millrace/millrace/internal/data/format/json"
	"github.com/millrace/millrace/internal/testutil/check"
)

func pick[T any](random *rand.Rand, items ...T) T { return items[random.IntN(len(items))] }

func anyChunkSize(random *rand.Rand) int { return 1 + random.IntN(1<<random.IntN(18)) }

func anyText(random *rand.Rand) string {
	var text strings.Builder
	for range random.IntN(1 << random.IntN(5)) {
		text.WriteString(pick(random, "a", "c1", "1", "0.5", "é", "longer words", " ", ",", `"`, `\`, "\n", "\t"))
	}
	return text.String()
}

func TestCSVTablesHoldWhatTheStandardLibraryReads(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		width := 1 + random.IntN(6)
		var content strings.Builder
		writer := csv.NewWriter(&content)
		writer.UseCRLF = random.IntN(2) == 0
		check.OK(t, writer.Write([]string{"c1", "c2", "c3", "c4", "c5", "c6"}[:width]))
		for range random.IntN(400) {
			cells := make([]string, width)
			for i := range cells {
				cells[i] = anyText(random)
			}
			cells[random.IntN(width)] += "x" // a blank row is no row
			check.OK(t, writer.Write(cells))
		}
		writer.Flush()
		got := readAll(t, csvformat.Format, content.String(), format.ReadOptions{
			ChunkSize: anyChunkSize(random), Delimiter: ',', KeepSpaces: true, AllTypes: format.String,
			SkipRows: new(0), SkipFooter: new(0),
		})
		if got.err != nil || len(got.bad) > 0 {
			t.Fatalf("seed %d: %v, %v", seed, got.err, got.bad)
		}
		reader := csv.NewReader(strings.NewReader(content.String()))
		check.Must(reader.Read())
		for n, values := range got.rows {
			want, cells := check.Must(reader.Read()), []string(nil)
			for _, v := range values {
				cells = append(cells, strings.ReplaceAll(v.S, "\r\n", "\n"))
			}
			if line, _ := reader.FieldPos(0); !slices.Equal(cells, want) || got.lines[n] != int64(line) {
				t.Fatalf("seed %d: line %d is %q, want line %d, %q", seed, got.lines[n], cells, line, want)
			}
		}
		if missed, err := reader.Read(); !errors.Is(err, io.EOF) {
			t.Fatalf("seed %d: %q is missing", seed, missed)
		}
	}
}

func anyJSON(random *rand.Rand) string {
	quoted := func() string { return string(check.Must(json.Marshal(anyText(random)))) }
	return pick(random, "null", "true", "false", "1.10", "-7", "1E5", "123456789012345678901234567890", "{}",
		quoted(), quoted(), `[1,{"b":`+quoted()+`,"a":null}]`)
}

// anyObject has keys of which variety says how much they differ from one object to the next.
func anyObject(random *rand.Rand, variety int) (object string, keys []string) {
	keys = []string{"id", "name", "Unit Price", "a key that is longer than thirty-two bytes"}
	if variety > 0 {
		random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
		keys = keys[:random.IntN(len(keys)+1)]
	}
	if variety > 1 {
		keys = append(keys, pick(random, "ID", "unit_price", fmt.Sprint("key", random.IntN(1<<(4*variety)))))
	}
	members := make([]string, len(keys))
	for i, key := range keys {
		members[i] = fmt.Sprintf("%q:%s", key, anyJSON(random))
	}
	return "{" + strings.Join(members, ",") + "}", keys
}

func keysOf(object string) (keys []string) {
	decoder := json.NewDecoder(strings.NewReader(object))
	check.Must(decoder.Token())
	for decoder.More() {
		keys = append(keys, check.Must(decoder.Token()).(string))
		check.MustOK(decoder.Decode(new(json.RawMessage)))
	}
	return keys
}

func TestJSONTablesHoldWhatTheStandardLibraryReads(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		objects, keys, variety := make([]string, 1+random.IntN(900)), [][]string(nil), random.IntN(4)
		for i := range objects {
			keys = append(keys, nil)
			objects[i], keys[i] = anyObject(random, variety)
		}
		kind, content := jsonformat.Lines, strings.Join(objects, pick(random, "\n", "\r\n", " \n\n"))
		if random.IntN(2) == 0 {
			kind, content = jsonformat.Array, "["+strings.Join(objects, pick(random, ",", ",\n  "))+"]"
		}
		opts := format.ReadOptions{ChunkSize: anyChunkSize(random)}
		got := readAll(t, kind, content, opts)
		written := strings.Split(strings.TrimSpace(rewrite(t, kind, jsonformat.Lines, content, opts)), "\n")
		if got.err != nil || len(got.json) != len(objects) || !slices.Equal(written, got.json) {
			t.Fatalf("seed %d: %d rows of %d, and %d written; %v",
				seed, len(got.json), len(objects), len(written), got.err)
		}
		for i, object := range objects {
			want, _ := decodeStandard(object)
			again, _ := decodeStandard(got.json[i])
			if !reflect.DeepEqual(again, want) || !slices.Equal(keysOf(got.json[i]), keys[i]) {
				t.Fatalf("seed %d: got %s, want %s", seed, got.json[i], object)
			}
		}
	}
}

func TestThousandsOfColumns(t *testing.T) {
	const width = 5000
	names, cells, members := make([]string, width), make([]string, width), make([]string, width)
	for i := range width {
		names[i], cells[i] = fmt.Sprint("Name ", i), fmt.Sprint(i)
		members[i] = fmt.Sprintf("%q:%d", names[i], i)
	}
	table := strings.Join(names, ",") + "\n" + strings.Repeat(strings.Join(cells, ",")+"\n", 3)
	objects := strings.Repeat("{"+strings.Join(members, ",")+"}\n", 3)
	opts := format.ReadOptions{AllTypes: format.Int}
	if rewrite(t, csvformat.Format, jsonformat.Lines, table, opts) != objects {
		t.Error("the table has changed")
	}
	if rewrite(t, jsonformat.Lines, jsonformat.Lines, objects, opts) != objects {
		t.Error("the objects have changed")
	}
}
