package step_test

import (
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

func TestCheckFindsMistakes(t *testing.T) {
	const ends = `from: {csv: a.csv}, to: {csv: b.csv}, `
	for text, want := range map[string]string{
		`to: {csv: b.csv}`:                                              `needs "from"`,
		`from: {cvs: a.csv}, to: {csv: b.csv}`:                          `did you mean "csv"`,
		`from: {csv: a.csv, delimiter: ";"}, to: {csv: b}`:              `goes inside the connector`,
		`from: {csv: {path: a, types: {x: num}}}, to: {csv: b}`:         `unknown type "num"`,
		`from: {jsonl: {path: a, delimiter: ";"}}, to: {csv: b}`:        `unknown key "delimiter"`,
		`from: {csv: a}, to: [{csv: b}, {jsonl: ./b}]`:                  `two outputs`,
		`from: {csv: }, to: {csv: b}`:                                   `needs a path`,
		ends + `stages: [{filtr: x}]`:                                   `did you mean "filter"`,
		ends + `stages: [{filter: a = 1}]`:                              `compare with ==`,
		ends + `stages: [{filter: Unit Price > 1}]`:                     `row["Unit Price"]`,
		ends + `stages: [{filter: a AND b}]`:                            `small letters`,
		ends + `stages: [{filter: a <> b}]`:                             `write !=`,
		ends + `stages: [{filter: uper(a)}]`:                            `did you mean upper`,
		ends + `stages: [{filter: 'a matches "("'}]`:                    `missing closing )`,
		ends + `stages: [{set: {a: round()}}]`:                          `round cannot take 0`,
		ends + `stages: [{filter: a, limit: 1}]`:                        `exactly one key`,
		ends + `stages: [{select: []}]`:                                 `is empty`,
		ends + `stages: [{jq: ".a |"}]`:                                 `invalid program`,
		ends + `stages: [{aggregate: {values: {a: avg(x)}}}]`:           `mean`,
		ends + `stages: [{aggregate: {values: {a: sum(x) / count()}}}]`: `one call`,
		ends + `stages: [{call: {action: a, rate: fast}}]`:              `10/s`,
		ends + `max_bad_rows: 5`:                                        `needs on_bad_row`,
		ends + `on_bad_row: skip, max_bad_rows: 200%`:                   `percentage`,
	} {
		var problems yamlnode.Problems
		connectors.Check(config(t, text), &problems)
		t.Run(text, func(t *testing.T) { wantError(t, problems.Err(), "job.yaml:1:", want) })
	}
}

func TestCheckLeavesTemplates(t *testing.T) {
	var problems yamlnode.Problems
	connectors.Check(config(t, strings.ReplaceAll(`from: {csv: {path: T, delimiter: T, types: T, encoding: T, thousands: T}}, to: T,
		on_bad_row: T, max_bad_rows: T, checkpoint_every: T, stages: [{filter: T}, {limit: T}, {select: T}, {set: T}, {jq: T}, {sort: T},
		{lookup: {from: T, on: T}}, {call: {action: a, workers: T, rate: T}}, {aggregate: {by: T, values: {a: T}, window: {size: T, time: T}}}]`,
		"T", `"${{ inputs.x }}"`)), &problems)
	if err := problems.Err(); err != nil {
		t.Error(err)
	}
}

func TestFailuresLeaveTheOldOutput(t *testing.T) {
	for stages, want := range map[string][]string{
		`filter: regoin == "x"`:                             {"job.yaml:1:", `no column "regoin"`, `did you mean "region"`},
		`filter: price == "2.50"`:                           {"compared with the text", "types"},
		`set: {x: region * 2}`:                              {"in.csv:2: set:", `column "region" holds "north"`, "null_values", "on_bad_row"},
		`set: {x: 9223372036854775807 * n}`:                 {"in.csv:2:", "overflows"},
		`check: {too dear: price < 5}`:                      {"in.csv:5: check: too dear"},
		`rename: {id: region}`:                              {`two columns named "region"`},
		`sort: price desc`:                                  {"write -price"},
		`explode: region`:                                   {"in.csv:2:", "not a list", "split"},
		`jq: .id`:                                           {"in.csv:2:", "must be an object"},
		`lookup: {from: {csv: regions.csv}, on: region}`:    {"in.csv:5:", `no row for region "east"`, "missing: keep"},
		`lookup: {from: {csv: in.csv}, on: region}`:         {`in.csv:4 repeats region "north"`, "line 2"},
		`lookup: {from: {csv: in.csv}, on: id}`:             {`have a column "region"`, "prefix"},
		`aggregate: {by: n, window: {size: 1d, time: day}}`: {"in.csv:5:", "late", "lateness"},
	} {
		t.Run(stages, func(t *testing.T) {
			b := newBench(t, shop)
			b.write("out.csv", "old")
			before := b.list()
			_, err := b.run(`from: {csv: in.csv}, stages: [{` + stages + `}], to: {csv: out.csv}`)
			if wantError(t, err, want...); !policy.IsPermanent(err) {
				t.Error("the error would be retried")
			}
			wantText(t, b.read("out.csv"), "old")
			wantText(t, b.list(), before)
		})
	}
}

func TestMissingFilesAndFolders(t *testing.T) {
	b := newBench(t, shop)
	_, err := b.run(`from: {csv: region.csv}, to: {csv: out.csv}`)
	wantError(t, err, "cannot read region.csv", "did you mean regions.csv")
	_, err = b.run(`from: {csv: in.csv}, to: {csv: new/out.csv}`)
	wantError(t, err, "cannot write new/out.csv", "create_dirs")
	b.mustRun(`from: {csv: in.csv}, to: {csv: {path: new/out.csv, create_dirs: true}}`)
	wantText(t, b.read("new/out.csv"), shop["in.csv"])
}

func TestBadRows(t *testing.T) {
	b := newBench(t, files{"in.csv": lines("a,b|1,2|3|4,0|5,1")})
	const job = `from: {csv: in.csv}, stages: [{set: {c: a / b}}], to: {csv: out.csv}, `
	result := b.mustRun(job + `on_bad_row: {to: {jsonl: bad.jsonl}}, max_bad_rows: 50%`)
	if want := (pipeline.Result{Read: 4, Written: 2, Rejected: 2}); result != want {
		t.Errorf("got %+v, want %+v", result, want)
	}
	wantText(t, b.read("out.csv"), lines("a,b,c|1,2,0.5|5,1,5"))
	wantParts(t, b.read("bad.jsonl"),
		`{"row":"3","file":"in.csv","line":3,"stage":"read","reason":"the row has 1 of 2 cells`,
		`{"row":{"a":4,"b":0},"file":"in.csv","line":4,"stage":"set","reason":"division by zero`)
	wantParts(t, strings.Join(b.notices, "\n"), "2 bad rows were set aside", "in.csv:3")

	for _, most := range []string{"1", "49%"} {
		_, err := b.run(job + `on_bad_row: skip, max_bad_rows: ` + most)
		wantError(t, err, "max_bad_rows allows "+most, "in.csv:3")
	}
	b.mustRun(`from: {csv: in.csv}, stages: [{limit: 1}], to: {csv: out.csv}`) // stops short of the bad row
	wantText(t, b.read("out.csv"), lines("a,b|1,2"))
}

func TestWarnings(t *testing.T) {
	b := newBench(t, shop)
	b.mustRun(`from: {jsonl: in.jsonl}, stages: [{filter: lat}], to: {jsonl: "-"}`)
	b.mustRun(`from: {csv: in.csv}, stages: [{filter: zip != ""}], to: {jsonl: "-"}`)
	b.mustRun(`from: {csv: in.csv}, stages: [{filter: region == "North"}], to: {jsonl: "-"}`)
	b.write("grouped.csv", lines("a;b|1,5;x|1.234,5;y"))
	b.mustRun(`from: {csv: grouped.csv}, to: {jsonl: "-"}`)
	wantParts(t, strings.Join(b.notices, "\n"), `only in letter case`, `grouped.csv:3`, `thousands: "."`, `did you mean "late"`, "compare it with nil")
}
