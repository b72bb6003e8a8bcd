package step_test

import (
	"fmt"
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

func TestADedupeByAKeyThatNoRowHasTellsOfTheLoss(t *testing.T) {
	const loss = "dedupe has dropped 2 of them"
	in := lines(`{"m":{"id":1},"a":1}|{"m":{"id":2},"a":1}|{"m":{"id":3},"a":1}`)
	for stages, isLoss := range map[string]bool{
		`{dedupe: m.id}`:                    true,
		`{flatten: true}, {dedupe: m.id}`:   true,
		`{limit: 1}, {dedupe: m.id}`:        false,
		`{dedupe: [a, m.id]}`:               false,
		`{flatten: true}, {dedupe: m_id}`:   false,
		`{set: {key: m.id}}, {dedupe: key}`: false,
	} {
		b := newBench(t, files{"in": in})
		b.mustRun(`from: {jsonl: in}, stages: [` + stages + `], to: {jsonl: out}`)
		if got := strings.Join(b.notices, "\n"); strings.Contains(got, loss) != isLoss || !isLoss && strings.Contains(got, "dropped") {
			t.Errorf("%s gives %q", stages, got)
		}
	}
}

func TestKeysThatNeverMatchGetAWarning(t *testing.T) {
	inputs := files{"in": lines("id,a|001,a|002,b"), "other": lines("id,n|1,x|2,y"), "empty": lines("id,n")}
	for stages, warns := range map[string]bool{
		`{join: {from: {csv: other}, on: id}}`:                       true,
		`{join: {from: {csv: other}, on: id, how: left}}`:            true,
		`{join: {from: {csv: other}, on: id, how: anti}}`:            false,
		`{join: {from: {csv: empty}, on: id}}`:                       false,
		`{filter: a == "z"}, {join: {from: {csv: other}, on: id}}`:   false,
		`{set: {id: int(id)}}, {join: {from: {csv: other}, on: id}}`: false,
	} {
		b := newBench(t, inputs)
		b.mustRun(`from: {csv: in}, stages: [` + stages + `], to: {csv: out}`)
		if got := strings.Join(b.notices, "\n"); strings.Contains(got, "no row has a match in other") != warns || !warns && got != "" {
			t.Errorf("%s gives %q", stages, got)
		}
	}
	var many strings.Builder
	for id := range 100_000 {
		fmt.Fprintf(&many, "%d,%[1]d\n", id)
	}
	for stages, want := range map[string]int{"": 1, "{set: {id: int(id)}},": 0} {
		b := newBench(t, files{"in": inputs["in"], "other": "id,n\n" + many.String()})
		b.mustRun(`from: {csv: in}, memory: 1MB, stages: [` + stages + `{join: {from: {csv: other}, on: id}}], to: {csv: out}`)
		if got := strings.Join(b.notices, "\n"); strings.Count(got, "no row has a match") != want {
			t.Errorf("a join on disk after %q gives %q", stages, got)
		}
	}
	_, err := newBench(t, inputs).run(`from: {csv: in}, stages: [{lookup: {from: {csv: other}, on: id}}], to: {csv: out}`)
	wantError(t, err, `no row for id "001"`, "takes int() of it")
}

func TestAColumnThatIsReadByAFormatMayBeDeclaredADate(t *testing.T) {
	for _, types := range []string{"string", "date"} {
		b := newBench(t, files{"in": lines("at|25.10.2026 01:30")})
		b.mustRun(`from: {csv: {path: in, types: {at: ` + types + `}}}, to: {csv: out},
			stages: [{set: {at: 'date(at, "%d.%m.%Y %H:%M", "Europe/Berlin")'}}]`)
		wantText(t, b.read("out"), lines("at|2026-10-25T01:30:00+02:00"))
	}
}

func TestASumOfDurationsNamesTheirMethods(t *testing.T) {
	b := newBench(t, files{"in": lines("text|8h30m|1h")})
	const job = `from: {csv: in}, stages: [{set: {d: duration(text)}}, {aggregate: {values: {s: sum(d)}}}], to: {csv: out}`
	_, err := b.run(job)
	wantError(t, err, ".Hours() or .Seconds()")
	b.mustRun(strings.Replace(job, "sum(d)", "sum(d.Hours())", 1))
	wantText(t, b.read("out"), lines("s|9.5"))
}
