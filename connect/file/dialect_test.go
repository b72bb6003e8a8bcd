package file_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/fp"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

type offer struct {
	Name  fp.Option[string]
	Price fp.Option[float64]
}

func TestQuoteAndEscape(t *testing.T) {
	path := write(t, "name,price\n'it\\'s, \"new\"',1.5\n\\N,\\N\n")
	got, err := file.CSV[offer](path, file.Quote('\''), file.EscapeBackslash()).Collect(t.Context())
	check.OK(t, err)
	if want := []offer{{fp.Some(`it's, "new"`), fp.Some(1.5)}, {}}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	_, err = file.CSV[offer](path, file.Quote('a')).Collect(t.Context())
	check.Error(t, err, "the quote must be one of")
}

func TestNullsAndDecimalCommasAreReadBack(t *testing.T) {
	items := []offer{{fp.Some("v1.2"), fp.Some(1234.125)}, {}}
	for want, c := range map[string]struct{ out, in []file.Option }{
		`Name,Price|v1.2,1234.125|"",|`:   {},
		`Name,Price|v1.2,1234.125|NA,NA|`: {[]file.Option{file.Null("NA")}, []file.Option{file.NullValues("NA")}},
		`Name,Price|v1.2,"1234,125"|"",|`: {[]file.Option{file.Decimal(',')}, []file.Option{file.Decimal(',')}},
	} {
		path := filepath.Join(t.TempDir(), "out.csv")
		check.Must(stream.FromSlice(items).To(file.CSVSink[offer](path, c.out...)).Run(t.Context()))
		text, got := read(t, path), check.Must(file.CSV[offer](path, c.in...).Collect(t.Context()))
		if text != strings.ReplaceAll(want, "|", "\n") || !slices.Equal(got, items) {
			t.Errorf("%q reads as %v", text, got)
		}
	}
}
