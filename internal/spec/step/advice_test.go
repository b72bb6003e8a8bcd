package step_test

import (
	"strings"
	"testing"
)

func TestAStatedDateOrderHoldsForDots(t *testing.T) {
	inputs := files{"in.csv": lines("d,e|03.04.2026,12/31/2026|03.04.26,01/02/2026")}
	const from = `to: {csv: "-"}, from: {csv: {path: in.csv, types: {d: date, e: date}`
	inEachWay(t, inputs, from+`, date_order: mdy}}`, "d,e|2026-03-04,2026-12-31|2026-03-04,2026-01-02")
	inEachWay(t, inputs, from+`}}`, "d,e|2026-04-03,2026-12-31|2026-04-03,2026-01-02")
}

func TestAColumnThatNoRowHasHadWarns(t *testing.T) {
	inputs := files{"in.jsonl": lines(`{"id":1,"a":null}|{"id":2,"a":{"b":1}}|{"id":3,"a":{"late":1}}`)}
	for stages, want := range map[string]string{
		`flatten: true}, {filter: a_bb == 1`:                   `no column "a_bb"; did you mean "a_b"?`,
		`flatten: true}, {set: {x: 1, y: x + a_bb}`:            `no column "a_bb"`,
		`flatten: true}, {sort: a_bb`:                          `no column "a_bb"`,
		`flatten: true}, {select: [id, a_bb]`:                  `no column "a_bb"`,
		`flatten: true}, {aggregate: {values: {s: sum(a_bb)}}`: `no column "a_bb"`,
		`jq: '{key: .id}'}, {dedupe: kye`:                      `did you mean "key"?`,
		`flatten: {separator: .}}, {filter: 'a?.b == 1'`:       `write row["a.b"]`,
		`flatten: {separator: .}}, {filter: 'row["a.b"] == 1'`: "",
		`flatten: true}, {set: {x: a_late, y: x}`:              "",
		`flatten: true}, {filter: id > 9}, {sort: a_b`:         "",
	} {
		t.Run(stages, func(t *testing.T) {
			b := newBench(t, inputs)
			b.env.ChunkSize = 1
			b.mustRun(`from: {jsonl: in.jsonl}, to: {jsonl: "-"}, stages: [{` + stages + `}]`)
			notices := strings.Join(b.notices, "\n")
			if len(b.notices) != min(len(want), 1) || !strings.Contains(notices, want) {
				t.Errorf("got the notices %q, want %q", notices, want)
			}
		})
	}
}

func TestAdviceFitsItsPlace(t *testing.T) {
	inputs := files{"in.csv": lines("d,Betrag (EUR),a.b,v|2026-01-02,1,2,x1")}
	for stages, want := range map[string]string{
		`filter: Betrag > 0`: `did you mean row["Betrag (EUR)"]?`,
		`filter: a.b > 0`:    `did you mean row["a.b"]?`,
		`select: Betrag`:     `did you mean "Betrag (EUR)"?`,
		`set: {k: '"Mar 26"'}}, {pivot: {column: k, value: count()}}, {filter: Mar > 0`: `did you mean row["Mar 26"]?`,
		`rename: {v: w}}, {set: {z: w}}, {drop: w}, {set: {n: z * 2}`:                   "types: {v: string}",
		`join: {from: {csv: in.csv}, on: {d: dd}}`:                                      `no column "dd"`,
		`join: {from: {csv: in.csv}, on: d, stages: [{select: dd}]}`:                    `no column "dd"`,
	} {
		t.Run(stages, func(t *testing.T) {
			_, err := newBench(t, inputs).run(`from: {csv: in.csv}, to: {csv: out}, stages: [{` + stages + `}]`)
			if wantError(t, err, want); strings.Count(err.Error(), "job.yaml:") > 1 {
				t.Errorf("%q names two places", err)
			}
		})
	}
}

func TestAWrongDateInQuotesIsNoBadRow(t *testing.T) {
	for _, filter := range []string{`date(d) > date("2026-13-01")`, `date(d) > "2026-13-01"`} {
		b := newBench(t, files{"in.csv": lines("d,n|2026-01-02,1")})
		_, err := b.run(`from: {csv: in.csv}, to: {csv: out}, on_bad_row: skip, stages: [{filter: '` + filter + `'}]`)
		wantError(t, err, "job.yaml:1:", `"2026-13-01" is not a date`)
	}
}
