package web

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/data/incremental"
	"github.com/millrace/millrace/policy"
)

// An Option configures [Pages] or a [Sink]. One that does not fit is refused when the job starts.
type Option struct {
	name  string
	fits  string // the one function that takes it, if not both
	apply func(*settings) error
}

type settings struct {
	header http.Header
	retry  policy.Retry
	warn   func(string)

	items func(*Page) ([]byte, error)
	next  func(*Page) (string, error)
	first map[string]string // query parameters of the first page

	// These are for an incremental source.
	cursor incremental.Options
	since  string
	key    []string

	method string
	batch  int
}

func settingsFor(function string, opts []Option) (settings, error) {
	s := settings{header: http.Header{}, retry: policy.Retry{Attempts: 5, Delay: 200 * time.Millisecond}}
	s.warn = func(text string) { slog.Warn(text) }
	for _, opt := range opts {
		switch {
		case opt.apply == nil:
			return s, errors.New("a web.Option is the zero value")
		case opt.fits != "" && opt.fits != function:
			return s, fmt.Errorf("the option %s is for web.%s, not web.%s", opt.name, opt.fits, function)
		}
		if err := opt.apply(&s); err != nil {
			return s, fmt.Errorf("the option %s: %w", opt.name, err)
		}
	}
	return s, nil
}

// Header adds a header to every request.
func Header(name, value string) Option {
	return Option{"Header", "", func(s *settings) error {
		if strings.ContainsAny(name+value, "\r\n") {
			return fmt.Errorf("the header %q has a line break; if it was read from a file, trim it", name)
		}
		s.header.Add(name, value)
		return nil
	}}
}

// Retry replaces the default of five attempts, which start 200 ms apart.
func Retry(retry policy.Retry) Option {
	return Option{"Retry", "", func(s *settings) error {
		s.retry = retry
		return retry.Validate()
	}}
}

// OnWarning is told, once each, of what may mean that items were lost: a 302 in
// answer to a [Sink], and a next page that [Pages] was not told how to ask for.
// By default warnings go to [slog.Default].
func OnWarning(warn func(text string)) Option {
	return Option{"OnWarning", "", func(s *settings) error {
		if warn == nil {
			return errors.New("its function is nil")
		}
		s.warn = warn
		return nil
	}}
}

// Batch makes a [Sink] send a JSON array of up to n items in each request.
// Without it, each item is the body of a request of its own.
func Batch(n int) Option {
	return Option{"Batch", "Sink", func(s *settings) error {
		s.batch = n
		if n < 1 {
			return fmt.Errorf("it needs a value above zero, not %d", n)
		}
		return nil
	}}
}

// Method makes a [Sink] use another method than POST.
func Method(method string) Option {
	return Option{"Method", "Sink", func(s *settings) error {
		s.method = method
		return nil
	}}
}
