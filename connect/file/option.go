package file

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/stream"
)

// An Option configures a source or a sink. A job with one that does not fit,
// such as [Delimiter] for JSON, is refused before any item is read.
type Option struct {
	name  string
	fits  use
	apply func(*settings) error
}

type use uint8

const (
	readsCSV use = 1 << iota
	readsOther
	writesCSV
	writesOther

	reads  = readsCSV | readsOther
	writes = writesCSV | writesOther
)

type settings struct {
	read       format.ReadOptions
	write      format.WriteOptions
	target     storage.Target
	stage      []stream.Option
	onBadRow   func(*BadRow) error
	deadLetter stream.Sink[BadRow]
}

func configure(kind *format.Format, purpose use, opts []Option) (s settings, err error) {
	if kind.Table {
		purpose &= readsCSV | writesCSV
	} else {
		purpose &= readsOther | writesOther
	}
	s.read.Stdin, s.target.Stdout = os.Stdin, os.Stdout
	s.read.Wording, s.target.Wording = inGo, inGo
	s.read.Notify = func(text string, warning bool) {
		if warning {
			slog.Warn(text)
		} else {
			slog.Info(text)
		}
	}
	for _, option := range opts {
		switch {
		case option.apply == nil:
		case option.fits&purpose == 0 && purpose&reads != 0:
			err = cmp.Or(err, fmt.Errorf("the option %s does not apply to reading %s", option.name, kind.Name))
		case option.fits&purpose == 0:
			err = cmp.Or(err, fmt.Errorf("the option %s does not apply to writing %s", option.name, kind.Name))
		default:
			err = cmp.Or(err, option.apply(&s))
		}
	}
	if s.onBadRow != nil && s.deadLetter != nil {
		err = cmp.Or(err, errors.New("a bad row goes either to OnBadRow or to DeadLetter; give one of them"))
	}
	return s, err
}

func setting(name string, fits use, set func(*settings)) Option {
	return Option{name, fits, func(s *settings) error { set(s); return nil }}
}

func count(name string, fits use, n int, set func(*settings)) Option {
	if n < 0 {
		return Option{name, fits, func(*settings) error { return fmt.Errorf("%s needs a count that is not negative", name) }}
	}
	return setting(name, fits, set)
}

// Stage passes options such as [stream.Name] to a source's stage.
func Stage(opts ...stream.Option) Option {
	return setting("Stage", reads, func(s *settings) { s.stage = append(s.stage, opts...) })
}

// Notify is told once of each guess about an input, and of each warning. By
// default they go to [slog.Default].
func Notify(f func(text string, warning bool)) Option {
	return setting("Notify", reads|writes, func(s *settings) { s.read.Notify = f })
}

// OnBadRow decides about a row that cannot be read: nil skips it, and an error
// fails the job, as any bad row does by default. Calls come in the order of the
// file and never overlap. Those since the last checkpoint come again after a
// crash, and [stream.Report] counts none; to keep the rows, use [DeadLetter].
func OnBadRow(f func(*BadRow) error) Option {
	return setting("OnBadRow", reads, func(s *settings) { s.onBadRow = f })
}

// DeadLetter writes each row that cannot be read to a sink, which takes part in
// checkpoints like any other, and counts it in [stream.Report.Rejected]. It is
// to a source what [stream.DeadLetter] is to a stage, and adds a stage of the
// kind "map" after the source.
func DeadLetter(sink stream.Sink[BadRow]) Option {
	return Option{"DeadLetter", reads, func(s *settings) error {
		s.deadLetter = sink
		if sink == nil {
			return errors.New("the sink given to DeadLetter is nil")
		}
		return nil
	}}
}

// Encoding names the input's encoding, such as "utf-8", "windows-1252" or "shift_jis".
func Encoding(name string) Option {
	return setting("Encoding", reads, func(s *settings) { s.read.Encoding = name })
}

// AllowEmpty reads an empty file as no items. Without it an empty CSV or JSON
// file is an error, as that is what a failed export leaves.
func AllowEmpty() Option {
	return setting("AllowEmpty", reads, func(s *settings) { s.read.AllowEmpty = true })
}

// MaxRowBytes sets the length past which a row fails the job, 8 MB by default.
func MaxRowBytes(n int) Option {
	return count("MaxRowBytes", reads, n, func(s *settings) { s.read.MaxRowBytes = n })
}

// SkipRows leaves out the first n lines of each file, and turns off the search for a header below a title.
func SkipRows(n int) Option {
	return count("SkipRows", reads, n, func(s *settings) { s.read.SkipRows = &n })
}

