package xlsx_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/millrace/millrace/internal/data/format/xlsx"
	"github.com/millrace/millrace/internal/testutil/check"
)

// claiming returns a workbook whose sheet is said to unpack to a size.
func claiming(size uint64) []byte {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for name, content := range grid("a", "1") {
		if name != sheetPart {
			check.Must(check.Must(w.Create(name)).Write([]byte(content)))
			continue
		}
		header := &zip.FileHeader{Name: name, CompressedSize64: uint64(len(content)), UncompressedSize64: size}
		check.Must(check.Must(w.CreateRaw(header)).Write([]byte(content)))
	}
	check.MustOK(w.Close())
	return data.Bytes()
}

func TestRefusals(t *testing.T) {
	var locked bytes.Buffer
	check.OK(t, excelize.NewFile().Write(&locked, excelize.Options{Password: "secret"}))
	rows := func(xml string) []byte { return zipped(book("<sheetData>" + xml + "</sheetData>")) }
	for want, data := range map[string][]byte{
		"the file is empty":                                 nil,
		"protected by a password":                           locked.Bytes(),
		"not an xlsx workbook; read it as csv":              []byte("a,b\n1,2\n"),
		"cut short or damaged":                              zipped(grid("a"))[:300],
		"a zip archive, but no xlsx workbook":               zipped(parts{"a.csv": "a"}),
		".ods":                                              zipped(parts{"content.xml": ""}),
		"unpacks to 300 MB, and the limit for it is 256 MB": claiming(300 << 20),
		"the workbook is damaged":                           claiming(10),
		"the text of cell A1 is missing":                    rows(`<row><c t="s"><v>3</v></c></row>`),
		"the row after row 2 is out of order":               rows(`<row r="2"/><row r="1"/>`),
		"past the last of a sheet":                          rows(`<row r="2000000000"/>`),
		`row 1 has a cell named "XFE1"`:                     rows(`<row><c r="XFE1"/></row>`),
		"row 1 has a cell twice":                            rows(`<row><c r="A1"><v>1</v></c><c r="A1"><v>2</v></c></row>`),
		"not well formed":                                   zipped(with(grid(), sheetPart, "<sheetData><row><c><v>1</v></c></row>")),
		"merged cells overlap":                              zipped(grid("a", "merge A1:XFD1", "merge A1:B2")),
		"this looks like a row of units":                    zipped(grid("a|b", "kg|m", "1|2", "3|4")),
		"the row is longer than 100000 bytes; if":           zipped(grid("a", strings.Repeat("x", 100_001))),
	} {
		_, err := readFile(t, save(t, data), options{MaxRowBytes: 100_000})
		check.Error(t, err, "in.xlsx", want)
	}
}

func TestRanges(t *testing.T) {
	for _, good := range []string{"A3:F200", "a3:f", "$A$3", "B:F", "3:200", "A1:XFD1048576"} {
		check.OK(t, xlsx.CheckRange(good))
	}
	for _, bad := range []string{"A", "7", "A0", "F3:A1", "A1:XFE2", "A1:B2:C3", "Sheet1!A1", "Orders", "A1-B2", ":"} {
		check.Error(t, xlsx.CheckRange(bad), fmt.Sprintf("%q", bad))
	}
}

func sample() parts {
	return with(grid("Title", "a|b|c", `<c r="A3" t="s"><v>0</v></c>|1.5|`+styled(asDate, "46085"),
		"|"+text("x&amp;_x000D_<![CDATA[y]]>")+"|"+styled(asDuration, "2"), `z|<c t="b"><v>1</v></c>|`+divided, "merge A3:A4"),
		"xl/sharedStrings.xml", "<sst><si><r><t>one</t></r></si></sst>")
}

func TestDamagedFileIsRefusedOrReadRight(t *testing.T) {
	whole := zipped(sample())
	path := save(t, whole)
	want := check.Must(readFile(t, path, options{}))
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 300 {
		data, at := slices.Clone(whole), random.IntN(len(whole))
		if data[at] ^= 1 << random.IntN(8); i%4 == 0 {
			data = data[:at]
		}
		check.OK(t, os.WriteFile(path, data, 0o600))
		got, err := readFile(t, path, options{})
		if err == nil && !slices.Equal(got.rows, want.rows) && len(got.warnings) == len(want.warnings) {
			t.Fatalf("with damage at byte %d, got %q", at, got.rows)
		}
	}
}

func FuzzSheet(f *testing.F) {
	sheet, random := sample()[sheetPart], rand.New(rand.NewPCG(5, 6))
	for range 300 {
		at, from := random.IntN(len(sheet)-20), random.IntN(len(sheet)-20)
		f.Add(sheet[:at] + sheet[from:from+random.IntN(20)] + sheet[at+random.IntN(20):])
	}
	f.Fuzz(func(t *testing.T, sheet string) {
		got, err := read(t, with(sample(), sheetPart, sheet), options{})
		if err != nil && !strings.Contains(err.Error(), "in.xlsx") || !slices.IsSorted(got.lines) {
			t.Errorf("got %v and the lines %v", err, got.lines)
		}
	})
}
