package step_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestUpsertChangesOnlyWhatAnObjectHas(t *testing.T) {
	changes := lines(`{"id":1,"age":7}|{"id":2,"name":"Bob"}|{"id":3,"gone":true}|{"id":4,"name":"Di"}|{"id":4,"age":1}|` +
		`{"id":5,"age":2}|{"id":2,"age":null}|{"id":3,"name":"back"}|{"id":4,"gone":true,"why":"x"}|{"id":1,"shoe":9}|{"age":3}`)
	onEachDatabase(t, files{"in.jsonl": changes}, func(b sqlBench) {
		b.exec(`CREATE TABLE people (id int PRIMARY KEY NOT NULL, name varchar(9) NOT NULL, age int DEFAULT 18);
			INSERT INTO people VALUES (1, 'Ann', 5), (2, 'Bo', 6), (3, 'Cy', 7)`)
		b.mustRun(b.with(`from: {jsonl: in.jsonl}, on_bad_row: {to: {csv: bad}},
			to: {sql: {DB, table: People, mode: upsert, delete_when: gone}}`))
		b.wantRows("people", "1,Ann,7|2,Bob,|3,back,18")
		wantParts(b, b.read("bad"), "in.jsonl,6,write", `no column ""shoe""`, "evolve", `lacks the key column ""id""`)
	})
}

const upsertFlattened = `from: {jsonl: in}, stages: [{flatten: true}%s], to: {sql: {DB, table: t, mode: upsert, key: id}}`

func TestAFlattenedUpsertChangesOnlyWhatARowHas(t *testing.T) {
	rows := []string{
		`{"id":1,"name":"new"}`, `{"id":2,"address":{"city":"Rome"}}`, `{"id":3,"address":null}`,
		`{"id":4,"address":{"geo":null}}`, `{"id":5,"address":{},"name":null}`, `{"id":6}`,
	}
	onEachDatabase(t, nil, func(b sqlBench) {
		b.env.Store = nil
		b.exec(`CREATE TABLE t (id int PRIMARY KEY, name varchar(9) DEFAULT 'anon', town varchar(9), address_geo_lat int, address_note varchar(9))`)
		// The result is the same if each row comes on a night of its own.
		for _, nights := range [][]string{{strings.Join(rows, "\n")}, rows} {
			b.exec(`DELETE FROM t; INSERT INTO t VALUES (1, 'a', 'Oslo', 1, 'x'), (2, 'b', 'Oslo', 2, 'x'),
				(3, 'c', 'Oslo', 3, 'x'), (4, 'd', 'Oslo', 4, 'x'), (5, 'e', 'Oslo', 5, 'x')`)
			for _, night := range nights {
				b.write("in", night)
				b.mustRun(b.with(fmt.Sprintf(upsertFlattened, `, {rename: {address_city: town}}, {drop: address_note}`)))
			}
			b.wantRows("t", "1,new,Oslo,1,x|2,b,Rome,2,x|3,c,,,x|4,d,Oslo,,x|5,,,,x|6,anon,,,")
		}
	})
}

func TestAFlattenedObjectGetsNoColumnOfItsOwn(t *testing.T) {
	in := lines(`{"id":1,"a":null}|{"id":2,"a":{}}|{"id":3,"a":{"b":"x"}}|{"id":4}`)
	onEachDatabase(t, files{"in": in}, func(b sqlBench) {
		b.env.Store = nil
		b.exec(`CREATE TABLE evolved (id int)`)
		for table, options := range map[string]string{"made": "", "replaced": ", mode: replace", "evolved": ", evolve: true"} {
			b.mustRun(b.with(`from: {jsonl: in}, stages: [{flatten: true}], to: {sql: {DB, table: ` + table + options + `}}`))
			wantText(b, b.query("SELECT * FROM "+table+" ORDER BY 1"), lines("id,a_b|1,|2,|3,x|4,"))
		}
	})
}

func TestANullClearsNoMembersBesideItsOwnColumn(t *testing.T) {
	b := sqlBench{newBench(t, files{"in": `{"id":1,"name":null}`}), "rows.db"}
	b.exec(`CREATE TABLE t (id int PRIMARY KEY, name text, name_suffix text); INSERT INTO t VALUES (1, 'Al', 'Jr')`)
	job := b.with(fmt.Sprintf(upsertFlattened, ""))
	b.mustRun(strings.Replace(job, "true", "{separator: __}", 1))
	wantText(t, strings.Join(b.notices, "\n"), "")
	b.mustRun(job)
	wantParts(t, strings.Join(b.notices, "\n"), `keeps its stored "name_suffix"`, "remove its own column", "separator: __")
	b.wantRows("t", "1,,Jr")
	b.exec(`ALTER TABLE t DROP COLUMN name`)
	b.mustRun(job)
	b.wantRows("t", "1,")
	wantParts(t, strings.Join(b.notices, "\n"), `takes "name_suffix" for its members`, "separator: __")
}