// SkipAfterHeader leaves out n rows below a CSV header, such as a row of units.
func SkipAfterHeader(n int) Option {
	return count("SkipAfterHeader", readsCSV, n, func(s *settings) { s.read.SkipAfterHeader = &n })
}

// SkipFooter leaves out the last n rows of each CSV file, such as a row of totals.
func SkipFooter(n int) Option {
	return count("SkipFooter", readsCSV, n, func(s *settings) { s.read.SkipFooter = &n })
}

// Delimiter sets the CSV separator, which must be ASCII. A sink's default is the comma.
func Delimiter(separator rune) Option {
	return Option{"Delimiter", readsCSV | writesCSV, func(s *settings) (err error) {
		s.read.Delimiter, err = format.ParseDelimiter(string(separator))
		s.write.Delimiter = s.read.Delimiter
		return err
	}}
}

// Header says whether a CSV file has a header. Without one, and without
// [Columns], the columns are the struct's fields in their order.
func Header(present bool) Option {
	return setting("Header", readsCSV|writesCSV, func(s *settings) { s.read.Header, s.write.NoHeader = &present, !present })
}

// Columns names the columns of a CSV file that has no header. With Header(true) it replaces the header's names.
func Columns(names ...string) Option {
	return setting("Columns", readsCSV, func(s *settings) { s.read.Columns = names })
}

// Quotes says whether quotes enclose CSV cells, as by default, or are text like any other.
func Quotes(special bool) Option {
	return setting("Quotes", readsCSV, func(s *settings) { s.read.NoQuotes = !special })
}

// Trim says whether the spaces around a CSV cell without quotes are dropped, as by default.
func Trim(trim bool) Option {
	return setting("Trim", readsCSV, func(s *settings) { s.read.KeepSpaces = !trim })
}

// Ragged fills short CSV rows with empty cells, and cuts long ones.
func Ragged() Option { return setting("Ragged", readsCSV, func(s *settings) { s.read.Ragged = true }) }

// NullValues lists the cells that mean no value, such as "n/a". They are read as empty.
func NullValues(cells ...string) Option {
	return setting("NullValues", readsCSV, func(s *settings) { s.read.NullValues = cells })
}

// Decimal sets the decimal mark of numbers in CSV, '.' or ','.
func Decimal(mark rune) Option {
	return Option{"Decimal", readsCSV, func(s *settings) error {
		s.read.Decimal = byte(mark)
		if mark != '.' && mark != ',' {
			return errors.New("the decimal mark must be '.' or ','")
		}
		return nil
	}}
}

// Thousands sets the mark that groups digits in CSV: a comma, a point, an apostrophe, an underscore or a space.
func Thousands(mark rune) Option {
	return setting("Thousands", readsCSV, func(s *settings) { s.read.Thousands = string(mark) })
}

// DayFirst reads 03/04/2026 in CSV as the third of April.
func DayFirst() Option {
	return setting("DayFirst", readsCSV, func(s *settings) { s.read.DateOrder = batch.DayFirst })
}

// MonthFirst reads 03/04/2026 in CSV as the fourth of March.
func MonthFirst() Option {
	return setting("MonthFirst", readsCSV, func(s *settings) { s.read.DateOrder = batch.MonthFirst })
}

// EarliestYear starts the hundred years in which a CSV date's year of two digits lies. It is 1950 by default.
func EarliestYear(year int) Option {
	return setting("EarliestYear", readsCSV, func(s *settings) { s.read.EarliestYear = year })
}

// CreateDirs makes the folders of a sink's path.
func CreateDirs() Option {
	return setting("CreateDirs", writes, func(s *settings) { s.target.CreateDirs = true })
}

// Numbered is for an endless source. It publishes a file at each checkpoint
// that has new items: out-000001.csv and so on for out.csv.
func Numbered() Option {
	return setting("Numbered", writes, func(s *settings) { s.target.Numbered = true })
}

// EscapeFormulas says whether, as by default, text in CSV that a
// spreadsheet would run as a formula gets a leading apostrophe.
func EscapeFormulas(escape bool) Option {
	return setting("EscapeFormulas", writesCSV, func(s *settings) { s.write.KeepFormulas = !escape })
}

// CRLF ends the lines of CSV output as Windows does.
func CRLF() Option { return setting("CRLF", writesCSV, func(s *settings) { s.write.CRLF = true }) }

// BOM starts CSV output with a byte-order mark, by which Excel knows UTF-8.
func BOM() Option { return setting("BOM", writesCSV, func(s *settings) { s.write.BOM = true }) }
