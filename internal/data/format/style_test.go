package format_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	csvformat "github.com/millrace/millrace/internal/data/format/csv"
	"github.com/millrace/millrace/internal/testutil/check"
)

// A glob is files named a.csv, b.csv and so on, whose second column is v.
type glob struct {
	*testing.T
	opts      format.ReadOptions
	keepTypes bool
	warnings  string
}

func newGlob(t *testing.T, declared format.Type, files ...string) *glob {
	g := &glob{T: t, opts: format.ReadOptions{Dir: t.TempDir()}}
	if declared != "" {
		g.opts.Types = map[string]format.Type{"v": declared}
	}
	g.opts.Notify = func(text string, warning bool) {
		if warning {
			g.warnings += text + "\n"
		}
	}
	for i, content := range files {
		g.write(string(rune('a'+i))+".csv", content)
	}
	return g
}

func (g *glob) write(name, content string) {
	check.OK(g, os.WriteFile(filepath.Join(g.opts.Dir, name), []byte(content), 0o600))
}

// read returns v for each row whose id is not 0, and the position after each of those rows' chunks.
func (g *glob) read(position []byte) (values []string, positions [][]byte, err error) {
	in := check.Must(format.Open(g.Context(), csvformat.Format, "*.csv", g.opts))
	defer in.Close()
	in.KeepTypes = g.keepTypes
	c, err := in.Chunks(g.Context(), position)
	if err != nil {
		return nil, nil, err
	}
	defer c.Close()
	var decoder format.RowDecoder
	for {
		chunk, err := c.Next(g.Context())
		if errors.Is(err, io.EOF) {
			return values, positions, nil
		} else if err != nil {
			return nil, nil, err
		}
		at := chunk.Start()
		add := func(value string) error {
			chunk.Advance(&at, decoder.End())
			values, positions = append(values, strings.Clone(value)), append(positions, c.WholePosition(at.Append(nil)))
			return nil
		}
		check.OK(g, decoder.Decode(chunk, func(r *batch.Row) error {
			if r.Values[0].S == "0" {
				return nil
			}
			_, value, _ := strings.Cut(string(r.AppendJSON(nil)), `"v":`)
			return add(strings.TrimSuffix(value, "}"))
		}, func(format.BadRecord) error { return add("bad") }))
	}
}

func TestEachFileSettlesItsOwnDatesAndMarks(t *testing.T) {
	const dmy, mdy, unclear = "id,v\n1,14/03/2026\n", "id,v\n1,03/04/2026\n2,03/25/2026\n", "id,v\n1,03/04/2026\n"
	const points, commas = "id,v\n1,1.50\n", "id;v\n1;1234,50\n2;2,00\n"
	rows := func(n int, row string) string { return strings.Repeat(row+"\n", n) }
	for name, c := range map[string]struct {
		declared      format.Type
		files         []string
		want, warning string
	}{
		"orders": {format.Date, []string{dmy, mdy}, `"2026-03-14" "2026-03-04" "2026-03-25"`, ""},
		"borrowed order": {
			format.Date, []string{dmy, unclear}, `"2026-03-14" "2026-04-03"`, "b.csv: the first rows do not show",
		},
		"nothing to borrow for": {format.Date, []string{dmy, "id,v\n1,03/03/2026\n"}, `"2026-03-14" "2026-03-03"`, ""},
		"orders that disagree": {
			format.Date, []string{dmy, mdy, unclear}, `"2026-03-14" "2026-03-04" "2026-03-25" bad`, "",
		},
		"late proof in a late file": {
			format.Date,
			[]string{dmy + rows(20_000, "0,2026-01-01"), unclear + rows(19_000, "0,2026-01-01") + "2,03/25/2026\n"},
			`"2026-03-14" "2026-03-04" "2026-03-25"`, "",
		},
		"marks":          {"", []string{points, commas, points}, "1.50 1234.50 2.00 1.50", ""},
		"declared marks": {"decimal(12,2)", []string{commas, points}, "1234.50 2.00 1.50", ""},
		"late commas":    {"", []string{points + rows(20_000, "0,1"), commas}, "1.50 1234.50 2.00", ""},
		"late points":    {"", []string{commas + rows(20_000, "0;1"), "id;v\n1;1.50\n"}, "1234.50 2.00 1.50", ""},
		"doubtful point": {"", []string{points, "id;v\n1;1.234\n"}, "1.50 1.234", `b.csv:2: column "v" holds 1.234`},
		"late doubtful point": {
			"", []string{points + rows(20_000, "0,1"), "id;v\n1;1.234\n"}, "1.50 1.234", `b.csv:2: column "v" holds 1.234`,
		},
		"borrowed comma": {"", []string{commas, "id;v\n1;1,234\n"}, "1234.50 2.00 1.234", `b.csv:2: column "v" holds 1,234`},
		"doubtful comma": {format.Float, []string{points, commas, "id;v\n1;1,234\n"}, "1.50 1234.50 2.00 bad", ""},
	} {
		t.Run(name, func(t *testing.T) {
			for _, chunkSize := range []int{0, 100} {
				g := newGlob(t, c.declared, c.files...)
				g.opts.ChunkSize = chunkSize
				values, positions, err := g.read(nil)
				check.OK(t, err)
				if got := strings.Join(values, " "); got != c.want {
					t.Fatalf("got %s, want %s", got, c.want)
				}
				if !strings.HasPrefix(g.warnings, c.warning) || c.warning == "" && g.warnings != "" {
					t.Errorf("got the warnings %q, want %q", g.warnings, c.warning)
				}
				for i, position := range positions {
					rest, _, err := g.read(position)
					if err != nil || strings.Join(rest, " ") != strings.Join(values[i+1:], " ") {
						t.Errorf("a resume after %d rows gives %v and %v", i+1, rest, err)
					}
				}
			}
		})
	}
}

func TestResumeNoticesThatAFileNowHasAnotherOrder(t *testing.T) {
	const start = "id,v\n1,03/04/2026\n2,05/06/2026\n"
	g := newGlob(t, format.Date, "id,v\n"+strings.Repeat("0,14/03/2026\n", 20_000), start+"3,03/25/2026\n")
	_, positions, err := g.read(nil)
	check.OK(t, err)
	g.write("b.csv", start+"3,25/03/2026\n")
	_, _, err = g.read(positions[0])
	check.Error(t, err, "b.csv has changed", "would now be read otherwise")

	g.keepTypes = true
	rest, _, err := g.read(positions[0])
	if got := strings.Join(rest, " "); err != nil || got != `"2026-05-06" bad` || !strings.Contains(g.warnings, "as they were before") {
		t.Errorf("got %s, %v and the warnings %q", got, err, g.warnings)
	}
}