func TestANullObjectDoesNotClearAKeyThatLooksLikeItsMember(t *testing.T) {
	in := lines(`{"id":1,"address":null}|{"id":2,"address":{"city":"Rome"},"address_verified":0}`)
	onEachDatabase(t, files{"in": in}, func(b sqlBench) {
		b.env.Store = nil
		b.exec(`CREATE TABLE t (id int PRIMARY KEY, address_city varchar(9), address_verified int); INSERT INTO t VALUES (1, 'Oslo', 1)`)
		job := b.with(fmt.Sprintf(upsertFlattened, ""))
		_, err := b.run(job)
		wantError(b, err, `"address_verified" looks like one and is a key of its own`, "separator: __")
		b.wantRows("t", "1,Oslo,1")

		b.exec(`ALTER TABLE t RENAME COLUMN address_city TO address__city`)
		b.notices = nil
		b.mustRun(strings.Replace(job, "true", "{separator: __}", 1))
		wantText(b, strings.Join(b.notices, "\n"), "")
		b.wantRows("t", "1,,1|2,Rome,0")
	})
}

func TestAKeyThatIsAnObjectOnlySometimesGetsAWarning(t *testing.T) {
	const cure = `set: {"v": 'get(row, "v")', "v_k": 'get(row, "v_k")'}`
	for in, want := range map[string]string{
		lines(`{"id":1,"v":"y"}|{"id":2,"v":{"k":2}}`): "1,y,|2,,2",
		lines(`{"id":2,"v":{"k":2}}`):                  "1,,1|2,,2",
	} {
		b := sqlBench{newBench(t, files{"in": in, "own": `{"id":1,"v":"y"}` + "\n" + `{"id":2,"v_k":2}`}), "rows.db"}
		b.exec(`CREATE TABLE t (id int PRIMARY KEY, v text, v_k int); INSERT INTO t VALUES (1, NULL, 1), (2, 'x', NULL)`)
		b.mustRun(b.with(fmt.Sprintf(upsertFlattened, "")))
		if len(b.notices) != 1 {
			t.Fatalf("the notices are %q", b.notices)
		}
		wantParts(t, b.notices[0], `column "v" beside "v_k"`, cure)

		b.notices = nil
		b.mustRun(b.with(fmt.Sprintf(upsertFlattened, ", {"+cure+"}")))
		wantText(t, strings.Join(b.notices, "\n"), "")
		b.wantRows("t", want)

		b.notices = nil
		b.mustRun(strings.Replace(b.with(fmt.Sprintf(upsertFlattened, "")), "jsonl: in", "jsonl: own", 1))
		wantText(t, strings.Join(b.notices, "\n"), "")
	}
}

func TestAFailedDeleteWhenIsNamed(t *testing.T) {
	b := sqlBench{newBench(t, files{"in": lines(`{"id":1,"gone":true}|{"id":2,"gone":1}`)}), "rows.db"}
	_, err := b.run(b.with(`from: {jsonl: in}, to: {sql: {DB, table: t, mode: upsert, key: id, delete_when: gone}}`))
	wantError(t, err, `in:2: write: delete_when "gone": column "gone" holds 1, which is not true or false`)
}

func TestTruthsGoIntoNumbersAndWordsIntoBooleans(t *testing.T) {
	in := lines(`{"id":1,"n":true,"b":"Yes"}|{"id":2,"n":false,"b":"off"}|{"id":3,"n":true,"b":1}`)
	onEachDatabase(t, files{"in": in}, func(b sqlBench) {
		b.exec(`CREATE TABLE t (id int, n int, b boolean)`)
		b.mustRun(b.with(`from: {jsonl: in}, to: {sql: {DB, table: t}}`))
		wantText(b, b.query("SELECT n FROM t WHERE b ORDER BY id"), lines("n|1|1"))
		wantText(b, b.query("SELECT n FROM t WHERE NOT b"), lines("n|0"))
	})
}

func TestAbsentKeysGetDefaultsOnInsert(t *testing.T) {
	onEachDatabase(t, files{"in.jsonl": lines(`{"id":1}|{"id":2,"a":null,"b":3}|{"id":3}|{"a":4,"id":4}`)}, func(b sqlBench) {
		b.exec(`CREATE TABLE t (id int, a int DEFAULT 9, b int)`)
		b.mustRun(b.with(`from: {jsonl: in.jsonl}, to: {sql: {DB, table: t}}`))
		b.wantRows("t", "1,9,|2,,3|3,9,|4,4,")
	})
}

func TestEvolveAddsAndWidensColumns(t *testing.T) {
	onEachDatabase(t, files{"in.jsonl": lines(`{"id":1,"s":"ab"}|{"id":5000000000,"s":"abcdef","tag":"x"}`)}, func(b sqlBench) {
		b.exec(`CREATE TABLE t (id int, s varchar(2))`)
		_, err := b.run(b.with(`from: {jsonl: in.jsonl}, to: {sql: {DB, table: t}}`))
		wantError(b, err, "evolve")
		b.env.Store = nil
		b.mustRun(b.with(`from: {jsonl: in.jsonl}, to: {sql: {DB, table: t, evolve: true}}`))
		b.wantRows("t", "1,ab,|5000000000,abcdef,x")
		wantParts(b, strings.Join(b.notices, "\n"), `evolve adds the column "tag"`)
	})
}

