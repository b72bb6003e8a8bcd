package mysql_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/testutil/check"
)

var (
	insert  = sqlio.Target{}
	upsert  = sqlio.Target{Upsert: true}
	replace = sqlio.Target{Replace: true}
	evolve  = sqlio.Target{Evolve: true}
)

func TestAnEngineWithoutTransactionsIsRefused(test *testing.T) {
	t := newTester(test)
	t.exec("CREATE TABLE t (id int) ENGINE MyISAM")
	_, err := t.tryLoad(insert, `{"id":1}`)
	t.wantError(err, "ENGINE = InnoDB")

	t.exec("RENAME TABLE t TO below", "CREATE VIEW t AS SELECT * FROM below")
	_, err = t.tryLoad(insert, `{"id":1}`)
	t.wantError(err, "ALTER TABLE `below`")

	_, err = sqlio.OpenLog(t.Context(), t.db, "job", sqlio.Home{Table: "below"})
	t.wantError(err, "ENGINE = InnoDB")
}

func TestANewTableKeepsKeysApart(test *testing.T) {
	t := newTester(test)
	rows := []string{`{"k":"E","n":1}`, `{"k":"e","n":1}`, `{"k":"e ","n":1}`, `{"k":"é","n":1}`}
	check.OK(t, t.load(sqlio.Target{Upsert: true, Key: []string{"k", "n"}}, rows...))
	t.want(t.show("t", "k"), strings.Join(rows, " "))
}

func TestKeysThatTieAreNoticed(test *testing.T) {
	t := newTester(test)
	t.exec("CREATE TABLE t (k varchar(5) PRIMARY KEY, n int, more int)")
	t.wantError(t.load(upsert, `{"k":"a","n":1}`, `{"k":"A","n":2}`), "collation")
	t.want(t.show("t"), `{"k":"a","n":2,"more":null}`)
}

func TestAnIDOfZeroStays(test *testing.T) {
	t := newTester(test)
	t.exec("CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, n int, twice int AS (n * 2))")
	check.OK(t, t.load(insert, `{"id":0,"n":1,"twice":7}`))
	t.want(t.show("t"), `{"id":0,"n":1,"twice":2}`)
}

func TestAnUpsertFindsARowByItsKeyAlone(test *testing.T) {
	t := newTester(test)
	t.exec("CREATE TABLE t (id int PRIMARY KEY, mail varchar(9) NOT NULL UNIQUE, n int)",
		"INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2), (5, 'e', 5)")
	refusals := t.load(upsert, `{"id":3,"mail":"a","n":3}`, `{"id":2,"n":20}`, `{"id":4,"mail":"d","n":4}`, `-{"id":5}`)
	t.wantError(refusals, "Duplicate entry 'a'")
	t.want(t.ask("SELECT GROUP_CONCAT(id, mail, n ORDER BY id) FROM t"), "1a1,2b20,4d4")

	t.exec("DROP TABLE t", "CREATE TABLE t (k varchar(9), n int, PRIMARY KEY (k(2)))")
	t.wantError(t.load(upsert, `{"k":"abc","n":1}`, `{"k":"abd","n":2}`), "Duplicate")
	t.want(t.show("t"), `{"k":"abc","n":1}`)
}

func TestConstraintsAndTriggersRefuseOnlyTheirRows(test *testing.T) {
	t := newTester(test)
	t.exec("CREATE TABLE t (id int PRIMARY KEY CHECK (id <> 2), up int, FOREIGN KEY (up) REFERENCES t (id))",
		"CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW IF new.id = 3 THEN "+
			"SIGNAL SQLSTATE '77777' SET MESSAGE_TEXT = 'not three'; END IF")
	refusals := t.load(insert, `{"id":1}`, `{"id":2}`, `{"id":3}`, `{"id":4,"up":9}`, `{"up":1}`, `{"id":5,"up":1}`)
	t.wantError(refusals, "not three")
	t.want(t.ask("SELECT GROUP_CONCAT(id ORDER BY id) FROM t"), "1,5")
}

