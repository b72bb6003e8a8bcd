//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
)

// changeColumns are in the order in which the changes begin to have them.
var changeColumns = []string{"name", "n", "city", "score", "note", "visits"}

// irregularChanges returns JSON Lines, and the rows that a map has after them. The objects have any
// of the keys in any order, ever more keys, and ever longer values.
func irregularChanges(count int) (changes, rows string) {
	random, table := rand.New(rand.NewPCG(7, 0)), map[int]map[string]any{0: {"name": "old", "n": 1}}
	var lines strings.Builder
	for i := range count {
		id, op, age := 1+random.IntN(count/8), "put", 1+i*len(changeColumns)/count
		if random.IntN(4) == 0 { // so that one batch has several changes of a key
			id = 1 + random.IntN(5)
		}
		if table[id] == nil {
			table[id] = map[string]any{}
		}
		if random.IntN(8) == 0 {
			op = "delete"
		}
		pairs := []string{fmt.Sprintf(`"id":%d`, id), fmt.Sprintf(`"op":%q`, op)}
		for c, name := range changeColumns[:age] {
			var value any = random.Int64N(1 << (10 * age))
			if c%2 == 0 {
				value = strings.Repeat("é'", age) + fmt.Sprint(i%100)
			}
			switch random.IntN(6) {
			case 0, 1, 2:
				continue
			case 3:
				value = nil
			}
			table[id][name] = value
			pairs = append(pairs, fmt.Sprintf("%q:%s", name, check.Must(json.Marshal(value))))
		}
		if op == "delete" {
			delete(table, id)
		}
		random.Shuffle(len(pairs), func(a, b int) { pairs[a], pairs[b] = pairs[b], pairs[a] })
		lines.WriteString("{" + strings.Join(pairs, ",") + "}\n")
	}
	for _, id := range slices.Sorted(maps.Keys(table)) {
		rows += fmt.Sprint("\n", id)
		for _, name := range changeColumns {
			rows += strings.Replace(fmt.Sprint(",", table[id][name]), "<nil>", "NULL", 1)
		}
	}
	return lines.String(), rows[1:]
}

func TestUpsertOfIrregularChangesAgreesWithAMap(t *testing.T) {
	const sink = `to: {sql: {DB, table: t, mode: upsert, evolve: true, delete_when: op == "delete"}}`
	changes, rows := irregularChanges(4000)
	for name, pace := range map[string]string{
		"at once": "checkpoint_every: 1h",
		"killed":  "checkpoint_every: 1ms, stages: [{call: {action: crypto.uuid, into: made}}, {drop: made}]",
	} {
		flow := `steps: [{id: load, type: stream, config: {from: {jsonl: in.jsonl}, ` + pace + ", " + sink + "}}]"
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, flow, func(s site) {
				allowLookingIn(s.T, s.db, s.database)
				s.exec("CREATE TABLE t (id integer PRIMARY KEY, name varchar(4), n smallint)",
					"INSERT INTO t VALUES (0, 'old', 1)")
				s.write("in.jsonl", changes)
				if name == "killed" {
					killAtRandom(s.T, s.dir, s.db, func() {})
				}
				s.exits(0, "", runAsOne...)
				s.want("SELECT id, "+strings.Join(changeColumns, ", ")+" FROM t ORDER BY id", rows)
			})
		})
	}
}
