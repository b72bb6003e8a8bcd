package file

import (
	"errors"

	"github.com/millrace/millrace/connect/internal/files"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/stream"
)

// An Option configures a source or a sink. A job with one that does not fit,
// such as [Delimiter] for JSON, is refused before any item is read.
type Option = files.Option

const (
	reads      = files.Reads
	readsCSV   = files.ReadsCSV
	readsCells = files.ReadsCSV | files.ReadsXLSX
	readsText  = files.ReadsCSV | files.ReadsOther
	writes     = files.Writes
	writesCSV  = files.WritesCSV
)

// Stage passes options such as [stream.Name] to a source's stage.
func Stage(opts ...stream.Option) Option {
	return files.Setting("Stage", reads, func(s *files.Settings) { s.Stage = append(s.Stage, opts...) })
}

// Notify is told once of each guess about an input, and of each warning. By
// default they go to [slog.Default].
func Notify(f func(text string, warning bool)) Option {
	return files.Setting("Notify", reads|writes, func(s *files.Settings) { s.Read.Notify = f })
}

// OnBadRow decides about a row that cannot be read: nil skips it, and an error
// fails the job, as any bad row does by default. Calls come in the order of the
// file and never overlap. Those since the last checkpoint come again after a
// crash, and [stream.Report] counts none; to keep the rows, use [DeadLetter].
func OnBadRow(f func(*BadRow) error) Option {
	return files.Setting("OnBadRow", reads, func(s *files.Settings) { s.OnBadRow = f })
}

// DeadLetter writes each row that cannot be read to a sink, which takes part in
// checkpoints like any other, and counts it in [stream.Report.Rejected]. It is
// to a source what [stream.DeadLetter] is to a stage, and adds a stage of the
// kind "map" after the source.
func DeadLetter(sink stream.Sink[BadRow]) Option {
	return files.Checked("DeadLetter", reads, func(s *files.Settings) error {
		s.DeadLetter = sink
		if sink == nil {
			return errors.New("the sink given to DeadLetter is nil")
		}
		return nil
	})
}

// Encoding names the input's encoding, such as "utf-8", "windows-1252" or "shift_jis".
func Encoding(name string) Option {
	return files.Setting("Encoding", readsText, func(s *files.Settings) { s.Read.Encoding = name })
}

// Metadata adds the columns _file and _line to a table, for fields with those tags.
func Metadata() Option {
	return files.Setting("Metadata", readsCells|files.ReadsParquet, func(s *files.Settings) { s.Read.Metadata = true })
}

// Members reads the files in a zip archive whose names match a glob, such as "*.csv".
func Members(glob string) Option {
	return files.Setting("Members", reads, func(s *files.Settings) { s.Read.Access.Members = glob })
}

// AllowEmpty reads an empty file as no items. Without it an empty CSV or JSON
// file is an error, as that is what a failed export leaves.
func AllowEmpty() Option {
	return files.Setting("AllowEmpty", reads, func(s *files.Settings) { s.Read.AllowEmpty = true })
}

// MaxRowBytes sets the length past which a row fails the job, 8 MB by default.
func MaxRowBytes(n int) Option {
	return files.Count("MaxRowBytes", readsText|readsCells, n, func(s *files.Settings) { s.Read.MaxRowBytes = n })
}

// SkipRows leaves out the first n lines of each file, and turns off the search for a header below a title.
func SkipRows(n int) Option {
	return files.Count("SkipRows", readsText|readsCells, n, func(s *files.Settings) { s.Read.SkipRows = &n })
}

// SkipAfterHeader leaves out n rows below a CSV header, such as a row of units.
func SkipAfterHeader(n int) Option {
	return files.Count("SkipAfterHeader", readsCells, n, func(s *files.Settings) { s.Read.SkipAfterHeader = &n })
}

// SkipFooter leaves out the last n rows of each CSV file, such as a row of totals.
func SkipFooter(n int) Option {
	return files.Count("SkipFooter", readsCells, n, func(s *files.Settings) { s.Read.SkipFooter = &n })
}

// Delimiter sets the CSV separator, which must be ASCII. A sink's default is the comma.
func Delimiter(separator rune) Option {
	return files.Checked("Delimiter", readsCSV|writesCSV, func(s *files.Settings) (err error) {
		s.Read.Delimiter, err = format.ParseDelimiter(string(separator))
		s.Write.Delimiter = s.Read.Delimiter
		return err
	})
}

// Header says whether a CSV file has a header. Without one, and without
// [Columns], the columns are the struct's fields in their order.
func Header(present bool) Option {
	return files.Setting("Header", readsCells|writesCSV, func(s *files.Settings) { s.Read.Header, s.Write.NoHeader = &present, !present })
}

