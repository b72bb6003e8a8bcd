// Package xlsx reads and writes the sheets of Excel workbooks as structs.
//
// Fields, tags and options are those of CSV in package [file]. Numbers, booleans,
// dates and durations are read and written as such, and text stays text.
package xlsx

import (
	"slices"

	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/connect/internal/files"
	"github.com/millrace/millrace/internal/data/format/xlsx"
	"github.com/millrace/millrace/stream"
)

// Read streams the rows of one sheet of each workbook that a path or glob names.
// Text keeps its outer spaces, unless [file.Trim] says otherwise.
func Read[T any](path string, opts ...file.Option) stream.Stream[T] {
	return files.ReadTable[T](xlsx.Format, path, opts)
}

// Sink writes structs as the rows of a workbook with one sheet, which appears when the job has succeeded.
func Sink[T any](path string, opts ...file.Option) stream.Sink[T] {
	checkSheet := files.Checked("Sheet", files.WritesXLSX, func(s *files.Settings) error {
		return xlsx.CheckSheetName(s.Write.Sheet)
	})
	opts = slices.Concat([]file.Option{Sheet(xlsx.DefaultSheet)}, opts, []file.Option{checkSheet})
	return files.TableSink[T](xlsx.Format, path, opts)
}

// Sheet names the sheet to read, by default the first, or the one to write, by default Sheet1.
func Sheet(name string) file.Option {
	return files.Setting("Sheet", files.ReadsXLSX|files.WritesXLSX, func(s *files.Settings) {
		s.Read.Sheet, s.Write.Sheet = name, name
	})
}

// Range chooses the cells to read, header included: "A3:F200", "A3:F", "A3", "B:F" or "3:200".
func Range(cells string) file.Option {
	return files.Checked("Range", files.ReadsXLSX, func(s *files.Settings) error {
		s.Read.Range = cells
		return xlsx.CheckRange(cells)
	})
}