func TestManyRowsAreRefusedAsFewAre(test *testing.T) {
	t := newTester(test)
	t.exec("CREATE TABLE t (id int PRIMARY KEY CHECK (id >= 0), up int, n int NOT NULL, " +
		"FOREIGN KEY (up) REFERENCES t (id))")
	var rows, lacking []string
	for id := range 300 {
		rows = append(rows, fmt.Sprintf(`{"id":%d,"up":null,"n":1}`, id))
		lacking = append(lacking, fmt.Sprintf(`{"id":%d}`, 1000+id))
	}
	for bad, reason := range map[string]string{
		`{"id":1,"up":null,"n":1}`:      "Duplicate",
		`{"id":-1,"up":null,"n":1}`:     "refused",
		`{"id":300,"up":999,"n":1}`:     "foreign key",
		`{"id":300,"up":null,"n":null}`: "cannot be null",
	} {
		t.exec("DELETE FROM t")
		refusals := t.load(insert, append(rows, bad)...)
		t.wantError(refusals, reason)
		if count := t.ask("SELECT count(*) FROM t"); count != "300" {
			t.Errorf("with %s the table has %s rows; the refusals are %.300v", bad, count, refusals)
		}
	}
	t.wantError(t.load(insert, lacking...), "default value")
	t.want(t.ask("SELECT count(*) FROM t"), "300")
}

func TestAPoolOfOneIsToldThatItCannotCreateATable(test *testing.T) {
	t := newTester(test)
	t.db.SetMaxOpenConns(1)
	_, err := t.tryLoad(insert, `{"id":1}`)
	t.wantError(err, "SetMaxOpenConns")
}

func TestReplaceSparesTheChildren(test *testing.T) {
	t := newTester(test)
	t.exec("CREATE TABLE t (id int PRIMARY KEY, up int, n int DEFAULT 7, FOREIGN KEY (up) REFERENCES t (id))",
		"CREATE TABLE child (t int, FOREIGN KEY (t) REFERENCES t (id) ON DELETE CASCADE)",
		"INSERT INTO t VALUES (1, NULL, 1), (2, 1, 2), (3, 2, 3)", "INSERT INTO child VALUES (2)")
	_, err := t.tryLoad(replace, `{"id":1}`)
	t.wantError(err, "child_ibfk_1")
	check.OK(t, t.load(replace, `{"id":2,"up":4}`, `{"id":4}`))
	t.want(t.show("t", "id"), `{"id":2,"up":4,"n":7} {"id":4,"up":null,"n":7}`)
	t.want(t.show("child"), `{"t":2}`)
}

func TestEvolveKeepsWhatAColumnHad(test *testing.T) {
	t := newTester(test)
	t.exec("CREATE TABLE t (n int NOT NULL DEFAULT 7 COMMENT 'kept', s varchar(1), d decimal(65,30))",
		"INSERT INTO t VALUES (1, 'a', 100)")
	const wide = `{"n":5000000000,"s":"abc","d":"0.0000000000000000000000000000001","new":"😀"}`
	t.wantError(t.load(evolve, wide, `{"s":"b"}`), "widens")
	t.want(t.show("t", "n"), `{"n":1,"s":"a","d":"100","new":null} {"n":7,"s":"b","d":null,"new":null} `+wide)
}

func TestARowMayFillAPacket(test *testing.T) {
	t := withPool(test, "interpolateParams=true&maxAllowedPacket=0")
	t.exec("CREATE TABLE t (id int PRIMARY KEY, v longtext)")
	packet, err := strconv.Atoi(t.ask("SELECT @@max_allowed_packet"))
	check.OK(t, err)
	large := fmt.Sprintf(`{"id":1,"v":"\\%s"}`, strings.Repeat("'", packet*3/4))
	tooLarge := fmt.Sprintf(`{"id":2,"v":"%s"}`, strings.Repeat("a", packet))
	t.wantError(t.load(insert, large, tooLarge), "max_allowed_packet")
	t.want(t.ask("SELECT sum(length(v)) FROM t"), strconv.Itoa(packet*3/4+1))
}
