package step_test

import (
	"strings"
	"testing"
)

func TestDoubtfulKeysWarnUntilTheirTypeIsDeclared(t *testing.T) {
	const spellings, offsets = "two spellings", "different offsets"
	inputs := files{
		"in.csv": lines("code,same,at,utc|1.1,2.50,2026-03-04T10:00:00+02:00,2026-03-04T10:00:00Z|" +
			"1.10,2.50,2026-03-04T09:00:00Z,2026-03-04T09:00:00+00:00"),
		"codes.csv": lines("code,name|1.1,a"),
	}
	for _, c := range []struct{ stage, column, cure, warning string }{
		{`dedupe: code`, "code", "string", spellings},
		{`aggregate: {by: [same, code]}`, "code", "decimal", spellings},
		{`aggregate: {values: {n: count_distinct(code)}}`, "code", "string", spellings},
		{`aggregate: {by: code, window: {size: 24h, time: at}}`, "code", "string", spellings},
		{`lookup: {from: {csv: codes.csv}, on: code, missing: keep}`, "code", "decimal", spellings},
		{`sort: at`, "at", "date", offsets},
		{`aggregate: {values: {latest: max(at)}}`, "at", "string", offsets},
		{stage: `dedupe: same`},
		{stage: `sort: utc`},
	} {
		warningsWith := func(types string) string {
			b := newBench(t, inputs)
			b.mustRun(`from: {csv: {path: in.csv, types: {` + types + `}}}, stages: [{` + c.stage + `}], to: {csv: out}`)
			return strings.Join(b.notices, "\n")
		}
		cure := ""
		if c.warning != "" {
			cure = c.column + ": " + c.cure
			wantParts(t, warningsWith(""), c.warning, "types: {"+cure+"}")
		}
		wantText(t, warningsWith(cure), "")
	}
}

func TestALookupMatchesDatesByTheirInstant(t *testing.T) {
	b := newBench(t, files{
		"in.csv":   lines("at|2026-03-05T01:00:00+01:00|2026-03-05|2026-03-05 00:00:00|2026-03-05T01:00:00Z"),
		"days.csv": lines("at,day|2026-03-05T00:00:00Z,first"),
	})
	for _, declared := range []string{"date", "string"} {
		b.mustRun(`from: {csv: {path: in.csv, types: ` + declared + `}}, to: {jsonl: out}, stages: [
			{lookup: {from: {csv: {path: days.csv, types: {at: date}}}, on: at, missing: keep}}, {select: day}]`)
		wantText(t, b.read("out"), strings.Repeat(`{"day":"first"}`+"\n", 3)+`{"day":null}`+"\n")
	}
}

func TestAJSONColumnStaysJSON(t *testing.T) {
	in := lines(`id,j|1,"""123"""|2,123|3,null|4,|5,"{""a"":1}"`)
	b := newBench(t, files{"in.csv": in})
	b.mustRun(`from: {csv: {path: in.csv, types: {j: json}}}, stages: [{sort: id}], to: [{csv: out}, {jsonl: some, stages: [
		{filter: 'j != nil and id < 3'}, {set: {k: 'type(j) == "string" and j + "" == "123"'}}]}]`)
	wantText(t, b.read("out"), in)
	wantText(t, b.read("some"), lines(`{"id":1,"j":"123","k":true}|{"id":2,"j":123,"k":false}`))
}
