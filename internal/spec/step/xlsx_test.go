package step_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/internal/testutil/check"
)

// sheets returns what excelize shows of a workbook.
func (b *bench) sheets(name string) (text string) {
	f := check.Must(excelize.OpenFile(filepath.Join(b.env.Dir, name)))
	for _, sheet := range f.GetSheetList() {
		text += fmt.Sprintln(sheet, check.Must(f.GetRows(sheet)))
	}
	return text
}

func TestOutputsWithOnePathMakeOneWorkbook(t *testing.T) {
	b := newBench(t, files{"in.csv": lines("id,placed,price|007,4 Mar 2026,1.5|008,never,2|009,5 Mar 2026,10")})
	b.mustRun(`from: {csv: {path: in.csv, types: {placed: date, price: "decimal(8,2)"}}},
		to: [
			{xlsx: {path: out/book.xlsx, sheet: Sum}, stages: [{aggregate: {values: {total: sum(price)}}}]},
			{xlsx: {path: ./out/book.xlsx, sheet: 2026, create_dirs: true}},
			{xlsx: other.xlsx, stages: [{select: id}]},
			{xlsx: {path: out/book.xlsx, sheet: Keys}, stages: [{jq: "{key: .id}"}]},
			{xlsx: out/book.xlsx, stages: [{jq: empty}]}],
		on_bad_row: {to: {xlsx: {path: out/book.xlsx, sheet: Rejects}}}`)
	wantParts(t, b.sheets("out/book.xlsx"), lines("Sum [[total] [11.50]]|"+
		"2026 [[id placed price] [007 2026-03-04 1.50] [009 2026-03-05 10.00]]|Keys [[key] [007] [009]]|Sheet1 []")+
		"Rejects [[row file line stage reason] [008,never,2 in.csv 3 read column")
	wantText(t, b.sheets("other.xlsx"), "Sheet1 [[id] [007] [009]]\n")

	b.mustRun(`from: {xlsx: {path: out/book.xlsx, sheet: 2026, range: "A:C", metadata: true}}, to: {jsonl: back},
		stages: [{filter: id > 7}, {drop: _file}, {set: {due: placed + duration("24h"), twice: price * 2}}]`)
	wantText(t, b.read("back"), `{"id":"009","placed":"2026-03-05","price":10,"_line":3,"due":"2026-03-06","twice":20}`+"\n")
}

func TestTextInASheetStaysText(t *testing.T) {
	b := newBench(t, files{"in.jsonl": lines(`{"n":"10","name":" a "}|{"n":"9","name":"b"}|{"n":9.5,"name":"c"}`)})
	b.mustRun(`from: {jsonl: in.jsonl}, to: {xlsx: in.xlsx}`)
	b.mustRun(`from: {xlsx: in.xlsx}, stages: [{sort: n}], to: {jsonl: out}`)
	wantText(t, b.read("out"), lines(`{"n":"9","name":"b"}|{"n":9.5,"name":"c"}|{"n":"10","name":" a "}`))
	b.mustRun(`from: {xlsx: {path: in.xlsx, trim: true, types: {n: float}, skip_footer: 2}}, to: {jsonl: out}`)
	wantText(t, b.read("out"), lines(`{"n":10,"name":"a"}`))

	b.write("in.jsonl", lines(`{"n":10}|{"n":"n/a"}|{"n":9}`))
	b.mustRun(`from: {jsonl: in.jsonl}, to: {xlsx: in.xlsx}`)
	_, err := b.run(`from: {xlsx: in.xlsx}, stages: [{aggregate: {values: {most: max(n)}}}], to: {jsonl: out}`)
	wantError(t, err, "in.xlsx:3", `"n/a", which is not a number`)
}

func TestMistakesAboutWorkbooksAreFoundBeforeARun(t *testing.T) {
	for text, want := range map[string]string{
		`from: {xlsx: {path: a, range: Orders}}, to: {csv: b}`:                             "is not a range of cells",
		`from: {xlsx: {path: a, encoding: utf-8}}, to: {csv: b}`:                           "encoding",
		`from: {csv: a}, to: {xlsx: {path: b, sheet: "2026/03"}}`:                          "cannot hold any of",
		`from: {csv: a}, to: {xlsx: {path: b, sheet: "'a'"}}`:                              "apostrophe",
		`from: {csv: a}, to: {xlsx: {path: b, sheet: history}}`:                            "keeps for itself",
		`from: {csv: a}, to: {xlsx: {path: b, sheet: ` + strings.Repeat("x", 32) + `}}`:    "1 to 31 characters",
		`from: {csv: a}, to: [{xlsx: b}, {xlsx: {path: ./b, sheet: SHEET1}}]`:              "give each its own sheet",
		`from: {csv: a}, to: [{xlsx: b}, {xlsx: {path: b, sheet: c, s3: {region: d}}}]`:    "differ in numbered or s3",
		`from: {csv: a}, to: [{xlsx: b}, {csv: b}]`:                                        "give each its own path",
		`from: {csv: a}, to: [{csv: b}, {xlsx: b}]`:                                        "give each its own path",
		`from: {csv: a}, to: [{xlsx: b}, {xlsx: {path: b, sheet: other, numbered: true}}]`: "differ in numbered",
	} {
		var problems yamlnode.Problems
		connectors.Check(config(t, text), &problems)
		wantError(t, problems.Err(), want)
	}
}

func TestWorkbooksResume(t *testing.T) {
	b := newBench(t, someOrders(t, 1000))
	b.mustRun(`from: {csv: in.csv}, to: {xlsx: in.xlsx}`)
	wantResumes(t, files{"in.xlsx": b.read("in.xlsx")}, `from: {xlsx: in.xlsx}, to: [
		{xlsx: {path: out.xlsx, sheet: Sorted}, stages: [{sort: price}]}, {csv: all},
		{xlsx: {path: out.xlsx, sheet: Late}, stages: [{filter: id > 500}, {jq: "{id, note}"}]},
		{xlsx: out.xlsx, stages: [{check: {dear: price < 400}}]}]`)
}

func TestEachNumberedWorkbookHasAllSheets(t *testing.T) {
	b := newBench(t, someOrders(t, 200))
	slowed(b, &crashingStore{left: 1e6})
	b.mustRun(`from: {csv: in.csv}, stages: [{select: id}], checkpoint_every: 1ns, to: [
		{xlsx: {path: out.xlsx, sheet: None, numbered: true}, stages: [{filter: id < 0}]},
		{xlsx: {path: out.xlsx, numbered: true}}]`)
	for _, path := range check.Must(filepath.Glob(filepath.Join(b.env.Dir, "out-*.xlsx"))) {
		wantParts(t, b.sheets(filepath.Base(path)), "None [[id]]\nSheet1 [[id] [")
	}
	b.env.Store = nil
	b.mustRun(`from: {xlsx: {path: "out-*.xlsx", sheet: Sheet1}}, to: {csv: got}`)
	b.mustRun(`from: {csv: in.csv}, stages: [{select: id}], to: {csv: want}`)
	wantText(t, b.read("got"), b.read("want"))
}
