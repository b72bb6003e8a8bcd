package step_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/policy"
)

var books = files{
	"in.csv":    lines("id,k,x|1,a,10|2,b,2.50|3,a,10|4,,7|5,a,1|6,c,"),
	"bank.csv":  lines("ref,paid|a,1|z,2|,3|a,4|b,5"),
	"none.csv":  lines("ref,paid"),
	"bad.csv":   lines("ref,paid|a,1|b|c,3"),
	"ids.jsonl": lines(`{"id":"2","p":1}|{"id":5.0,"q":2}`),
	"in.jsonl":  lines(`{"id":1,"a":{"b":{"c":1.10},"l":[{"d":1}],"e":{ }},"n":null}|{"id":2,"a":null,"n":{"k\u00e9":true}}`),
}

// inEachWay runs a job within its budget and far past it, in large chunks and in small ones.
func inEachWay(t *testing.T, inputs files, job, want string) {
	t.Run(job, func(t *testing.T) {
		for chunkSize, memory := range []string{"", ", memory: 64"} {
			b := newBench(t, inputs)
			b.env.ChunkSize = chunkSize
			b.mustRun(job + memory)
			wantText(t, b.stdout.String(), lines(want))
		}
	})
}

func TestReports(t *testing.T) {
	const bank = `join: {from: {csv: bank.csv}, on: {k: ref}`
	for stages, want := range map[string]string{
		bank + `}}, {drop: x`:                        "id,k,paid|1,a,1|1,a,4|2,b,5|3,a,1|3,a,4|5,a,1|5,a,4",
		bank + `, how: left}}, {filter: id % 2 == 0`: "id,k,x,paid|2,b,2.50,5|4,,7,|6,c,,",
		`limit: 2}, {` + bank + `, how: right}`:      "id,k,x,paid|1,a,10,1|1,a,10,4|2,b,2.50,5|,z,,2|,,,3",
		`filter: id % 2 == 0}, {` + bank + `, how: full, stages: [{aggregate: {by: ref, values: {paid: sum(paid)}}}]}`: "id,k,x,paid|" +
			"2,b,2.50,5|4,,7,|6,c,,|,a,,5|,z,,2|,,,3",
		bank + `, how: semi}}, {select: id`: "id|1|2|3|5",
		bank + `, how: anti}`:               "id,k,x|4,,7|6,c,",
		`filter: "false"}, {` + bank + `, how: right, stages: [{limit: 1}]}`: "id,k,x,paid|,a,,1",
		`limit: 1}, {join: {from: {csv: none.csv}, on: {k: ref}, how: full}`: "id,k,x,paid|1,a,10,",
		`limit: 1}, {join: {from: {csv: in.csv}, on: id, prefix: b_}`:        "id,k,x,b_k,b_x|1,a,10,a,10",
		`limit: 1}, {join: {from: {csv: in.csv}, on: id, how: semi}`:         "id,k,x|1,a,10",
		`select: id}, {join: {from: {jsonl: ids.jsonl}, on: id}`:             "id,p,q|2,1,|5,,2",

		`top: {n: 2, order: -x, by: k}}, {select: id`: "id|1|3|2|4|6",
		`top: {n: 9, order: [-x]}}, {select: id`:      "id|1|3|4|2|5|6",

		`over: {by: k, order: -x, values: {n: row_number(), r: rank(), s: sum(x), a: lag(id), z: lead(id)}}}, {drop: [k, x]`: "id,n,r,s,a,z|" +
			"1,1,1,10,,3|2,1,1,2.5,,|3,2,1,20,1,5|4,1,1,7,,|5,3,3,21,3,|6,1,1,,,",
		`over: {by: k, values: {x: sum(x), m: max(x)}}}, {filter: k == "a"`: "id,k,x,m|1,a,21,10|3,a,21,10|5,a,21,10",
		`over: {order: id, values: {m: median(x)}}}, {select: m`:            "m|10|6.25|10|8.5|7|7",

		`filter: id > 9}, {pivot: {by: [id, x], column: k, value: count()}`:                                          "id,x",
		`filter: id > 9}, {pivot: {by: id, column: k, value: count()}}, {rename: {id: n}}, {set: {t: 1}}, {sort: n`:  "n,t",
		`pivot: {by: id, column: k, value: count()}}, {limit: 1}, {set: {z: 'get(row, "z") ?? 0'}}, {select: [a, z]`: "a,z|1,0",
		`pivot: {column: k, value: sum(x)}`:                                                     "a,b,null,c|21,2.5,7,",
		`limit: 3}, {pivot: {by: x, column: k, value: count()}`:                                 "x,a,b|10,2,0|2.50,0,1",
		`set: {k: '""'}}, {pivot: {column: k, value: count(x)}`:                                 "empty|5",
		`filter: id > 3}, {unpivot: {keep: id}`:                                                 "id,name,value|4,x,7|5,k,a|5,x,1|6,k,c",
		`unpivot: {keep: id, name: n, value: v}}, {pivot: {by: id, column: n, value: first(v)}`: strings.TrimSpace(books["in.csv"]),

		`aggregate: {by: k, values: {m: median(x), q: "quantile(x, 0.1)", l: list(x)}}`:                                                 `k,m,q,l|a,10,2.8,"[10,10,1]"|b,2.5,2.5,[2.50]|,7,7,[7]|c,,,[]`,
		`aggregate: {by: k, values: {s: stddev(id), c: "corr(id, -id)", d: "corr(id, id * 0)"}}}, {set: {c: "round(c, 9)"}}, {limit: 2`: "k,s,c,d|a,2,-1,|b,,,",
		`aggregate: {window: {size: 3s, time: id}, values: {m: median(x), q: "quantile(x, 1)", s: stddev(id), c: "corr(id, 1)", l: list(k)}}},
			{filter: q == 10}, {drop: [window_start, window_end]`: `m,q,s,c,l|6.25,10,0.7071067811865476,,"[""a"",""b""]"|7,10,1,,"[""a"",""a""]"`,
	} {
		inEachWay(t, books, `from: {csv: in.csv}, stages: [{`+stages+`}], to: {csv: "-"}`, want)
	}
}

