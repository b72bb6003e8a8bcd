package files

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/stream"
)

// An Option configures a source or a sink.
type Option struct {
	name  string
	fits  Use
	apply func(*Settings) error
}

// A Use is a set of the sources and sinks that take an option.
type Use uint8

// The uses.
const (
	ReadsCSV Use = 1 << iota
	ReadsXLSX
	ReadsParquet
	ReadsOther
	WritesCSV
	WritesXLSX
	WritesParquet
	WritesOther

	Reads  = ReadsCSV | ReadsXLSX | ReadsParquet | ReadsOther
	Writes = WritesCSV | WritesXLSX | WritesParquet | WritesOther
)

var usesOf = map[string]Use{
	"csv": ReadsCSV | WritesCSV, "xlsx": ReadsXLSX | WritesXLSX, "parquet": ReadsParquet | WritesParquet,
}

// Settings are what options change.
type Settings struct {
	Read       format.ReadOptions
	Write      format.WriteOptions
	Target     storage.Target
	Stage      []stream.Option
	OnBadRow   func(*BadRow) error
	DeadLetter stream.Sink[BadRow]
	// Incremental counts if IsIncremental is set.
	Incremental   format.Incremental
	IsIncremental bool
	OnLoaded      func(paths []string) error
}

// Setting returns an option that cannot be wrong.
func Setting(name string, fits Use, set func(*Settings)) Option {
	return Option{name, fits, func(s *Settings) error { set(s); return nil }}
}

// Checked returns an option that may refuse its value.
func Checked(name string, fits Use, set func(*Settings) error) Option { return Option{name, fits, set} }

// Count returns an option that refuses a negative n.
func Count(name string, fits Use, n int, set func(*Settings)) Option {
	if n < 0 {
		return Option{name, fits, func(*Settings) error { return fmt.Errorf("%s needs a count that is not negative", name) }}
	}
	return Setting(name, fits, set)
}

func configure(kind *format.Format, purpose Use, opts []Option) (s Settings, err error) {
	purpose &= cmp.Or(usesOf[kind.Name], ReadsOther|WritesOther)
	s.Read.Stdin, s.Target.Stdout = os.Stdin, os.Stdout
	s.Read.Wording, s.Target.Wording = inGo, inGo
	s.Read.Notify = func(text string, warning bool) {
		if warning {
			slog.Warn(text)
		} else {
			slog.Info(text)
		}
	}
	for _, option := range opts {
		switch {
		case option.apply == nil:
		case option.fits&purpose == 0 && purpose&Reads != 0:
			err = cmp.Or(err, fmt.Errorf("the option %s does not apply to reading %s", option.name, kind.Name))
		case option.fits&purpose == 0:
			err = cmp.Or(err, fmt.Errorf("the option %s does not apply to writing %s", option.name, kind.Name))
		default:
			err = cmp.Or(err, option.apply(&s))
		}
	}
	if s.OnBadRow != nil && s.DeadLetter != nil {
		err = cmp.Or(err, errors.New("a bad row goes either to OnBadRow or to DeadLetter; give one of them"))
	}
	if !s.IsIncremental && (s.Incremental.OnChange != "" || s.Incremental.Settle != nil || s.OnLoaded != nil) {
		err = cmp.Or(err, errors.New("the options ReloadChanged, SkipChanged, Settle and OnLoaded need Incremental"))
	}
	s.Read.Access.Wording, s.Target.Format = inGo, kind.Name
	if notify := s.Read.Notify; notify != nil {
		warn := func(text string) { notify(text, true) }
		s.Read.Access.Warn, s.Target.Warn, s.Write.Warn = warn, warn, warn
	}
	return s, err
}
