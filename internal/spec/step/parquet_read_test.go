package step_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"

	"github.com/millrace/millrace/internal/testutil/check"
)

// The files here are written and read by the library's own writer and reader, which Millrace does not use.
func parquetOf[T any](t testing.TB, rows []T, options ...parquet.WriterOption) string {
	var file bytes.Buffer
	w := parquet.NewGenericWriter[T](&file, options...)
	for i := range rows { // it ends a page only between two calls
		check.Must(w.Write(rows[i : i+1]))
	}
	check.OK(t, w.Close())
	return file.String()
}

func openParquet(t testing.TB, content string) *parquet.File {
	t.Helper()
	file, err := parquet.OpenFile(strings.NewReader(content), int64(len(content)))
	check.OK(t, err)
	return file
}

type parcel struct {
	ID     int64            `json:"id" parquet:"id,delta"`
	Small  *int32           `json:"small" parquet:"small,optional"`
	Large  uint64           `json:"large" parquet:"large"`
	Ratio  *float64         `json:"ratio" parquet:"ratio,optional,split"`
	Short  float32          `json:"short" parquet:"short"`
	Paid   bool             `json:"paid" parquet:"paid"`
	Town   *string          `json:"town" parquet:"town,optional,dict"`
	Note   string           `json:"note" parquet:"note,delta"`
	Blob   []byte           `json:"blob" parquet:"blob,plain"`
	Key    uuid.UUID        `json:"key" parquet:"key,uuid"`
	Price  cents            `json:"price" parquet:"price,decimal(2:18)"`
	Day    day              `json:"day" parquet:"day,date"`
	Sent   time.Time        `json:"sent" parquet:"sent,timestamp(nanosecond)"`
	Tags   []string         `json:"tags" parquet:"tags,list"`
	Grid   [][]int32        `json:"grid" parquet:"grid,list"`
	Counts map[string]int64 `json:"counts" parquet:"counts"`
	Stops  []stop           `json:"stops" parquet:"stops"`
	Home   *stop            `json:"home" parquet:"home,optional"`
}

type stop struct {
	Name *string `json:"name" parquet:"name,optional"`
	Laps []int64 `json:"laps" parquet:"laps"`
}

type (
	cents int64
	day   int32
)

func (c cents) MarshalJSON() ([]byte, error) {
	return []byte(big.NewRat(int64(c), 100).FloatString(2)), nil
}

func (d day) MarshalJSON() ([]byte, error) {
	return json.Marshal(time.Unix(86400*int64(d), 0).UTC().Format(time.DateOnly))
}

func sometimes[T any](r *rand.Rand, v T) *T {
	if r.IntN(4) == 0 {
		return nil
	}
	return &v
}

func several[T any](r *rand.Rand, one func() T) []T {
	items := make([]T, r.IntN(4))
	for i := range items {
		items[i] = one()
	}
	return items
}

// someParcels also returns them as JSON Lines.
func someParcels(count int) (all []parcel, jsonl string) {
	r := rand.New(rand.NewPCG(7, 0))
	word := func() string { return []string{"", "Oslo", "Zürich", `a "b"`, "a town with a long name"}[r.IntN(5)] }
	oneStop := func() stop { return stop{sometimes(r, word()), several(r, r.Int64)} }
	var text bytes.Buffer
	for i := range count {
		p := parcel{
			ID: int64(i - 10), Small: sometimes(r, int32(r.Uint32())), Large: r.Uint64(), Ratio: sometimes(r, 1+r.Float64()),
			Short: 1 + r.Float32(), Paid: r.IntN(2) == 0, Town: sometimes(r, word()), Note: word() + fmt.Sprint(i),
			Blob: []byte{0xFF, byte(i)}, Key: uuid.NewMD5(uuid.Nil, fmt.Append(nil, i)), Price: cents(r.IntN(20000) - 10000),
			Day: day(r.IntN(200_000) - 100_000), Sent: time.Unix(0, int64(r.Uint64())/2).UTC(),
			Tags: several(r, word), Grid: several(r, func() []int32 { return several(r, r.Int32) }),
			Counts: map[string]int64{}, Stops: several(r, oneStop), Home: sometimes(r, oneStop()),
		}
		if i%3 == 0 {
			p.Counts[word()] = r.Int64()
		}
		all = append(all, p)
		check.MustOK(json.NewEncoder(&text).Encode(p))
	}
	return all, text.String()
}

func TestParquetOfAnotherWriterIsRead(t *testing.T) {
	parcels, want := someParcels(700)
	for name, options := range map[string][]parquet.WriterOption{
		"one page":    {parquet.Compression(&parquet.Zstd)},
		"small pages": {parquet.PageBufferSize(300), parquet.DataPageVersion(1), parquet.Compression(&parquet.Snappy)},
		"version 2":   {parquet.PageBufferSize(900), parquet.DataPageVersion(2), parquet.Compression(&parquet.Gzip)},
		"groups":      {parquet.MaxRowsPerRowGroup(97), parquet.Compression(&parquet.Lz4Raw)},
		"brotli":      {parquet.Compression(&parquet.Brotli)},
	} {
		for _, chunkSize := range []int{0, 5000} {
			t.Run(fmt.Sprint(name, chunkSize), func(t *testing.T) {
				b := newBench(t, files{"in": parquetOf(t, parcels, options...)})
				b.env.ChunkSize = chunkSize
				b.mustRun(`from: {parquet: in}, to: [{jsonl: all}, {jsonl: last, stages: [{filter: id + 0 == 689}]}]`)
				wantText(t, b.read("all"), want)
				wantText(t, b.read("last"), want[strings.LastIndex(want, `{"id"`):])
			})
		}
	}
}

