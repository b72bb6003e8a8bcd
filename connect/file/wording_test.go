package file_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

func TestMessagesNameGoOptionsAndKeepTheUsersText(t *testing.T) {
	type order struct {
		Date  time.Time `csv:"date_order"`
		Count int       `csv:"skip_rows"`
	}
	const header = "date_order,skip_rows\n"
	for content, parts := range map[string][]string{
		header + "03/04/2026,1\n":            {`column "date_order" holds`, "; set DayFirst() or MonthFirst()"},
		header + "2026-13-45,1\n":            {`column "date_order"`, "check DayFirst or MonthFirst, or use a string field"},
		header + "2026-03-04,ragged: true\n": {`column "skip_rows" holds`, `NullValues("ragged: true")`},
		header + "2026-03-04,1 000\n":        {"set Thousands(' ') if the space groups digits, or use a string field"},
		header + "2026-03-04\n":              {`before column "skip_rows"`, "set SkipFooter if", "set Ragged() to"},
		header + "2026-03-04,\"1\n":          {`opens column "skip_rows"`, "set Quotes(false)"},
		header + "2026-03-04,\"\\\"\\t\"\n":  {"set EscapeBackslash() if"},
		header + "2026-03-04,'1,2'\n":        {`set Quote('\'') if`},
	} {
		_, err := file.CSV[order](write(t, content), file.Notify(nil)).Collect(t.Context())
		check.Error(t, err, parts...)
	}
	_, err := stream.FromSlice([]string{"a"}).To(file.LinesSink(filepath.Join(t.TempDir(), "create_dirs", "out"))).Run(t.Context())
	check.Error(t, err, "create_dirs; create it, or set CreateDirs()")
}
