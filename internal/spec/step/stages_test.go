package step_test

import (
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/pipeline"
)

var shop = files{
	"in.csv": lines("id,region,price,n,zip,day|1,north,2.50,2,00501,2026-01-01|2,south,0.1,3,10001,2026-01-02|" +
		"3,north,0.2,,00501,2026-01-09|4,east,10,1,,2026-01-03"),
	"regions.csv": lines("Region,boss|north,Ann|south,Bo"),
	"zips.jsonl":  lines(`{"code":10001,"city":"NY"}|{"code":"00501","state":"NY"}`),
	"in.jsonl":    lines(`{"z":1.10,"a":{"y":12345678901234567890,"x":[1,2]},"tags":["p","q"]}|{"z":2,"tags":[],"late":true}`),
}

func TestStages(t *testing.T) {
	for _, c := range []struct{ stages, want string }{
		{`filter: 'region == "north" && price > 1'}, {select: [id, price]`, "id,price|1,2.50"},
		{`filter: n > 1}, {select: ID`, "ID|1|2"},
		{`set: {t: price * n, u: t + 1, id: "'#' + string(id)"}}, {select: [id, t, u]}, {limit: 3`, "id,t,u|#1,5,6|#2,0.3,1.3|#3,,"},
		{`drop: [price, n, zip, day]}, {rename: {id: region, region: id}}, {limit: 1`, "region,id|1,north"},
		{`limit: 0`, "id,region,price,n,zip,day"},
		{`dedupe: [region, zip]}, {select: id`, "id|1|2|4"},
		{`sort: [-n, id]}, {select: id`, "id|2|1|4|3"},
		{`sort: region}, {select: id`, "id|4|1|3|2"},
		{`sort: {by: -price, memory: 64}}, {select: price`, "price|10|2.50|0.2|0.1"},
		{`aggregate: {by: region, values: {c: count(), k: count(n), s: sum(price), m: mean(n), d: count_distinct(zip)}}`,
			"region,c,k,s,m,d|north,2,1,2.7,2,1|south,1,1,0.1,3,1|east,1,1,10,1,0"},
		{`aggregate: {values: {lo: min(price), hi: max(price), a: first(zip), z: last(zip), day: max(day), s: "sum(price * 3)"}}`,
			"lo,hi,a,z,day,s|0.1,10,00501,00501,2026-01-09,38.4"},
		{`filter: "false"}, {aggregate: {values: {c: count(), s: sum(n)}}`, "c,s|0,"},
		{`aggregate: {by: region, values: {c: count()}}}, {aggregate: {by: c, values: {k: count()}}}, {sort: c`, "c,k|1,2|2,1"},
		{`aggregate: {values: {c: count()}, window: {size: 7d, time: day, lateness: 2d}}`,
			"window_start,window_end,c|2026-01-01T00:00:00Z,2026-01-08T00:00:00Z,3|2026-01-08T00:00:00Z,2026-01-15T00:00:00Z,1"},
		{`lookup: {from: {csv: regions.csv}, on: region, missing: keep}}, {select: [id, boss]`, "id,boss|1,Ann|2,Bo|3,Ann|4,"},
		{`select: zip}, {lookup: {from: {jsonl: zips.jsonl}, on: {zip: code}, prefix: z_, missing: drop}`, "zip,z_city,z_state|00501,,NY|10001,NY,|00501,,NY"},
		{`limit: 1}, {set: {part: 'split(day, "-")'}}, {explode: part}, {select: [id, part]`, "id,part|1,2026|1,01|1,01"},
		{`jq: 'select(.n > 1) | {zip, id, twice: (.n * 2)}'`, "zip,id,twice|00501,1,4|10001,2,6"},
	} {
		for _, chunkSize := range []int{0, 1} {
			t.Run(c.stages, func(t *testing.T) {
				b := newBench(t, shop)
				b.env.ChunkSize = chunkSize
				b.mustRun(`from: {csv: in.csv}, stages: [{` + c.stages + `}], to: {csv: "-"}`)
				wantText(t, b.stdout.String(), lines(c.want))
			})
		}
	}
}

func TestJSONKeepsOrderNestingAndDigits(t *testing.T) {
	for stages, want := range map[string]string{
		``:          shop["in.jsonl"],
		`{jq: "."}`: shop["in.jsonl"],
		`{explode: tags}, {set: {x: "a.x[1]"}}, {drop: a}`: lines(`{"z":1.10,"tags":"p","x":2}|{"z":1.10,"tags":"q","x":2}`),
		`{filter: late}`:              lines(`{"z":2,"tags":[],"late":true}`),
		`{jq: "del(.tags) | .b = 1"}`: lines(`{"z":1.10,"a":{"y":12345678901234567890,"x":[1,2]},"b":1}|{"z":2,"late":true,"b":1}`),
	} {
		b := newBench(t, shop)
		b.mustRun(`from: {jsonl: in.jsonl}, stages: [` + stages + `], to: {jsonl: "-"}`)
		wantText(t, b.stdout.String(), want)
	}
}

func TestSumsAreExact(t *testing.T) {
	b := newBench(t, files{"in.csv": lines("g,x|a,9223372036854775807|a,5|a,-10|b,1e30|b,1|b,-1e30|c,0.1|c,0.2|d,-0.1|d,-7")})
	b.mustRun(`from: {csv: in.csv}, stages: [{aggregate: {by: g, values: {s: sum(x)}}}], to: {csv: "-"}`)
	wantText(t, b.stdout.String(), lines("g,s|a,9223372036854775802|b,1|c,0.3|d,-7.1"))

	b.write("in.csv", lines("x|9223372036854775807|1"))
	b.mustRun(`from: {csv: in.csv}, stages: [{aggregate: {values: {s: sum(x)}}}], to: {csv: out.csv}`)
	wantText(t, b.read("out.csv"), lines("s|9223372036854775808"))

	b.write("in.csv", lines("x|"+strings.Repeat("9", 38)+"|1"))
	_, err := b.run(`from: {csv: {path: in.csv, types: decimal}}, stages: [{aggregate: {values: {s: sum(x)}}}], to: {csv: out.csv}`)
	wantError(t, err, "s: the result overflows a decimal")
}

func TestSeveralOutputs(t *testing.T) {
	b := newBench(t, shop)
	result := b.mustRun(`from: {csv: in.csv}, stages: [{check: {no count: n != nil}}, {select: [id, region]}], on_bad_row: skip, to: [
		{lines: first.txt, stages: [{limit: 1}, {select: region}]},
		{csv: sorted.csv, stages: [{sort: -id}]},
		{json: all.json}]`)
	wantText(t, b.read("first.txt"), "north\n")
	wantText(t, b.read("sorted.csv"), lines("id,region|4,east|2,south|1,north"))
	wantText(t, b.read("all.json"), lines(`[|{"id":1,"region":"north"},|{"id":2,"region":"south"},|{"id":4,"region":"east"}|]`))
	if want := (pipeline.Result{Read: 4, Written: 7, Rejected: 1}); result != want {
		t.Errorf("got %+v, want %+v", result, want)
	}
}
