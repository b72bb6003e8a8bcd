package xlsx_test

import (
	"fmt"
	"html"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/testutil/check"
)

// wantCell checks the JSON of the one cell below a header.
func wantCell(t *testing.T, p parts, want string) {
	t.Helper()
	got, err := read(t, p, options{Header: new(true)})
	check.OK(t, err)
	wantEach(t, "rows", got.rows, `2 {"a":`+want+`}`)
}

func TestCells(t *testing.T) {
	for cell, want := range map[string]string{
		"54.299999999999997":               "54.3",
		"1.6900000000000002":               "1.6900000000000002",
		"1952.0":                           "1952",
		"100":                              "100",
		"-0.50":                            "-0.5",
		"1E-3":                             "0.001",
		"1.23456789012345E+19":             "12345678901234500000",
		"12345678901234567891":             "12345678901234567891",
		"1.5E-100":                         "1.5e-100",
		"007":                              "7",
		"<c><v> 7\n</v></c>":               "7",
		"<c><v>NaN</v></c>":                `"NaN"`,
		text("007"):                        `"007"`,
		text("12.5"):                       `"12.5"`,
		text("true"):                       `"true"`,
		text("#N/A"):                       `"#N/A"`,
		text(`a,"b"\n^`):                   `"a,\"b\"\\n^"`,
		text("a_x000D_\r\nb"):              `"a\r\nb"`,
		text("_x005F_x000D_"):              `"_x000D_"`,
		text("_xD83D__xDE00_"):             `"😀"`,
		text("&amp;lt;&#x41;&#133;&quot;"): `"&lt;A` + "\u0085" + `\""`,
		text("a<![CDATA[<&amp;>]]><!-- <c> -->b"):        `"a<&amp;>b"`,
		`<c t="b"><v>1</v></c>`:                          "true",
		`<c t='b' ><f>1>2</f><v>0</v></c >`:              "false",
		`<c t="str"><f>"1"&amp;"2"</f><v>12</v></c>`:     `"12"`,
		`<x:c a=">"><x:f t="shared"/><x:v>3</x:v></x:c>`: "3",
		`<c t="inlineStr"><is><r><rPr><b/></rPr><t>東</t></r><r><t>京</t></r><rPh><t>トウ</t></rPh></is></c>`: `"東京"`,
		`<c t="d"><v>2026-03-04T13:05:00.000</v></c>`:                                                     `"2026-03-04T13:05:00"`,
		`<c t="d" s="1"><v>2026-03-04T00:00:00</v></c>`:                                                   `"2026-03-04"`,
		`<c t="d"><v>13:05:00</v></c>`:                                                                    `"13:05:00"`,
		styled(asDate, "46085"):                                                                           `"2026-03-04"`,
		styled(asDate, "46085.5"):                                                                         `"2026-03-04T12:00:00"`,
		styled(asDate, "1"):                                                                               `"1900-01-01"`,
		styled(asDate, "59"):                                                                              `"1900-02-28"`,
		styled(asDate, "61"):                                                                              `"1900-03-01"`,
		styled(asDate, "-1"):                                                                              `"1899-12-29"`,
		styled(asDate, "2958465"):                                                                         `"9999-12-31"`,
		styled(asDateTime, "46085"):                                                                       `"2026-03-04T00:00:00"`,
		styled(asDateTime, "46085.999999999993"):                                                          `"2026-03-05T00:00:00"`,
		styled(asDateTime, "46085.000014282407"):                                                          `"2026-03-04T00:00:01.234"`,
		styled(asClock, "0.54513888888888884"):                                                            `"13:05:00"`,
		styled(asClock, "0"):                                                                              `"00:00:00"`,
		styled(asDuration, "1.5"):                                                                         `"36h0m0s"`,
		styled(asDuration, "-0.25"):                                                                       `"-6h0m0s"`,
	} {
		wantCell(t, grid("a", cell), want)
	}
}

func TestDatesFrom1904(t *testing.T) {
	for cell, want := range map[string]string{
		styled(asDate, "0"): `"1904-01-01"`, styled(asDate, "59"): `"1904-02-29"`, styled(asDate, "60"): `"1904-03-01"`,
		styled(asDate, "44623"): `"2026-03-04"`, styled(asClock, "0.5"): `"12:00:00"`,
	} {
		wantCell(t, with(grid("a", cell), "xl/workbook.xml",
			`<workbook><workbookPr date1904="true"/><sheet name="a" r:id="b"/><x15:workbookPr/></workbook>`), want)
	}
}