func TestFlatten(t *testing.T) {
	for job, want := range map[string]string{
		`[{flatten: true}], to: {jsonl: "-"}`:                                                 `{"id":1,"a_b_c":1.10,"a_l":[{"d":1}],"a_e":{},"n":null}|{"id":2,"a":null,"n_ké":true}`,
		`[{flatten: {separator: "."}}], to: {csv: "-"}`:                                       `id,a.b.c,a.l,a.e,n.ké|1,1.10,"[{""d"":1}]",{},|2,,,,true`,
		`[{flatten: true}, {select: [id, n_ké]}], to: {csv: "-"}`:                             "id,n_ké|1,|2,true",
		`[{flatten: true}, {explode: a_l}, {flatten: true}, {select: a_l_d}], to: {csv: "-"}`: "a_l_d|1",
	} {
		inEachWay(t, books, `from: {jsonl: in.jsonl}, stages: `+job, want)
	}
}

func TestJoinMatchesDatesByTheirInstant(t *testing.T) {
	inputs := files{"a": lines("id,at|1,2026-01-01T01:00:00+01:00|2,2026-01-02T00:00:00Z"), "b": lines("at,n|2026-01-01T00:00:00Z,7")}
	inEachWay(t, inputs, `from: {csv: {path: a, types: {at: date}}}, to: {csv: "-"},
		stages: [{join: {from: {csv: {path: b, types: {at: date}}}, on: at}}, {drop: at}]`, "id,n|1,7")
}

// Whether a number is an integer shows when it overflows, and in the type that an output gives its column.
func TestAMedianDoesNotDependOnOtherGroups(t *testing.T) {
	in := "k,x\n"
	for k := range 200 {
		in += fmt.Sprintf("%d,3\n%[1]d.5,0.5\n", k)
	}
	for _, stage := range []string{"aggregate", "over"} {
		for _, memory := range []string{"", ", memory: 64"} {
			result := newBench(t, files{"in.csv": in}).mustRun(`from: {csv: in.csv}, to: {csv: out}, on_bad_row: skip, stages: [
				{` + stage + `: {by: k, values: {m: median(x)}}}, {set: {m: m * 9000000000000000000}}]` + memory)
			if result.Rejected != 0 {
				t.Errorf("%s%s: %d medians are integers", stage, memory, result.Rejected)
			}
		}
	}
}

