package format_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"unicode/utf16"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace/millrace/internal/data/format"
	csvformat "github.com/millrace/millrace/internal/data/format/csv"
	"github.com/millrace/millrace/internal/testutil/check"
)

func packGzip(text []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	check.Must(w.Write(text))
	check.MustOK(w.Close())
	return packed.Bytes()
}

func packUTF16(text []byte) []byte {
	return check.Must(binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+string(text)))))
}

func TestProgressIsTheShareOfRowsHandedOut(t *testing.T) {
	for name, pack := range map[string]func([]byte) []byte{
		"plain":          bytes.Clone,
		"gzip":           packGzip,
		"zstd":           func(text []byte) []byte { return check.Must(zstd.NewWriter(nil)).EncodeAll(text, nil) },
		"UTF-16":         packUTF16,
		"UTF-16 in gzip": func(text []byte) []byte { return packGzip(packUTF16(text)) },
	} {
		for _, c := range []struct{ files, rows, chunkSize int }{
			{1, 500, 256}, {1, 5000, 256}, {3, 9000, 256}, {1, 100_000, 0},
		} {
			t.Run(fmt.Sprint(name, c), func(t *testing.T) {
				dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
				for file := range c.files {
					text := []byte("id,name\n")
					for range c.rows {
						text = fmt.Appendf(text, "%d,customer\n", 1e8+random.IntN(9e8))
					}
					check.OK(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(file, ".csv")), pack(text), 0o600))
				}
				options := format.ReadOptions{ChunkSize: c.chunkSize}
				in := check.Must(format.Open(t.Context(), csvformat.Format, filepath.Join(dir, "*.csv"), options))
				defer in.Close()
				followProgress(t, in, c.files*c.rows)
			})
		}
	}
}

// followProgress reads an input, and resumes a few times on the way.
func followProgress(t *testing.T, in *format.Input, allRows int) {
	chunker := check.Must(in.Chunks(t.Context(), nil))
	defer func() { chunker.Close() }()
	rows, resumedAt, last := 0, 0, int64(0)
	checkProgress := func() {
		done, total := chunker.Progress()
		off := math.Abs(float64(done)/float64(total) - float64(rows)/float64(allRows))
		if done < last || off > 0.03 || (done == total) != (rows == allRows) {
			t.Fatalf("at row %d of %d, it goes from %d to %d of %d", rows, allRows, last, done, total)
		}
		last = done
	}
	for {
		chunk, err := chunker.Next(t.Context())
		if errors.Is(err, io.EOF) {
			break
		}
		check.OK(t, err)
		rows += bytes.Count(chunk.Data, []byte("\n"))
		checkProgress()
		if rows > resumedAt+allRows/7 {
			resumedAt = rows
			position := chunker.WholePosition(chunker.Position().Append(nil))
			chunker.Close()
			chunker = check.Must(in.Chunks(t.Context(), position))
			checkProgress()
		}
	}
	checkProgress()
}
