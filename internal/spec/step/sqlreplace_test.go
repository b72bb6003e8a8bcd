package step_test

import (
	"fmt"
	"strings"
	"testing"
)

const family = `CREATE TABLE c (id int PRIMARY KEY, name varchar(9) UNIQUE, note varchar(9) DEFAULT 'new');
	CREATE TABLE o (id int PRIMARY KEY, c int, CONSTRAINT o_of_c FOREIGN KEY (c) REFERENCES c (id) ON DELETE CASCADE);
	INSERT INTO c VALUES (1, 'a', 'old'), (2, 'b', 'old'), (3, 'c', 'old'); INSERT INTO o VALUES (10, 1), (11, 2)`

const replaceC = `from: {csv: c.csv}, to: {sql: {DB, table: c, mode: replace}}, on_bad_row: {to: {csv: bad}}`

func TestReplaceKeepsTheChildrenOfRowsThatStay(t *testing.T) {
	onEachDatabase(t, files{"c.csv": lines("id,name|2,B|4,c|1,A|2,twice|5,B")}, func(b sqlBench) {
		b.exec(family)
		if result := b.mustRun(b.with(replaceC)); result.Written != 3 || result.Rejected != 2 {
			b.Errorf("got %+v", result)
		}
		wantParts(b, b.read("bad"), "twice", "c.csv,5,write", "c.csv,6,write")
		b.wantRows("c", "1,A,new|2,B,new|4,c,new")
		b.wantRows("o", "10,1|11,2")

		b.write("c.csv", lines("id,name|1,z"))
		_, err := b.run(b.with(replaceC))
		wantError(b, err, "o_of_c", "which are unchanged")
		b.wantRows("c", "1,A,new|2,B,new|4,c,new")
		b.wantRows("o", "10,1|11,2")
	})
}

func TestReplaceMovesAUniqueValueBetweenParents(t *testing.T) {
	onEachDatabase(t, files{"c.csv": lines("id,name|1,b|2,z")}, func(b sqlBench) {
		b.exec(family)
		b.mustRun(b.with(replaceC))
		b.wantRows("c", "1,b,new|2,z,new")

		b.write("c.csv", lines("id,name|1,z|2,z"))
		_, err := b.run(b.with(replaceC))
		wantError(b, err, "o_of_c", "among the bad rows", "the database refused the row")
	})
}

func TestParentsAndChildrenAreReplacedTogether(t *testing.T) {
	onEachDatabase(t, files{"in.csv": lines("id,c|20,7|21,8|22,9")}, func(b sqlBench) {
		b.exec(family)
		b.mustRun(b.with(`from: {csv: in.csv}, on_bad_row: {to: {sql: {DB, table: rejects, mode: replace}}}, to: [
			{sql: {DB, table: o, mode: replace}},
			{sql: {DB, table: c, mode: replace}, stages: [{filter: c < 9}, {select: c}, {rename: {c: id}}]}]`))
		b.wantRows("c", "7,,new|8,,new")
		b.wantRows("o", "20,7|21,8")
		wantText(b, b.query("SELECT line, stage FROM rejects"), lines("line,stage|4,write"))
	})
}

func TestReplaceTakesChildrenBeforeTheirParents(t *testing.T) {
	const staff = 60
	csv, want := "id,boss\n", ""
	for id := 1; id <= staff; id++ {
		row := fmt.Sprintf("%d,%d", id, min(id+1, staff))
		csv, want = csv+row+"\n", want+row+"|"
	}
	onEachDatabase(t, files{"in.csv": csv + "99,98\n"}, func(b sqlBench) {
		b.exec(`CREATE TABLE e (id int PRIMARY KEY, boss int, FOREIGN KEY (boss) REFERENCES e (id) ON DELETE CASCADE);
			CREATE TABLE desk (e int, FOREIGN KEY (e) REFERENCES e (id) ON DELETE CASCADE);
			INSERT INTO e VALUES (71, NULL), (70, 71), (5, 70)`)
		for _, desks := range []string{"INSERT INTO desk VALUES (5)", "DELETE FROM desk"} {
			b.exec(desks)
			before := b.query("SELECT * FROM desk")
			result := b.mustRun(b.with(`from: {csv: in.csv}, to: {sql: {DB, table: e, mode: replace}}, on_bad_row: skip`))
			if result.Rejected != 1 {
				b.Errorf("got %+v", result)
			}
			b.wantRows("e", strings.TrimSuffix(want, "|"))
			wantText(b, b.query("SELECT * FROM desk"), before)
		}
	})
}

func TestReplaceWithOnlyBadRowsKeepsTheOldOnes(t *testing.T) {
	onEachDatabase(t, files{"c.csv": lines("id|1|2")}, func(b sqlBench) {
		b.exec("CREATE TABLE c (id int CHECK (id > 5)); INSERT INTO c VALUES (7)")
		for _, stages := range []string{"", "{check: {large: id > 5}}"} {
			_, err := b.run(b.with(replaceC + ", stages: [" + stages + "]"))
			wantError(b, err, "every row", "allow_empty")
			b.wantRows("c", "7")
		}
		b.mustRun(b.with(strings.Replace(replaceC, "replace", "replace, allow_empty: true", 1)))
		wantText(b, b.query("SELECT count(*) AS n FROM c"), lines("n|0"))
	})
}