func TestANewTableSuitsItsLateRows(t *testing.T) {
	rows := strings.Repeat(`{"n":1,"code":2}`+"\n", 40_000) + `{"n":12345678901234567890.5,"code":"02134","late":true}` + "\n"
	onEachDatabase(t, files{"in.jsonl": rows}, func(b sqlBench) {
		b.mustRun(b.with(`from: {jsonl: in.jsonl}, to: {sql: {DB, table: t}}`))
		wantText(b, b.query("SELECT n, code, count(*) AS c FROM t GROUP BY n, code ORDER BY c"),
			lines("n,code,c|12345678901234567890.5,02134,1|1,2,40000"))
		wantText(b, b.query("SELECT count(late) AS c FROM t"), lines("c|1"))
	})
}

func TestKeysComeFromTheTables(t *testing.T) {
	onEachDatabase(t, nil, func(b sqlBench) {
		b.exec(`CREATE TABLE src (a int, b int, v int, PRIMARY KEY (a, b)); INSERT INTO src VALUES (1, 1, 1), (1, 2, 2)`)
		const copyAll = `from: {sql: {DB, table: SRC}}, to: {sql: {DB, table: copied, mode: upsert}}`
		b.mustRun(b.with(copyAll))
		b.exec("UPDATE src SET v = 9 WHERE b = 2")
		b.mustRun(b.with(copyAll))
		wantText(b, b.query("SELECT * FROM copied ORDER BY b"), lines("a,b,v|1,1,1|1,2,9"))

		b.write("in.csv", lines("a|1"))
		_, err := b.run(b.with(`from: {csv: in.csv}, to: {sql: {DB, table: other, mode: upsert}}`))
		wantError(b, err, "set key")
	})
}

func TestTextGoesIntoADateByTheOrderOfItsFile(t *testing.T) {
	onEachDatabase(t, files{"in.csv": lines("d|03/04/2026")}, func(b sqlBench) {
		b.exec("CREATE TABLE t (d date)")
		_, err := b.run(b.with(`from: {csv: in.csv}, to: {sql: {DB, table: t}}`))
		wantError(b, err, "date_order")
		b.mustRun(b.with(`from: {csv: {path: in.csv, date_order: dmy}}, to: {sql: {DB, table: t}}`))
		b.wantRows("t", "2026-04-03")
	})
}

func TestRowsBeforeAWideningKeepTheirDigits(t *testing.T) {
	onEachDatabase(t, files{"in.jsonl": lines(`{"n":0.00001}|{"n":12345678901234567890.5}`)}, func(b sqlBench) {
		b.exec("CREATE TABLE t (n numeric(9,5))")
		b.mustRun(b.with(`from: {jsonl: in.jsonl}, to: {sql: {DB, table: t, evolve: true}}`))
		b.wantRows("t", "0.00001|12345678901234567890.5")
	})
}

func TestBytesThatHaveBeenText(t *testing.T) {
	onEachDatabase(t, files{"in.jsonl": lines(`{"p":"AP8="}`)}, func(b sqlBench) {
		b.mustRun(b.with(`from: {jsonl: {path: in.jsonl, types: {p: bytes}}}, to: {sql: {DB, table: a}}`))
		b.mustRun(b.with(`from: {sql: {DB, table: a, key: p}}, stages: [{jq: .}], to: {sql: {DB, table: b, mode: replace}}`))
		b.mustRun(b.with(`from: {sql: {DB, table: b, key: p}}, stages: [{jq: .}], to: {sql: {DB, table: a, mode: replace}}`))
		wantText(b, b.query("SELECT p, length(p) AS n FROM a"), lines("p,n|AP8=,2"))

		b.notices = nil
		b.mustRun(b.with(`from: {jsonl: in.jsonl}, to: {sql: {DB, table: a}}`))
		wantParts(b, strings.Join(b.notices, "\n"), "if it is base64")
	})
}

func TestAMisspeltDeleteWhenWarns(t *testing.T) {
	onEachDatabase(t, files{"in.jsonl": lines(`{"id":1}|{"id":2,"deleted":true}`)}, func(b sqlBench) {
		for test, warns := range map[string]bool{"deleted": false, "delted": true} {
			b.notices, b.env.Store = nil, nil
			b.mustRun(b.with(`from: {jsonl: in.jsonl}, to: {sql: {DB, table: t, mode: upsert, key: id, delete_when: ` + test + `}}`))
			if said := strings.Join(b.notices, "\n"); strings.Contains(said, "no row has had") != warns {
				b.Errorf("of %s it said %q", test, said)
			}
		}
	})
}