func TestAJoinOfOneKeyPastTheBudget(t *testing.T) {
	in := "k,n\nother,0\n"
	for n := range 300 {
		in += fmt.Sprintf("hot,%d\n", n)
	}
	b := newBench(t, files{"in.csv": in})
	most := b.watchState()
	b.mustRun(`from: {csv: in.csv}, to: {csv: out}, memory: 1KB, stages: [
		{join: {from: {csv: in.csv}, on: k, prefix: p_}}, {filter: k == "hot"}, {select: [n, p_n]}]`)
	want := []byte("n,p_n\n")
	for pair := range 300 * 300 {
		want = fmt.Appendf(want, "%d,%d\n", pair/300, pair%300)
	}
	if wantText(t, b.read("out"), string(want)); *most == 0 {
		t.Error("nothing went to disk")
	}
}

func TestARunningSumThatOverflowsIsABadRow(t *testing.T) {
	b := newBench(t, files{"in.csv": lines("id,x|1," + strings.Repeat("9", 38) + "|2,1|3,-2")})
	b.mustRun(`from: {csv: {path: in.csv, types: {x: decimal}}}, to: {csv: out}, on_bad_row: {to: {jsonl: bad}},
		stages: [{over: {order: id, values: {s: sum(x)}}}, {select: id}]`)
	wantText(t, b.read("out"), lines("id|1|3"))
	wantParts(t, b.read("bad"), `"line":3,"stage":"over","reason":"s: the result overflows a decimal`)
}

func TestReportsPassThroughParquet(t *testing.T) {
	inputs := files{
		"a": lines("k,day,x|1,2026-01-01,1.50|2,2026-01-02,2|2,2026-01-03,3"),
		"b": lines("k,due,y|2,2026-02-01,0.25|9,2026-02-02,7"),
	}
	const from = `from: {csv: {path: a, types: {k: int, day: date, x: "decimal(9,2)"}}}, `
	for _, stage := range []string{
		`join: {from: {csv: {path: b, types: {due: date, y: "decimal(9,2)"}}}, on: k, how: full}`,
		`top: {n: 1, order: -day, by: k}`,
		`over: {order: day, values: {day: lag(day), x: sum(x), k: rank()}}`,
		`pivot: {by: day, column: k, value: sum(x)}`,
		`unpivot: {keep: [day, x]}`,
		`flatten: true`,
		`aggregate: {by: k, values: {m: median(x), s: stddev(x)}}`,
	} {
		t.Run(stage, func(t *testing.T) {
			b := newBench(t, inputs)
			b.mustRun(from + `stages: [{` + stage + `}], to: [{parquet: out.parquet}, {csv: want}]`)
			b.mustRun(`from: {parquet: out.parquet}, to: {csv: got}`)
			wantText(t, b.read("got"), b.read("want"))
		})
	}
}

func TestCheckFindsMistakesInReports(t *testing.T) {
	for stage, want := range map[string]string{
		`join: {from: {csv: b}, on: k, how: outer}`:                    "full",
		`join: {from: {csv: b}, on: []}`:                               "on",
		`join: {from: {csv: b}, on: k, stages: [{call: {action: a}}]}`: "can make no call",
		`top: {n: 0, order: x}`:                                        "1",
		`top: {n: 1}`:                                                  `needs "order"`,
		`over: {values: {a: rank(x)}}`:                                 "rank()",
		`aggregate: {values: {a: lag(x)}}`:                             "belongs in an over stage",
		`aggregate: {values: {a: "round(sum(x), 2)"}}`:                 "later set stage",
		`aggregate: {values: {a: "round(stddev(x), 2)"}}`:              "later set stage",
		`over: {values: {a: x / sum(x)}}`:                              "later set stage",
		`aggregate: {values: {a: summ(x)}}`:                            `did you mean "sum"`,
		`aggregate: {values: {a: corr(x)}}`:                            "corr(price, quantity)",
		`aggregate: {values: {a: "quantile(x, 1.5)"}}`:                 "from 0 to 1",
		`aggregate: {values: {a: "quantile(x, -0.5)"}}`:                "from 0 to 1",
		`aggregate: {values: {a: "quantile(x, y)"}}`:                   "from 0 to 1",
		`pivot: {by: k, column: k, value: count()}`:                    "leave it out of by",
		`unpivot: {keep: name}`:                                        "two columns of one name",
		`flatten: [a]`:                                                 "takes true",
	} {
		var problems yamlnode.Problems
		connectors.Check(config(t, `from: {csv: a}, to: {csv: out}, stages: [{`+stage+`}]`), &problems)
		t.Run(stage, func(t *testing.T) { wantError(t, problems.Err(), "job.yaml:1:", want) })
	}
}