func TestNumberFormats(t *testing.T) {
	for want, codes := range map[string][]string{
		`"1900-01-02"`:          {`d.m.yy`, `[$-F800]dddd\,\ mmmm\ dd`, `MMM`, `yyyy"年"m"月";@`},
		`"1900-01-02T00:00:00"`: {`yyyy-mm-dd hh:mm:ss.000`, `m/d/yy h:mm AM/PM`},
		`"48h0m0s"`:             {`[h]:mm`, `[Red][mm]:ss`},
		`2`: {`General`, `0.00E+00`, `[Red]0.0`, `0 "days"`, `#,##0.00 USD`, `0\ \m`, `[$CHF-807] #,##0`, `@`,
			`_-* #,##0\ "€"_-`, `General" h"`, `0;"dd"`},
	} {
		for _, code := range codes {
			wantCell(t, with(grid("a", styled(1, "2")), "xl/styles.xml",
				`<styleSheet><numFmts><numFmt numFmtId="164" formatCode="`+html.EscapeString(code)+`"/></numFmts>`+
					`<cellStyleXfs><xf numFmtId="14"/></cellStyleXfs><cellXfs><xf/><xf numFmtId="164"/></cellXfs>`+
					`<dxfs><dxf><numFmt numFmtId="164" formatCode="hh"/></dxf></dxfs></styleSheet>`), want)
		}
	}
}

// The sheet is long enough for tags and texts to straddle the scanner's windows.
func TestReadsWhatExcelizeWrote(t *testing.T) {
	random, f := rand.New(rand.NewPCG(1, 2)), excelize.NewFile()
	check.OK(t, f.SetSheetRow("Sheet1", "B2", &[]string{"text", "whole", "fraction", "truth", "time"}))
	var want []string
	for i := range 4000 {
		var words string
		for range random.IntN(6) {
			words += []string{"é", "<", "&", `"`, `\`, ",", "\n", "😀", "word ", "1"}[random.IntN(10)]
		}
		at := time.Unix(random.Int64N(4e9), 0).UTC()
		row := []any{"x" + words + "y", random.IntN(1e9) - 5e8, float64(random.IntN(1e10)) / 1e6, i%3 == 0, at}
		check.OK(t, f.SetSheetRow("Sheet1", fmt.Sprint("B", i+3), &row))
		want = append(want, fmt.Sprintln(i+3, row[0], row[1], row[2], row[3], at.Format("2006-01-02T15:04:05")))
	}
	got, err := readFile(t, save(t, check.Must(f.WriteToBuffer()).Bytes()), options{ChunkSize: 4096})
	check.OK(t, err)
	if len(got.values) != len(want) || len(got.warnings) > 0 {
		t.Fatalf("%d rows, and the warnings %q", len(got.values), got.warnings)
	}
	for i, v := range got.values {
		if row := fmt.Sprintln(got.lines[i], v[0], v[1], v[2], v[3], v[4]); row != want[i] {
			t.Fatalf("got %q, want %q", row, want[i])
		}
	}
}

func TestCorpusAgreesWithExcelize(t *testing.T) {
	corpus := os.Getenv("MILLRACE_CORPUS")
	if corpus == "" {
		t.Skip("set MILLRACE_CORPUS to a folder with workbooks in xlsx/")
	}
	compared := 0
	for _, path := range check.Must(filepath.Glob(filepath.Join(corpus, "xlsx", "*.xlsx"))) {
		f := check.Must(excelize.OpenFile(path, excelize.Options{RawCellValue: true}))
		from1904 := check.Must(f.GetWorkbookProps()).Date1904
		for _, sheet := range f.GetSheetList() {
			rows := check.Must(f.GetRows(sheet, excelize.Options{RawCellValue: true}))
			got, err := readFile(t, path, options{Sheet: sheet, AllowEmpty: true, Range: "A1", SkipAfterHeader: new(0),
				Columns: strings.Split("abcdefghij", "")})
			check.OK(t, err)
			for i, values := range got.values {
				for column, raw := range rows[got.lines[i]-1] {
					if compared++; !agrees(values[column], raw, from1904 != nil && *from1904) {
						t.Errorf("%s, %s, row %d: got %v for %q", path, sheet, got.lines[i], values[column], raw)
					}
				}
			}
			for _, bad := range got.bad {
				if !strings.Contains(bad, "holds the error") && !strings.Contains(bad, "29 February 1900") {
					t.Errorf("%s, %s: %s", path, sheet, bad)
				}
			}
		}
	}
	if compared < 1000 {
		t.Errorf("only %d cells were compared", compared)
	}
}

func agrees(v batch.Value, raw string, from1904 bool) bool {
	number, _ := strconv.ParseFloat(raw, 64)
	switch v.Kind {
	case batch.Numeral:
		return check.Must(strconv.ParseFloat(v.S, 64)) == number
	case batch.Bool:
		return v.IsTrue() == (raw == "1")
	case batch.Time:
		return v.Wall().Sub(check.Must(excelize.ExcelDateToTime(number, from1904))).Abs() < time.Second
	}
	return v.S == raw
}
