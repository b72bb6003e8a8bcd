package database

import (
	"testing"

	"github.com/millrace/millrace/internal/testutil/actiontest"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

func TestStatements(t *testing.T) {
	for name, database := range map[string]func(testing.TB) string{
		"sqlite":   func(testing.TB) string { return "odd?name#1.db" },
		"postgres": testserver.Postgres,
	} {
		t.Run(name, func(t *testing.T) {
			r := actiontest.New(t, Actions())
			r.Inputs = map[string]any{"db": database(t), "text": actiontest.Awkward}
			const on = `database: "${{ inputs.db }}", `
			r.Want("sql.exec", `{`+on+`sql: "CREATE TABLE t (id bigint PRIMARY KEY, price numeric, ok boolean, note text, tags json)"}`, `{affected: 0}`)
			r.Want("sql.exec", `{`+on+`sql: "INSERT INTO t VALUES ($1, $2, $3, $4, $5), (1, NULL, false, $6, NULL)", args: [9007199254740993, 1.25, true, "${{ inputs.text }}", [1, a], null]}`, `{affected: 2}`)
			r.Want("sql.query", `{`+on+`sql: "SELECT id, price, ok, tags FROM t WHERE note = $1 OR note IS NULL ORDER BY id", args: ["${{ inputs.text }}"]}`,
				`{rows: [{id: 1, price: null, ok: false, tags: null}, {id: 9007199254740993, price: 1.25, ok: true, tags: [1, a]}]}`)

			r.FailsForGood("sql.exec", `{`+on+`sql: "DELETE FROM t WHERE id > 1; INSERT INTO t (id) VALUES (1)"}`, "constraint")
			r.Want("sql.query", `{`+on+`sql: "SELECT count(*) AS n FROM t"}`, `{rows: [{n: 2}]}`)
			r.Want("sql.query", `{`+on+`sql: "SELECT id FROM t WHERE id < 0"}`, `{rows: []}`)
			_ = r.Error("sql.query", `{`+on+`sql: "SELECT * FROM t", max_output: 20}`, "raise max_output")
			_ = r.Error("sql.query", `{`+on+`sql: "SELECT id, id FROM t"}`, "rename one with AS")
			_ = r.Error("sql.query", `{`+on+`sql: "SELECT * FROM missing"}`, "missing")
		})
	}
}

func TestMistakes(t *testing.T) {
	r := actiontest.New(t, Actions())
	r.Refused("sql.query", `{database: a.db, sql: "SELECT ${{ inputs.x }}"}`, "may hold no template")
	_ = r.Error("sql.query", `{database: absent.db, sql: "SELECT 1"}`, "check its path")
	_ = r.Error("sql.exec", `{database: "oracle://user:hunter2@host/db", sql: "SELECT 1"}`, "must be a postgres:// or mysql://")
	_ = r.Error("sql.exec", `{database: "postgres://user:hunter2@:port/db", sql: "SELECT 1"}`, "URL is not valid")
}