// None of these is a matter of one row, so on_bad_row does not help.
func TestReportsThatFail(t *testing.T) {
	for stages, want := range map[string][]string{
		`join: {from: {csv: in.csv}, on: id}`:                                              {`have a column "k"`, "prefix"},
		`set: {p_k: 1}}, {join: {from: {csv: in.csv}, on: id, prefix: p_}`:                 {`have a column "p_k"`},
		`flatten: true}, {join: {from: {csv: in.csv}, on: id}`:                             {`have a column "k"`, "prefix"},
		`join: {from: {csv: bank.csv}, on: k}`:                                             {`no column "k"`},
		`join: {from: {csv: bad.csv}, on: {k: ref}}`:                                       {"bad.csv:3", "may have no bad row"},
		`join: {from: {csv: bank.csv}, on: {k: ref}, stages: [{check: {dear: paid < 2}}]}`: {"bank.csv:3", "dear", "may have no bad row"},
		`set: {k: 'id == 1 ? "null" : k'}}, {pivot: {column: k, value: count()}`:           {`two columns named "null"`, "other names"},
		`set: {k: '"id"'}}, {pivot: {by: id, column: k, value: count()}`:                   {`two columns named "id"`},
		`jq: '{a_b: 1, a: {b: 2}}'}, {flatten: true`:                                       {`two columns named "a_b"`, "separator"},
	} {
		t.Run(stages, func(t *testing.T) {
			b := newBench(t, books)
			before := b.list()
			_, err := b.run(`from: {csv: in.csv}, stages: [{` + stages + `}], to: {csv: out}, on_bad_row: skip`)
			if wantError(t, err, want...); !policy.IsPermanent(err) {
				t.Error("the error would be retried")
			}
			wantText(t, b.list(), before)
		})
	}
}

func TestPivotMakesAtMost2000Columns(t *testing.T) {
	b := newBench(t, someOrders(t, 2001))
	const job = `from: {csv: in.csv}, stages: [{limit: %d}, {pivot: {column: id, value: count()}}], to: {csv: {path: out, header: false}}`
	b.mustRun(fmt.Sprintf(job, 2000))
	wantText(t, b.read("out"), strings.Repeat("1,", 1999)+"1\n")
	_, err := b.run(fmt.Sprintf(job, 2001))
	wantError(t, err, `"id" has more than 2000 different values`, "filter")
}

func TestReportsOnAnEndlessInput(t *testing.T) {
	q := kafkaQueue(testserver.NewTopic(t, fakeKafka(t), 1))
	q.publish(`{"k":"a","o":{"n":1}}`, `{"k":"b","o":{"n":2}}`)
	b, from := newBench(t, books), `from: `+q.with("")+`, to: {csv: out}, stages: `
	const bank = `{join: {from: {csv: bank.csv}, on: {k: ref}`
	for _, stage := range []string{
		`{top: {n: 1, order: k}}`, `{over: {values: {n: rank()}}}`, `{pivot: {column: k, value: count()}}`,
		bank + `, how: right}}`, bank + `, how: full}}`,
	} {
		_, err := b.run(from + `[` + stage + `]`)
		wantError(t, err, "waits for the end of an input that has none", "stop_at_end")
	}
	for _, stages := range []string{bank + `}}`, bank + `}}, {limit: 1}`} {
		_, err := b.run(from + `[` + stages + `], memory: 64`)
		wantError(t, err, "bank.csv does not fit in memory", "raise the step's memory")
	}

	b.mustRun(from + `[{limit: 1}, {drop: o}, ` + bank + `}}], memory: 64`)
	wantText(t, b.read("out"), lines("k,paid|a,1|a,4"))
	b.mustRun(from + `[` + bank + `, how: left}}, {flatten: true}, {unpivot: {keep: k}}, {limit: 5}]`)
	wantText(t, b.read("out"), lines("k,name,value|a,o_n,1|a,paid,1|a,o_n,1|a,paid,4|b,o_n,2"))

	// A second input is read as far as it goes when the attempt starts.
	b.mustRun(`from: {csv: in.csv}, stages: [{limit: 2}, {join: {from: ` + q.with("") + `, stages: [{flatten: true}], on: k}}], to: {csv: out}`)
	wantText(t, b.read("out"), lines("id,k,x,o_n|1,a,10,1|2,b,2.50,2"))
	_, err := b.run(`from: {csv: in.csv}, stages: [{join: {from: ` + q.with("group: g") + `, on: k}}], to: {csv: out}`)
	wantError(t, err, "a join needs all messages", "group")
}

