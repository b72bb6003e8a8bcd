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
