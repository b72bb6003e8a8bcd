package xlsx_test

import (
	"testing"

	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/testutil/check"
)

type texts = []string

const divided = `<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`

func TestLayouts(t *testing.T) {
	titled := []string{"Sales by region", "", "||region|units", "||north|1", "", "||south|2"}
	totalled := []string{"region|units", "north|1", "south|2", "Total|3", "", "Source: our own books"}
	merged := []string{"region|order|item", "north|7|nut", "hidden||bolt", "south|8|", "merge A2:A3", "merge B2:B3", "merge B4:C4"}
	for name, c := range map[string]struct {
		sheet               parts
		opts                options
		rows, bad, warnings texts
	}{
		"title": {sheet: grid(titled...), rows: texts{`4 {"region":"north","units":1}`, `6 {"region":"south","units":2}`},
			warnings: texts{`starts in row 3, and the rows above it are left out, from "Sales by region" on`}},
		"skip_rows": {sheet: grid(titled...), opts: options{SkipRows: new(2)}, rows: texts{"4 ", "6 "}},
		"range":     {sheet: grid(titled...), opts: options{Range: "$d$3:D4"}, rows: texts{`4 {"units":1}`}},
		"skip_rows within a range": {sheet: grid(titled...), opts: options{Range: "C3", SkipRows: new(1), Header: new(false)},
			rows: texts{`4 {"column_1":"north","column_2":1}`, "6 "}},
		"columns beside a margin": {sheet: grid("||a|1", "||b|2"), opts: options{Columns: texts{"x", "y"}},
			rows: texts{`1 {"x":"a","y":1}`, `2 {"x":"b","y":2}`}},
		"columns over a header": {sheet: grid("a|b", "1|2|3"), opts: options{Columns: texts{"x", "y"}, Header: new(true)},
			bad: texts{`2 cell C2 holds "3", but its column has no name`}},
		"no header": {sheet: grid("1|2.5", "3|4.5", "2|1.5"), rows: texts{`1 {"column_1":1,"column_2":2.5}`, "2 ", "3 "},
			warnings: texts{"looks like data"}},
		"years as names": {sheet: grid("country|2019|2020", "Chad|1.5|2.5", "Peru|3.5|4.5"),
			rows: texts{`2 {"country":"Chad","2019":1.5,"2020":2.5}`, "3 "}, warnings: texts{"is read as the header"}},
		"digits as text are names": {sheet: grid(text("1")+"|"+text("5"), "3|4", "2|1"), rows: texts{`2 {"1":3,"5":4}`, "3 "}},
		"names twice, and none": {sheet: grid(" a |a||b", "1|2|3|4"), rows: texts{`2 {"a":1,"a_2":2,"column_3":3,"b":4}`},
			warnings: texts{`column 2 is read as "a_2"`}},
		"header again":      {sheet: grid("a|b", "1|2", "a|b", "3|4"), rows: texts{"2 ", "4 "}, warnings: texts{"comes again"}},
		"skip_after_header": {sheet: grid("a|b", "kg|m", "1|2"), opts: options{SkipAfterHeader: new(1)}, rows: texts{"3 "}},
		"totals": {sheet: grid(totalled...), rows: texts{"2 ", "3 "},
			bad: texts{`4 this looks like a row of totals, which would be counted twice: cell A4 (column "region") holds "Total"; ` +
				`set skip_footer: 2`, "6 this is below row 4"}},
		"skip_footer":    {sheet: grid(totalled...), opts: options{SkipFooter: new(2)}, rows: texts{"2 ", "3 "}},
		"footer is data": {sheet: grid(totalled...), opts: options{SkipFooter: new(0)}, rows: texts{"2 ", "3 ", "4 ", "6 "}},
		"note": {sheet: grid("a|b", "x|1", "y|2", "", "Source: our own books"), rows: texts{"2 ", "3 "},
			bad: texts{"looks like a note below the table; set skip_footer: 1"}},
		"totals by their formula": {sheet: grid("a|b", "x|1", "y|2", "All|<c><f>SUM($B$2:B3)</f><v>3</v></c>",
			"z|<c><f>SUM(A2:A3)</f><v>0</v></c>"), rows: texts{"2 ", "3 ", "4 ", "5 "}, warnings: texts{"cell B4 adds up the cells above"}},
		"title for a header": {sheet: grid("a", "|b", "", "x|y", "z|w"), opts: options{Range: "A:B"}, rows: texts{"2 ", "4 ", "5 "},
			warnings: texts{"may be a title"}},
		"short last row": {sheet: grid("a|b", "x|1", "y"), rows: texts{"2 ", `3 {"a":"y","b":null}`}},
		"merged cells": {sheet: grid(merged...),
			rows: texts{`2 {"region":"north","order":7,"item":"nut"}`, `3 {"region":"north","order":null,"item":"bolt"}`,
				`4 {"region":"south","order":8,"item":null}`},
			warnings: texts{`"region" has merged cells`, `"order" has numbers in merged cells`, `"item" is null where`}},
		"merged ids": {sheet: grid(merged...), opts: options{Range: "B1:B4", AllTypes: format.String},
			rows: texts{`2 {"order":"7"}`, `4 {"order":"8"}`}},
		"merged ids beside items": {sheet: grid(merged...), opts: options{Range: "B1:C3", AllTypes: format.String},
			rows: texts{"2 ", `3 {"order":"7","item":"bolt"}`}, warnings: texts{`"order" has merged cells`}},
		"merged title": {sheet: grid("Sales", "a|b|c", "1|2|3", "4|5|6", "merge A1:C1"), rows: texts{"3 ", "4 "},
			warnings: texts{"starts in row 2"}},
		"header in two tiers": {sheet: grid("region|sales|", "|spring|fall", "north|1|2", "merge A1:A2", "merge B1:C1"),
			rows: texts{`3 {"region":"north","spring":1,"fall":2}`}, warnings: texts{"starts in row 2"}},
		"errors": {sheet: grid("a|b", "1|"+divided, styled(asDate, "60")+"|1", styled(asDate, "1e7")+"|1", "\xff|1"),
			opts: options{Header: new(true)},
			bad: texts{`2 cell B2 (column "b") holds the error #DIV/0!; correct it, or set null_values: ["#DIV/0!"]`,
				"3 cell A3 (column \"a\") holds 29 February 1900", "no time has its number 10000000", "not valid UTF-8"}},
		"errors as null": {sheet: grid("a|b", "1|"+divided), opts: options{NullValues: texts{"#DIV/0!"}},
			rows: texts{`2 {"a":1,"b":null}`}},
		"formula with no result": {sheet: grid("a|b", "1|<c><f>A2</f><v/></c>", `2|<c t="str"><f>""</f><v></v></c>`),
			rows: texts{`2 {"a":1,"b":null}`, "3 "}, warnings: texts{"cell B2 holds a formula with no stored result"}},
		"placeholder result": {sheet: with(grid("a|b", "1|<c><f>A2</f><v>0</v></c>"), "xl/workbook.xml",
			`<workbook><sheet name="a" r:id="b"/><calcPr fullCalcOnLoad="1"/></workbook>`),
			rows: texts{"2 "}, warnings: texts{"cell B2 has the stored result 0"}},
		"missing style": {sheet: grid("a", styled(9, "5")), rows: texts{`{"a":5}`}, warnings: texts{"style of cell A2 is missing"}},
		"text among numbers and dates": {sheet: grid("a|b", "1|"+styled(asDate, "1"), text("2")+"|soon", "n/a|", "4|"),
			rows:     texts{"2 ", `3 {"a":"2","b":"soon"}`, "4 ", "5 "},
			warnings: texts{`:3: column "b" has text among its dates`, `:4: column "a" has text among its numbers`}},
		"spaces that belong": {sheet: grid("a|b", " x|1"), opts: options{KeepSpaces: true}, rows: texts{`{"a":" x"`}},
		"spaces":             {sheet: grid("a|b", " x|1"), rows: texts{`{"a":" x"`}, warnings: texts{"set trim: true"}},
		"marks are for text alone": {sheet: grid("a|b", "1.234|1.5", text("1.234,5")+"|2"),
			opts: options{Thousands: "."}, rows: texts{`2 {"a":1.234,"b":1.5}`, `3 {"a":1234.5,"b":2}`}},
		"number for a date": {sheet: grid("a", "20260304", "46085"), opts: options{AllTypes: format.Date},
			rows: texts{`"2026-03-04"`}, bad: texts{"holds the number 46085 and no date"}},
		"cells out of order": {sheet: book(`<sheetData><row r="2"><c r="B2" t="s"><v>1</v></c><c r="A2" t="s"><v>0</v></c></row>` +
			`<row><c r="B900"><v>1</v></c></row></sheetData>`), rows: texts{`900 {"a":null,"b":1}`}},
		"allow_empty": {sheet: book("<sheetData/>"), opts: options{AllowEmpty: true}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := read(t, with(c.sheet, "xl/sharedStrings.xml", "<sst><si><t>a</t></si><si><t>b</t></si><si/></sst>"), c.opts)
			check.OK(t, err)
			wantEach(t, "rows", got.rows, c.rows...)
			wantEach(t, "bad rows", got.bad, c.bad...)
			wantEach(t, "warnings", got.warnings, c.warnings...)
		})
	}
}

