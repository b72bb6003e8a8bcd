package file

import (
	"github.com/millrace/millrace/connect/internal/files"
	"github.com/millrace/millrace/internal/data/format/csv"
	"github.com/millrace/millrace/internal/data/format/json"
	"github.com/millrace/millrace/stream"
)

// CSV streams the rows of CSV files as structs of type T.
func CSV[T any](path string, opts ...Option) stream.Stream[T] {
	return files.ReadTable[T](csv.Format, path, opts)
}

// JSONL streams the JSON objects of files that have one on each line.
func JSONL[T any](path string, opts ...Option) stream.Stream[T] {
	return files.ReadJSON[T](json.Lines, path, opts)
}

// JSON streams the objects of files that hold a JSON array, without reading it whole.
func JSON[T any](path string, opts ...Option) stream.Stream[T] {
	return files.ReadJSON[T](json.Array, path, opts)
}

// Lines streams the lines of text files, without their line breaks.
func Lines(path string, opts ...Option) stream.Stream[string] {
	return files.ReadLines(path, opts)
}

// A BadRow is the error of a row that could not be read; see [DeadLetter] and [OnBadRow].
// Its fields are File, Line, Text (the row as it stands in the file) and Reason.
type BadRow = files.BadRow
