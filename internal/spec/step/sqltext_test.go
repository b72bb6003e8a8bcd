package step_test

import (
	"strings"
	"testing"
)

// said returns the notices since it was last called.
func (b sqlBench) said() string {
	notices := strings.Join(b.notices, "\n")
	b.notices = nil
	return notices
}

func TestAColumnThatBecomesTextLateHasOneSpellingOrAWarning(t *testing.T) {
	in := strings.Repeat(`{"n":1e3,"b":true}`+"\n", 70_000) + `{"n":"007","b":"maybe"}` + "\n"
	onEachDatabase(t, files{"in": in}, func(b sqlBench) {
		b.mustRun(b.with(`from: {jsonl: in}, to: {sql: {DB, table: t}}`))
		if b.isMySQL() { // whose rows wait for the checkpoint
			wantText(b, b.query("SELECT DISTINCT n, b FROM t ORDER BY n"), lines("n,b|007,maybe|1e3,true"))
		} else {
			wantParts(b, b.said(), `column "n" has become text`, "set types: {n: string}")
		}
		for table, cure := range map[string]string{
			"declared": `from: {jsonl: {path: in, types: {n: string, b: string}}}`,
			"computed": `from: {jsonl: in}, stages: [{set: {n: string(n), b: string(b)}}]`,
		} {
			b.said()
			b.mustRun(b.with(cure + `, to: {sql: {DB, table: ` + table + `}}`))
			if said := b.said(); strings.Contains(said, "has become text") {
				b.Error(said)
			}
			wantText(b, b.query("SELECT DISTINCT n, b FROM "+table+" ORDER BY n"), lines("n,b|007,maybe|1e3,true"))
		}
	})
}

func TestATableMadeOfNoRowsHasTheDeclaredTypesOrAWarning(t *testing.T) {
	onEachDatabase(t, files{"a.csv": lines("id,amount")}, func(b sqlBench) {
		b.mustRun(b.with(`from: {csv: a.csv}, to: {sql: {DB, table: t}}`))
		wantParts(b, b.said(), "no row to tell its types", `"amount"`, "set types")
		b.exec("DROP TABLE t")
		b.mustRun(b.with(`from: {csv: {path: a.csv, types: {id: string, amount: decimal}}}, to: {sql: {DB, table: t}}`))
		wantText(b, b.said(), "")
		b.write("b.csv", lines("id,amount|a,9.5|b,10"))
		b.mustRun(b.with(`from: {csv: b.csv}, to: {sql: {DB, table: t}}`))
		wantText(b, b.query("SELECT id FROM t ORDER BY amount"), lines("id|a|b"))
	})
}

func TestADeclaredStringKeepsItsSpellingOrGetsAWarning(t *testing.T) {
	inputs := files{"a.csv": lines("id,v|1,2.5"), "b.csv": lines("id,v|2,1.1|3,1.10|4,1e3"), "c.csv": lines("id,v|5,1.10b")}
	onEachDatabase(t, inputs, func(b sqlBench) {
		b.env.Store = nil
		job := func(file, types, options string) string {
			return b.with(`from: {csv: {path: ` + file + `, types: ` + types + `}}, to: {sql: {DB, table: t` + options + `}}`)
		}
		b.mustRun(job("a.csv", "{v: decimal}", ""))
		b.mustRun(job("a.csv", "{v: string}", ""))
		b.mustRun(job("b.csv", "string", ", evolve: true"))
		wantText(b, b.said(), "")

		b.mustRun(job("b.csv", "{v: string}", ""))
		wantParts(b, b.said(), `"v" is declared string`, `"1.10"`, "have evolve make the column text")
		if b.database != "rows.db" {
			_, err := b.run(job("c.csv", "{v: string}", ""))
			wantError(b, err, "evolve widens the column")
		}

		b.exec("DELETE FROM t WHERE id > 1")
		b.mustRun(job("b.csv", "{v: string}", ", evolve: true"))
		wantParts(b, b.said(), `evolve widens the column "v"`, `"v" has become text`)
		b.wantRows("t", "1,2.5|1,2.5|2,1.1|3,1.10|4,1e3")
	})
}

func TestADeclaredStringIsConvertedWhereItsColumnCannotChange(t *testing.T) {
	b := sqlBench{newBench(t, files{"in": lines("id,v|1,x|2,1.10")}), "rows.db"}
	b.exec("CREATE TABLE t (id int CHECK (id > 0), v numeric)")
	b.mustRun(b.with(`from: {csv: {path: in, types: {v: string}}}, to: {sql: {DB, table: t, evolve: true}}`))
	wantParts(t, b.said(), `"1.10" is converted`, "; make the column text")
	b.wantRows("t", "1,x|2,1.1")
}

func TestAStringThatIsDeclaredForARetryChangesTheNewTable(t *testing.T) {
	onEachDatabase(t, files{"in": "id,v\n" + strings.Repeat("1,1.10\n", 600) + "2,1.10\n3,1.10b\n"}, func(b sqlBench) {
		slowed(b.bench, &namedStore{crashingStore{left: 2}})
		const to = `{sql: {DB, table: t}}`
		_, err := b.failAtRow(-1, `{csv: {path: in, types: {v: decimal}}}`, to)
		wantError(b, err, "1.10b")
		if _, err := b.failAtRow(-1, `{csv: {path: in, types: {v: string}}}`, to); err != nil {
			b.Fatal(err)
		}
		wantParts(b, b.said(), `"v" has become text`)
		wantText(b, b.query("SELECT v FROM t WHERE id > 1 ORDER BY id"), lines("v|1.10|1.10b"))
	})
}