func TestChoiceOfSheet(t *testing.T) {
	twoSheets := func(second parts) parts {
		p := with(grid("a", "1"), "xl/other.xml", second[sheetPart])
		p["xl/workbook.xml"] = `<workbook><sheet name="Chart" r:id="c"/><sheet name="Data" r:id="b"/>` +
			`<sheet name="P&amp;L" r:id="d"/></workbook>`
		p["xl/_rels/workbook.xml.rels"] += `<Relationship Id="c" Type="` + linkKinds + `chartsheet" Target="none"/>` +
			`<Relationship Id="d" Type="` + linkKinds + `worksheet" Target="/xl/other.xml"/>`
		return p
	}
	got := check.Must(read(t, twoSheets(grid("b", "2")), options{}))
	wantEach(t, "rows", got.rows, `{"a":1}`)
	wantEach(t, "warnings", got.warnings, `only the first sheet is read (sheet chooses among "Data", "P&L")`)
	wantEach(t, "warnings", check.Must(read(t, twoSheets(grid()), options{})).warnings)

	got = check.Must(read(t, twoSheets(grid("b", "2")), options{Sheet: "p&l"}))
	wantEach(t, "rows", got.rows, `{"b":2}`)
	wantEach(t, "warnings", got.warnings)

	_, err := read(t, twoSheets(grid()), options{Sheet: "Costs"})
	check.Error(t, err, `there is no sheet "Costs"; set sheet to one of "Data", "P&L"`)
	_, err = read(t, twoSheets(grid()), options{Sheet: "P&L"})
	check.Error(t, err, `the sheet "P&L" is empty`, "allow_empty")
}