func TestParquetToParquetKeepsTypesAndValues(t *testing.T) {
	parcels, want := someParcels(700)
	in := parquetOf(t, parcels)
	for _, compression := range []string{"zstd", "snappy", "none"} {
		b := newBench(t, files{"in": in})
		b.env.ChunkSize = 5000
		b.mustRun(`from: {parquet: in}, stages: [{sort: id}], to: {parquet: {path: out, compression: ` + compression + `}}`)
		out := openParquet(t, b.read("out"))
		wantText(t, fieldsOf(out), fieldsOf(openParquet(t, in)))
		wantText(t, valuesOf(t, out), valuesOf(t, openParquet(t, in)))
		b.mustRun(`from: {parquet: out}, to: {jsonl: again}`)
		wantText(t, b.read("again"), want)
	}
}

// fieldsOf describes the columns, all but whether those at the top may be null.
func fieldsOf(file *parquet.File) string {
	_, fields, _ := strings.Cut(file.Schema().String(), "{")
	return strings.ReplaceAll(strings.TrimSuffix(fields, "}"), "\n\trequired ", "\n\toptional ")
}

// valuesOf lists the raw values of each leaf, with how far each slot's levels are from the leaf's highest.
func valuesOf(t testing.TB, file *parquet.File) string {
	var text strings.Builder
	for i, path := range file.Schema().Columns() {
		leaf, _ := file.Schema().Lookup(path...)
		for _, group := range file.RowGroups() {
			pages := group.ColumnChunks()[i].Pages()
			for left := group.ColumnChunks()[i].NumValues(); left > 0; {
				page, err := pages.ReadPage()
				check.OK(t, err)
				values := make([]parquet.Value, page.NumValues())
				n, _ := page.Values().ReadValues(values) // it reports the end
				for _, v := range values[:n] {
					fmt.Fprintf(&text, "%s %d %d %x\n", path[0], leaf.MaxDefinitionLevel-v.DefinitionLevel(), v.RepetitionLevel(), v.Bytes())
				}
				left -= page.NumValues()
			}
			pages.Close()
		}
	}
	return text.String()
}

// Each file goes through values and back to raw ones, so a value that was misread would differ.
func TestParquetOfManyWritersIsCopied(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(os.Getenv("MILLRACE_CORPUS"), "parquet", "*.parquet"))
	if len(paths) == 0 {
		t.Skip("set MILLRACE_CORPUS to read the files of other writers")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			b := newBench(t, files{"in": string(check.Must(os.ReadFile(path)))})
			b.mustRun(`from: {parquet: in}, to: [{parquet: out}, {jsonl: first}]`)
			b.mustRun(`from: {parquet: out}, to: {jsonl: second}`)
			wantText(t, b.read("second"), b.read("first"))
			// The library cannot read the first two kinds, and NaN has many spellings.
			if name := filepath.Base(path); strings.HasPrefix(name, "hadoop") || strings.Contains(name, "key_value") ||
				strings.Contains(name, "nan") || name == "byte_array_decimal.parquet" {
				return
			}
			wantText(t, valuesOf(t, openParquet(t, b.read("out"))), valuesOf(t, openParquet(t, b.read("in"))))
		})
	}
}

func TestParquetTakesTheOptionsOfTypes(t *testing.T) {
	type row struct {
		Name   []byte `parquet:"name"`
		Placed string `parquet:"placed"`
		Count  int32  `parquet:"count"`
	}
	b := newBench(t, files{"in": parquetOf(t, []row{{[]byte("Zoë"), "31.12.2026", 7}, {[]byte("Al"), "n/a", 8}, {nil, "soon", 9}})})
	b.mustRun(`from: {parquet: {path: in, types: {name: string, placed: date, count: string}, null_values: n/a, metadata: true}},
		to: {jsonl: out}, on_bad_row: {to: {csv: bad}}`)
	wantText(t, b.read("out"), lines(`{"name":"Zoë","placed":"2026-12-31","count":"7","_file":"in","_line":1}|`+
		`{"name":"Al","placed":null,"count":"8","_file":"in","_line":2}`))
	wantParts(t, b.read("bad"), `""count"":9}",in,3,read,`, "soon")

	b.write("in", parquetOf(t, []row{{Placed: "caf\xe9"}}))
	_, err := b.run(`from: {parquet: in}, to: {jsonl: out}`)
	wantError(t, err, `column "placed" has bytes that are not UTF-8`, "types: {placed: bytes}")
	b.mustRun(`from: {parquet: {path: in, types: {placed: bytes}}}, stages: [{select: placed}], to: {csv: out}`)
	wantText(t, b.read("out"), lines("placed|Y2Fm6Q=="))
}

func TestWhatIsNotParquetIsRefused(t *testing.T) {
	parcels, _ := someParcels(3)
	whole := parquetOf(t, parcels)
	for content, says := range map[string]string{
		"":                    "the file is empty",
		"id,name\n1,a\n":      "it is not a Parquet file",
		whole[:len(whole)-1]:  "stops before its footer",
		"PARE, secret, PARE":  "encrypted",
		whole[len(whole)-40:]: "its footer is longer than itself",
	} {
		_, err := newBench(t, files{"in": content}).run(`from: {parquet: in}, to: {csv: out}`)
		wantError(t, err, "in", says)
	}
	b := newBench(t, files{"a.parquet": "", "b.parquet": whole})
	if result := b.mustRun(`from: {parquet: {path: "*.parquet", allow_empty: true}}, to: {csv: out}`); result.Written != 3 {
		t.Errorf("wrote %d rows", result.Written)
	}
	b.env.Stdin = strings.NewReader(whole)
	_, err := b.run(`from: {parquet: "-"}, to: {csv: out}`)
	wantError(t, err, "cannot be read from a pipe")
}
