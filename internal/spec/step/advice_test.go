package step_test

import (
	"fmt"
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
	inputs := files{"in.csv": lines("d,Betrag (EUR),a.b,v|2026-01-02,1,2,n/a|2026-01-02,1,2,3|2026-01-02,1,2,4")}
	for stages, want := range map[string]string{
		`filter: Betrag > 0`: `did you mean row["Betrag (EUR)"]?`,
		`filter: a.b > 0`:    `did you mean row["a.b"]?`,
		`select: Betrag`:     `did you mean "Betrag (EUR)"?`,
		`set: {k: '"Mar 26"'}}, {pivot: {column: k, value: count()}}, {filter: Mar > 0`: `did you mean row["Mar 26"]?`,
		`rename: {v: w}}, {set: {z: w}}, {drop: w}, {sort: z`:                           "types: {v: string}",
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

func TestTextIsAdvisedOnlyWhereItHelps(t *testing.T) {
	inputs := files{"in.csv": "n,m\n" + strings.Repeat("1,1\n", 20_000) + "n/a,1\n"}
	b := newBench(t, inputs)
	for stage, helps := range map[string]bool{
		`set: {x: n * 2}`: false, `filter: n > 0`: false, `aggregate: {values: {s: sum(n)}}`: false,
		`filter: n == m`: true, `sort: n`: true,
	} {
		const job = `from: {csv: {path: in.csv%s}}, to: {csv: out}, stages: [{%s}]`
		_, err := b.run(fmt.Sprintf(job, "", stage))
		if wantError(t, err, `set null_values: ["n/a"]`); strings.Contains(err.Error(), "as text") != helps {
			t.Errorf("%s: %v", stage, err)
		}
		if _, err := b.run(fmt.Sprintf(job, ", types: string", stage)); (err == nil) != helps {
			t.Errorf("%s, on text: %v", stage, err)
		}
	}
}

func TestAKeyWithNumbersInAndOutOfQuotesWarns(t *testing.T) {
	inputs := files{"in": lines(`{"k":"7","o":{"k":7},"code":"n/a"}|{"k":7,"o":{"k":"7"},"code":7}`)}
	const byType, bySet = "set types: {k: string}", "a set stage with {o_k: string(o_k)}"
	for _, c := range []struct {
		types, stages, advice string
		rows                  int64
	}{
		{"", `dedupe: k`, byType, 2},
		{"", `rename: {k: j}}, {aggregate: {by: j, values: {n: count()}}`, byType, 2},
		{"", `aggregate: {values: {n: count_distinct(k)}}`, byType, 1},
		{"", `top: {by: k, n: 1, order: k}`, byType, 2},
		{"", `over: {by: k, values: {n: count()}}`, byType, 2},
		{", types: {k: string}", `dedupe: k`, "", 1},
		{"", `flatten: true}, {dedupe: o_k`, bySet, 2},
		{"", `flatten: true}, {set: {o_k: string(o_k)}}, {dedupe: o_k`, "", 1},
		{"", `dedupe: code`, "", 2},
	} {
		b := newBench(t, inputs)
		b.env.ChunkSize = 1
		result := b.mustRun(`from: {jsonl: {path: in` + c.types + `}}, to: {jsonl: out}, stages: [{` + c.stages + `}]`)
		notices := strings.Join(b.notices, "\n")
		if result.Written != c.rows || strings.Count(notices, "two keys") != min(len(c.advice), 1) || !strings.Contains(notices, c.advice) {
			t.Errorf("%s gives %d rows and the notices %q", c.stages, result.Written, notices)
		}
	}
}

func TestAWrongDateInQuotesIsNoBadRow(t *testing.T) {
	for _, filter := range []string{`date(d) > date("2026-13-01")`, `date(d) > "2026-13-01"`} {
		b := newBench(t, files{"in.csv": lines("d,n|2026-01-02,1")})
		_, err := b.run(`from: {csv: in.csv}, to: {csv: out}, on_bad_row: skip, stages: [{filter: '` + filter + `'}]`)
		wantError(t, err, "job.yaml:1:", `"2026-13-01" is not a date`)
	}
}
