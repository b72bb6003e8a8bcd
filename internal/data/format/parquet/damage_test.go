package parquet

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	library "github.com/parquet-go/parquet-go"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/testutil/check"
)

// readAll returns the rows of a file as JSON.
func readAll(path string, content []byte) (rows []byte, _ error) {
	check.MustOK(os.WriteFile(path, content, 0o600))
	in, err := format.Open(context.Background(), Format, path, format.ReadOptions{})
	if err != nil {
		return nil, err
	}
	defer in.Close()
	chunker := check.Must(in.Chunks(context.Background(), nil))
	defer chunker.Close()
	var decoder format.RowDecoder
	for {
		chunk, err := chunker.Next(context.Background())
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err == nil {
			err = decoder.Decode(chunk, func(r *batch.Row) error { rows = r.AppendJSON(rows); return nil }, nil)
			chunk.Release()
		}
		if err != nil || len(rows) > 1<<22 {
			return rows, err
		}
	}
}

// samples are files with the usual encodings and nested values, and any from other writers.
func samples() (files [][]byte) {
	type inner struct {
		Laps []int32
		Name *string `parquet:",optional,dict"`
	}
	type row struct {
		ID    int64   `parquet:",delta"`
		Note  string  `parquet:",delta"`
		Plain string  `parquet:",plain"`
		Ratio float32 `parquet:",split"`
		Paid  *bool
		Stops []inner
		Pairs map[string]int32
	}
	rows := make([]row, 40)
	for i := range rows {
		name := strings.Repeat("ab", i%4)
		rows[i] = row{int64(i * i), name, name, float32(i), new(i%2 == 0), make([]inner, i%3), map[string]int32{name: 1}}
		if i%3 > 0 {
			rows[i].Stops[0] = inner{[]int32{1, 2}, &name}
		}
	}
	for _, version := range []int{1, 2} {
		var file bytes.Buffer
		check.MustOK(library.Write(&file, rows, library.DataPageVersion(version)))
		files = append(files, file.Bytes())
	}
	paths, _ := filepath.Glob(filepath.Join(os.Getenv("MILLRACE_CORPUS"), "parquet", "*.parquet"))
	for _, path := range paths {
		if content := check.Must(os.ReadFile(path)); len(content) < 8<<10 {
			files = append(files, content)
		}
	}
	return files
}

func wantRowsOrACause(t *testing.T, path string, content []byte) {
	if _, err := readAll(path, content); err != nil && (!strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), "; ")) {
		t.Errorf("%v does not name the file and a cure", err)
	}
}

func TestDamageIsAnErrorAndNoPanic(t *testing.T) {
	path, r := filepath.Join(t.TempDir(), "in.parquet"), rand.New(rand.NewPCG(3, 0))
	for _, whole := range samples() {
		if _, err := readAll(path, whole[:r.IntN(len(whole))]); err == nil {
			t.Error("a truncated file is read")
		}
		for range 150 {
			content := bytes.Clone(whole)
			for range 1 + r.IntN(3) {
				content[r.IntN(len(content))] = []byte{0, 0xFF, byte(r.Uint32()), byte(r.IntN(32))}[r.IntN(4)]
			}
			wantRowsOrACause(t, path, content)
		}
	}
}

func TestAPageWithAWrongChecksumIsRefused(t *testing.T) {
	content := bytes.Replace(samples()[0], []byte("\x06\x00\x00\x00ababab"), []byte("\x06\x00\x00\x00abcbab"), 1)
	_, err := readAll(filepath.Join(t.TempDir(), "in.parquet"), content)
	check.Error(t, err, "the file is damaged", "its checksum is wrong")
}

func FuzzRead(f *testing.F) {
	for _, content := range samples() {
		f.Add(content)
	}
	path := filepath.Join(f.TempDir(), "in.parquet")
	f.Fuzz(func(t *testing.T, content []byte) { wantRowsOrACause(t, path, content) })
}
