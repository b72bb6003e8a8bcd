package main

import (
	"archive/zip"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
)

var replaceRecorder = flag.String("record-half-replaced", "",
	"a released binary, with which to write testdata/half-replaced-DATABASE-N.zip for its format N, as BINARY:N")

const replacedTable = `CREATE TABLE sales (id bigint PRIMARY KEY, price numeric(6,2), item text, at timestamptz, odd boolean, tags json);
	INSERT INTO sales (id, item) VALUES (0, 'old'), (1, 'old')`

// halfReplacedFlow stops at a gate, with rows gathered for a table that is there and for one that is not.
func halfReplacedFlow(gate func(column string, value int) string) string {
	const database = `database: "${{ secrets.TARGET }}", mode: replace`
	return fmt.Sprintf(`steps: [{id: s, type: stream, config: {checkpoint_every: 20ms, from: {csv: in.csv},
  stages: [%s, {set: {at: "date('2026-03-04T05:06:07.5+02:00')", odd: id %% 2 == 1, tags: "[shop, item]"}},
    {select: [id, price, item, at, odd, tags]}],
  to: [sql: {%s, table: sales}, sql: {%[2]s, table: created}]}}]`, gate("id", 200), database)
}

func halfReplacedSite(t *testing.T, database string) site {
	s := site{T: t, dir: t.TempDir(), database: databases[database](t)}
	t.Setenv("MILLRACE_SECRET_TARGET", s.database)
	return s
}

func recordHalfReplaced(t *testing.T, released, database, path string) {
	if _, err := os.Stat(path); err == nil {
		t.Fatalf("%s exists, and is never rewritten", path)
	}
	defer func(own string) { binary = own }(binary)
	binary = released
	s := halfReplacedSite(t, database)
	s.db = openDatabase(t, s.database, s.dir)
	s.exec(replacedTable)
	writeSales(t, s.dir)
	s.write("flow.yaml", halfReplacedFlow(gate))
	movable(s.dir).exits(t, 1, "run", "flow.yaml", "--id", "r")
	if database == "postgres" {
		dump, err := exec.Command("pg_dump", "--no-owner", "--rows-per-insert=1000", s.database).Output()
		check.OK(t, err)
		forPsql := regexp.MustCompile(`(?m)^(\\|--|SELECT pg_catalog.set_config).*\n`)
		s.write("dump.sql", forPsql.ReplaceAllString(string(dump), ""))
	}
	check.OK(t, os.WriteFile(path, archiveOf(t, s.dir), 0o666))
}

func TestHalfDoneReplaceIsFinished(t *testing.T) {
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) {
			stem := "testdata/half-replaced-" + database + "-"
			if released, format, ok := strings.Cut(*replaceRecorder, ":"); ok {
				recordHalfReplaced(t, released, database, stem+format+".zip")
			}
			paths, _ := filepath.Glob(stem + "*.zip")
			if len(paths) == 0 {
				t.Fatal("there are no fixtures")
			}
			for _, path := range paths {
				finishHalfReplaced(halfReplacedSite(t, database), path)
			}
		})
	}
}

func finishHalfReplaced(s site, path string) {
	archive := check.Must(zip.OpenReader(path))
	defer archive.Close()
	check.OK(s.T, os.CopyFS(s.dir, archive))
	check.OK(s.T, os.Chtimes(filepath.Join(s.dir, "in.csv"), time.Time{}, time.Unix(1_700_000_000, 0)))
	s.db = openDatabase(s.T, s.database, s.dir)
	if dump, err := os.ReadFile(filepath.Join(s.dir, "dump.sql")); err == nil {
		s.exec(string(dump))
	}
	s.want(stagingTables(s.database), "2")

	s.write("gate", "")
	said := movable(s.dir).exits(s.T, 0, "retry", "r")
	if !strings.Contains(said, "going on from its checkpoint, after row") {
		s.Errorf("%s did not go on from a checkpoint:\n%s", path, said)
	}
	wantReplaced(s)
}

func wantReplaced(s site) {
	want := linesOf("", sales(), func(row sale) string {
		return fmt.Sprintf("%d,%d,%s,%d,%d,%[3]s", row.id, row.cents, row.item, row.id%2, row.shop)
	})
	for _, table := range []string{"sales", "created"} {
		s.want(`SELECT id, CAST(round(price * 100) AS integer), item, CAST(odd AS integer), tags ->> 0, tags ->> 1
			FROM `+table+" ORDER BY id", strings.TrimSuffix(want, "\n"))
		// The rows from before and after the upgrade have one form.
		s.want("SELECT count(DISTINCT at), count(at) FROM "+table, "1,300")
	}
	s.want(stagingTables(s.database), "0")
}
