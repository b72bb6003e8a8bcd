package xlsx_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/format/xlsx"
	"github.com/millrace/millrace/internal/testutil/check"
)

type (
	parts   = map[string]string
	options = format.ReadOptions
)

const (
	sheetPart = "xl/worksheets/sheet1.xml"
	linkKinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
)

// The styles of the workbooks that [book] makes.
const (
	asDate     = 1
	asDateTime = 2
	asClock    = 3
	asDuration = 4
)

// book returns the parts of a workbook whose one sheet has some XML in it.
func book(sheet string) parts {
	return parts{
		"_rels/.rels": `<Relationships><Relationship Id="a" Type="` + linkKinds + `officeDocument" Target="xl/workbook.xml"/>` +
			`</Relationships>`,
		"xl/workbook.xml": `<workbook><sheets><sheet name="Data" r:id="b"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="b" Type="` + linkKinds +
			`worksheet" Target="worksheets/sheet1.xml"/></Relationships>`,
		"xl/styles.xml": `<styleSheet><cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="22"/><xf numFmtId="21"/>` +
			`<xf numFmtId="46"/></cellXfs></styleSheet>`,
		sheetPart: `<?xml version="1.0"?><worksheet>` + sheet + `</worksheet>`,
	}
}

// grid makes a sheet of rows, in which | separates cells. One that starts with < is XML, one that
// is a number is stored as that, and any other is text. Rows that start with "merge " are ranges.
func grid(rows ...string) parts {
	var data, merges strings.Builder
	for _, row := range rows {
		if cells, isMerge := strings.CutPrefix(row, "merge "); isMerge {
			fmt.Fprintf(&merges, `<mergeCell ref="%s"/>`, cells)
			continue
		}
		data.WriteString("<row>")
		for cell := range strings.SplitSeq(row, "|") {
			switch _, err := strconv.ParseFloat(cell, 64); {
			case cell == "":
				cell = "<c/>"
			case err == nil:
				cell = "<c><v>" + cell + "</v></c>"
			case cell[0] != '<':
				cell = text(cell)
			}
			data.WriteString(cell)
		}
		data.WriteString("</row>")
	}
	return book("<sheetData>" + data.String() + "</sheetData><mergeCells>" + merges.String() + "</mergeCells>")
}

func text(xml string) string { return `<c t="inlineStr"><is><t>` + xml + `</t></is></c>` }

func styled(style int, number string) string {
	return fmt.Sprintf(`<c s="%d"><v>%s</v></c>`, style, number)
}

func with(p parts, name, content string) parts {
	p[name] = content
	return p
}

func zipped(p parts) []byte {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for _, name := range slices.Sorted(maps.Keys(p)) {
		check.Must(io.WriteString(check.Must(w.CreateHeader(&zip.FileHeader{Name: name})), p[name]))
	}
	check.MustOK(w.Close())
	return data.Bytes()
}

func save(t testing.TB, data []byte) string {
	path := filepath.Join(t.TempDir(), "in.xlsx")
	check.OK(t, os.WriteFile(path, data, 0o600))
	return path
}

// A reading has each row as its line and its JSON, and each bad one as its line and its reason.
type reading struct {
	rows, bad, warnings []string
	values              [][]batch.Value
	lines               []int64
}

func read(t testing.TB, p parts, opts options) (*reading, error) {
	return readFile(t, save(t, zipped(p)), opts)
}

func readFile(t testing.TB, path string, opts options) (*reading, error) {
	got := &reading{}
	opts.Notify = func(text string, warning bool) {
		if warning {
			got.warnings = append(got.warnings, text)
		}
	}
	in, err := format.Open(t.Context(), xlsx.Format, path, opts)
	if err != nil {
		return got, err
	}
	defer in.Close()
	chunker := check.Must(in.Chunks(t.Context(), nil))
	defer chunker.Close()
	var decoder format.RowDecoder
	for {
		chunk, err := chunker.Next(t.Context())
		if errors.Is(err, io.EOF) {
			return got, nil
		}
		if err == nil {
			err = decoder.Decode(chunk, got.addRow, got.addBad)
		}
		if err != nil {
			return got, err
		}
	}
}

func (got *reading) addRow(r *batch.Row) error {
	var values []batch.Value
	for _, v := range r.Values {
		values = append(values, v.Clone())
	}
	got.rows = append(got.rows, fmt.Sprintf("%d %s", r.Line, r.AppendJSON(nil)))
	got.values, got.lines = append(got.values, values), append(got.lines, r.Line)
	return nil
}

func (got *reading) addBad(bad format.BadRecord) error {
	got.bad = append(got.bad, fmt.Sprintf("%d %s", bad.Line, bad.Reason))
	return nil
}

// wantEach checks that there is one text for each part, which holds it.
func wantEach(t testing.TB, what string, texts []string, parts ...string) {
	t.Helper()
	if !slices.EqualFunc(texts, parts, strings.Contains) {
		t.Errorf("got the %s %q, want %q", what, texts, parts)
	}
}