// Columns names the columns of a CSV file that has no header. With Header(true) it replaces the header's names.
func Columns(names ...string) Option {
	return files.Setting("Columns", readsCells, func(s *files.Settings) { s.Read.Columns = names })
}

// Quotes says whether quotes enclose CSV cells, as by default, or are text like any other.
func Quotes(special bool) Option {
	return files.Setting("Quotes", readsCSV, func(s *files.Settings) { s.Read.NoQuotes = !special })
}

// Quote sets the character that encloses the cells of CSV input, such as an apostrophe.
// Nothing about quoting is then guessed. To read quotes as ordinary text, use [Quotes].
func Quote(mark rune) Option {
	return files.Checked("Quote", readsCSV, func(s *files.Settings) (err error) {
		s.Read.Quote, err = format.ParseQuote(string(mark))
		return err
	})
}

// EscapeBackslash reads CSV in which a backslash escapes the character after it, as MySQL
// and PostgreSQL write it. \n and \t are a line break and a tab, and \N is an empty cell.
func EscapeBackslash() Option {
	return files.Setting("EscapeBackslash", readsCSV, func(s *files.Settings) { s.Read.Backslash = true })
}

// Trim says whether the spaces around a CSV cell without quotes are dropped, as by default.
func Trim(trim bool) Option {
	return files.Setting("Trim", readsCells, func(s *files.Settings) { s.Read.KeepSpaces, s.Read.TrimSpaces = !trim, trim })
}

// Ragged fills short CSV rows with empty cells, and cuts long ones.
func Ragged() Option {
	return files.Setting("Ragged", readsCSV, func(s *files.Settings) { s.Read.Ragged = true })
}

// NullValues lists the cells that mean no value, such as "n/a". They are read as empty.
func NullValues(cells ...string) Option {
	return files.Setting("NullValues", readsCells, func(s *files.Settings) { s.Read.NullValues = cells })
}

// Decimal sets the decimal mark of numbers in CSV, '.' or ',', for a source or a sink.
func Decimal(mark rune) Option {
	return files.Checked("Decimal", readsCells|writesCSV, func(s *files.Settings) error {
		s.Read.Decimal, s.Write.DecimalComma = byte(mark), mark == ','
		if mark != '.' && mark != ',' {
			return errors.New("the decimal mark must be '.' or ','")
		}
		return nil
	})
}

// Thousands sets the mark that groups digits in CSV: a comma, a point, an apostrophe, an underscore or a space.
func Thousands(mark rune) Option {
	return files.Setting("Thousands", readsCells, func(s *files.Settings) { s.Read.Thousands = string(mark) })
}

// DayFirst reads 03/04/2026 in CSV as the third of April.
func DayFirst() Option {
	return files.Setting("DayFirst", readsCells, func(s *files.Settings) { s.Read.DateOrder = batch.DayFirst })
}

// MonthFirst reads 03/04/2026 in CSV as the fourth of March.
func MonthFirst() Option {
	return files.Setting("MonthFirst", readsCells, func(s *files.Settings) { s.Read.DateOrder = batch.MonthFirst })
}

// EarliestYear starts the hundred years in which a CSV date's year of two digits lies. It is 1950 by default.
func EarliestYear(year int) Option {
	return files.Setting("EarliestYear", readsCells, func(s *files.Settings) { s.Read.EarliestYear = year })
}

// CreateDirs makes the folders of a sink's path.
func CreateDirs() Option {
	return files.Setting("CreateDirs", writes, func(s *files.Settings) { s.Target.CreateDirs = true })
}

// Numbered is for an endless source. It publishes a file at each checkpoint
// that has new items: out-000001.csv and so on for out.csv.
func Numbered() Option {
	return files.Setting("Numbered", writes, func(s *files.Settings) { s.Target.Numbered = true })
}

// EscapeFormulas says whether, as by default, text in CSV that a
// spreadsheet would run as a formula gets a leading apostrophe.
func EscapeFormulas(escape bool) Option {
	return files.Setting("EscapeFormulas", writesCSV, func(s *files.Settings) { s.Write.KeepFormulas = !escape })
}

// Null sets the text that CSV output has for nil and None, in place of an empty cell. [NullValues] reads it back.
func Null(text string) Option {
	return files.Setting("Null", writesCSV, func(s *files.Settings) { s.Write.Null = text })
}

// CRLF ends the lines of CSV output as Windows does.
func CRLF() Option {
	return files.Setting("CRLF", writesCSV, func(s *files.Settings) { s.Write.CRLF = true })
}

// BOM starts CSV output with a byte-order mark, by which Excel knows UTF-8.
func BOM() Option {
	return files.Setting("BOM", writesCSV, func(s *files.Settings) { s.Write.BOM = true })
}