func TestJoinWithADatabase(t *testing.T) {
	b := sqlBench{newBench(t, books), "rows.db"}
	b.exec(`CREATE TABLE bank (ref TEXT, paid INTEGER); INSERT INTO bank VALUES ('b', 1), (NULL, 2), ('z', 3), ('b', 4)`)
	for _, memory := range []string{"", ", memory: 64"} {
		b.mustRun(b.with(`from: {csv: in.csv}, to: {csv: out}, stages: [{limit: 2},
			{join: {from: {sql: {DB, query: SELECT * FROM bank ORDER BY paid}}, on: {k: ref}, how: full}}]` + memory))
		wantText(t, b.read("out"), lines("id,k,x,paid|1,a,10,|2,b,2.50,1|2,b,2.50,4|,,,2|,z,,3"))
	}
}

func TestResumeRefusesAChangedSecondInput(t *testing.T) {
	const job = `from: {csv: in.csv}, to: {jsonl: out}, checkpoint_every: 1ns,
		stages: [{join: {from: {csv: regions.csv}, on: region, how: left}}]`
	for name, changed := range map[string]string{
		"a cell":   "Region,boss|north,Ann|south,Bob",
		"a key":    "Region,boss|north,Ann|east,Bo",
		"a row":    "Region,boss|north,Ann",
		"a column": "Region,chief|north,Ann|south,Bo",
	} {
		t.Run(name, func(t *testing.T) {
			b, store := newBench(t, someOrders(t, 2000)), &crashingStore{left: 1}
			slowed(b, store)
			var rows atomic.Int64
			slow := b.env.Progress
			b.env.Progress = func(p pipeline.Progress) { rows.Store(p.Rows); slow(p) }
			store.early = func() bool { return rows.Load() == 0 }
			_, err := b.run(job)
			wantError(t, err, "crash")

			store.left = 1 << 30
			b.write("regions.csv", lines(changed))
			_, err = b.run(job)
			wantError(t, err, "regions.csv, the second input of a join, has changed", "--fresh")
			b.write("regions.csv", shop["regions.csv"])
			if result := b.mustRun(job); result.Written != 2000 {
				t.Errorf("got %+v", result)
			}
		})
	}
}

// Small integers find their groups by a short cut, which must agree with the usual way as batches change between the two.
func TestGroupsOfSmallAndLargeIntegers(t *testing.T) {
	var input, want strings.Builder
	input.WriteString("k\n")
	want.WriteString("g,n\n")
	for _, key := range []int{3, 70_000, -5, 1 << 40, 0} {
		fmt.Fprintf(&want, "%d,%d\n", key, 40_000)
	}
	for range 2 {
		for _, key := range []int{3, 70_000, -5, 1 << 40, 0} {
			input.WriteString(strings.Repeat(fmt.Sprintln(key), 20_000))
		}
	}
	b := newBench(t, nil)
	b.write("keys.csv", input.String())
	b.mustRun(`from: {csv: keys.csv}, stages: [{set: {g: k * 1}}, {aggregate: {by: g, values: {n: count()}}}], to: {csv: out}`)
	wantText(t, b.read("out"), want.String())
}
