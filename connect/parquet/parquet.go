// Package parquet reads and writes Parquet files of structs in a stream. What
// package file says of paths, checkpoints, bad rows and fields holds here too,
// and its options apply wherever they make sense.
//
// A field's column is named by its parquet tag, or else as for CSV. Only the
// columns that have a field are read. A column gets the type of its field, and
// a time.Time is a timestamp in UTC. Beyond what CSV takes, a field may be:
//
//   - a []byte, for binary data;
//   - a slice of bool, string or a number type, for a list;
//   - any other slice, map or struct. It reads a nested column as encoding/json
//     would read its JSON, and is written as a column of JSON.
package parquet

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/connect/internal/files"
	"github.com/millrace/millrace/internal/data/format/parquet"
	"github.com/millrace/millrace/stream"
)

// Read streams the rows of the files that a path or glob names as structs of type T.
func Read[T any](path string, opts ...file.Option) stream.Stream[T] {
	return files.ReadTable[T](parquet.Format, path, opts)
}

// Sink writes structs as the rows of a file, exactly once.
func Sink[T any](path string, opts ...file.Option) stream.Sink[T] {
	return files.TableSink[T](parquet.Format, path, opts)
}

// Compression sets how a [Sink] compresses its file: "zstd", which is the default, "snappy" or "none".
func Compression(name string) file.Option {
	return files.Checked("Compression", files.WritesParquet, func(s *files.Settings) error {
		s.Write.Compression = name
		if !slices.Contains(parquet.Compressions, name) {
			return fmt.Errorf("there is no compression %q; choose from %q", name, parquet.Compressions)
		}
		return nil
	})
}
