package file

import (
	"github.com/millrace/millrace/connect/internal/files"
	"github.com/millrace/millrace/internal/data/format/csv"
	"github.com/millrace/millrace/internal/data/format/json"
	"github.com/millrace/millrace/stream"
)

// CSVSink writes structs as the rows of a CSV file with a header.
func CSVSink[T any](path string, opts ...Option) stream.Sink[T] {
	return files.TableSink[T](csv.Format, path, opts)
}

// JSONLSink writes each item as a line of JSON.
func JSONLSink[T any](path string, opts ...Option) stream.Sink[T] {
	return files.JSONSink[T](json.Lines, path, opts)
}

// JSONSink writes the items as one JSON array.
func JSONSink[T any](path string, opts ...Option) stream.Sink[T] {
	return files.JSONSink[T](json.Array, path, opts)
}

// LinesSink writes each string as a line. One that holds a line break is an error.
func LinesSink(path string, opts ...Option) stream.Sink[string] { return files.LinesSink(path, opts) }
