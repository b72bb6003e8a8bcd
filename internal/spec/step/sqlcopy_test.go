package step_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

func TestEveryTypeSurvivesACopyAndTheWayBack(t *testing.T) {
	pairs := [][2]*system{{latin1System, postgresSystem}, {postgresSystem, latin1System}}
	for _, from := range []*system{postgresSystem, mysqlSystem, sqliteSystem} {
		for _, to := range []*system{postgresSystem, mysqlSystem, sqliteSystem} {
			pairs = append(pairs, [2]*system{from, to})
		}
	}
	for _, pair := range pairs {
		t.Run(pair[0].name+" to "+pair[1].name, func(t *testing.T) {
			t.Parallel()
			home, away := openPlace(t, pair[0]), openPlace(t, pair[1])
			rows := home.specimens()
			home.create("original", rows)
			home.create("returned", nil)

			lost := copyTable(t, home, "original", away, "created")
			for id, reason := range lost {
				if row := rows[id]; reason == "" || !row.isBeyond(away.system) {
					t.Errorf("the row with %.200s is a bad row: %q", row, reason)
				}
			}
			wantSameMeaning(home, away, keptRows(lost))
			if home.system == away.system {
				wantText(t, away.rowsOf(away.typesOf("created")), home.rowsOf(home.typesOf("original")))
			}

			for id, reason := range copyTable(t, away, "created", home, "returned") {
				t.Errorf("the row with %.200s did not come back: %s", rows[id], reason)
				lost[id] = reason // or every column would report it again
			}
			wantText(t, home.rowsOf("SELECT count(*) FROM returned"), fmt.Sprintln(len(rows)-len(lost)))
			for _, c := range home.columns {
				home.wantReturned(c, c.shownAfter(home.system, away.system), keptRows(lost))
			}
		})
	}
}

var beyondParquet = regexp.MustCompile(` BC|294276-|-00|"price":"'NaN|"flag":"(-1|2)`)

func TestEveryTypeSurvivesParquet(t *testing.T) {
	for _, s := range []*system{postgresSystem, mysqlSystem} {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			home := openPlace(t, s)
			rows := home.specimens()
			home.create("original", rows)
			home.create("returned", nil)
			// Numbers of any length, with NaN among them, have no type there.
			kept := slices.DeleteFunc(slices.Clone(home.columns), func(c column) bool { return c.name == "unbounded" })
			names := "id"
			for _, c := range kept {
				names += ", " + c.name
			}
			file := fmt.Sprintf(`parquet: %q`, filepath.Join(t.TempDir(), "all.parquet"))
			lost := copyRows(t, home.table("original"), "{"+file+", stages: [{select: ["+names+"]}]}")
			for id, reason := range lost {
				if !beyondParquet.MatchString(fmt.Sprint(rows[id])) {
					t.Errorf("the row with %.200s is a bad row: %s", rows[id], reason)
				}
			}
			for id, reason := range copyRows(t, "{"+file+"}", home.table("returned")) {
				t.Errorf("the row with %.200s did not come back: %s", rows[id], reason)
			}
			for _, c := range kept {
				home.wantReturned(c, c.shownAfter(s, s), keptRows(lost))
			}
			copyRows(t, "{"+file+"}", home.table("created"))
			wantParts(t, home.rowsOf(home.typesOf("created")), "small smallint", "big bigint", "(12,2)", "day date")
		})
	}
}

func (p place) table(name string) string {
	return fmt.Sprintf(`{sql: {database: %q, table: %s}}`, p.database, name)
}

// copyTable returns the reason for each bad row, by its id.
func copyTable(t *testing.T, from place, source string, to place, target string) map[int]string {
	t.Helper()
	return copyRows(t, fmt.Sprintf(`{sql: {database: %q, table: %s, key: id}}`, from.database, source), to.table(target))
}

func copyRows(t *testing.T, from, to string) map[int]string {
	t.Helper()
	b := newBench(t, nil)
	b.env.Store = stream.Dir(t.TempDir())
	result := b.mustRun(`from: ` + from + `, to: ` + to + `, on_bad_row: {to: {jsonl: bad.jsonl}}`)
	reasons := map[int]string{}
	written, _ := os.ReadFile(filepath.Join(b.env.Dir, "bad.jsonl")) // the count below tells
	for line := range strings.Lines(string(written)) {
		var bad struct {
			Row    struct{ ID int }
			Reason string
		}
		check.OK(t, json.Unmarshal([]byte(line), &bad))
		reasons[bad.Row.ID] = bad.Reason
	}
	if int(result.Rejected) != len(reasons) || result.Read != result.Written+result.Rejected {
		t.Errorf("%+v, and %d bad rows were written", result, len(reasons))
	}
	return reasons
}

// keptRows returns a condition for the rows that are not lost.
func keptRows(lost map[int]string) string {
	ids := "-1"
	for _, id := range slices.Sorted(maps.Keys(lost)) {
		ids += fmt.Sprint(", ", id)
	}
	return "id NOT IN (" + ids + ")"
}

func (p place) wantReturned(c column, shown, kept string) {
	p.Helper()
	original := fmt.Sprintf("SELECT id, %s FROM original WHERE %s", shown, kept)
	returned := fmt.Sprintf("SELECT id, %s FROM returned", shown)
	missing, strange := p.rowsOf(original+" EXCEPT "+returned), p.rowsOf(returned+" EXCEPT "+original)
	if missing+strange != "" {
		p.Errorf("the column %s %s had\n%.600s\nand came back with\n%.600s", c.name, c.definition, missing, strange)
	}
}

// wantSameMeaning looks at the copy itself, as a mistake on the way there may be undone on the way back.
func wantSameMeaning(home, away place, kept string) {
	home.Helper()
	for _, c := range home.columns {
		if c.meaning == noMeaning {
			continue
		}
		ask := func(p place, table string) []string {
			spelt := strings.ReplaceAll(p.spellings[c.meaning], "@", c.name)
			query := fmt.Sprintf("SELECT id, %s FROM %s WHERE %s ORDER BY id", spelt, table, kept)
			return strings.Split(p.rowsOf(query), "\n")
		}
		want, got := ask(home, "original"), ask(away, "created")
		if len(got) != len(want) {
			home.Fatalf("the copy has %d rows, want %d", len(got)-1, len(want)-1)
		}
		for i := range want {
			if got[i] != want[i] {
				home.Errorf("in the copy, the column %s has %.200s, want %.200s", c.name, got[i], want[i])
				break
			}
		}
	}
}
