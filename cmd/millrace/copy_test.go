package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/millrace/millrace/internal/base/killpoint"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

// makeShop gives the child the name that sorts first.
func makeShop(t *testing.T, database, dir string) {
	execute(t, openDatabase(t, database, dir),
		"CREATE TABLE users (id integer PRIMARY KEY, name varchar(20))",
		"CREATE TABLE orders (id integer PRIMARY KEY, buyer integer, FOREIGN KEY (buyer) REFERENCES users (id))")
}

func TestAKilledCopyOfSeveralTablesGoesOn(t *testing.T) {
	for name, newDatabase := range databases {
		for _, point := range []killpoint.Point{killpoint.Prepared, killpoint.Committed, killpoint.LastEvent} {
			t.Run(fmt.Sprint(name, "/", point), func(t *testing.T) {
				t.Parallel()
				dir, target := t.TempDir(), newDatabase(t)
				makeShop(t, "shop.db", dir)
				makeShop(t, target, dir)
				execute(t, openDatabase(t, "shop.db", dir),
					"INSERT INTO users VALUES (1, 'Ann'), (2, 'Bo')", "INSERT INTO orders VALUES (7, 2)")
				args := []string{"copy", "shop.db", target, "--table", "orders", "--table", "users"}
				killAt(point, 1).run(t, dir, args...).want(t, -1)
				again := untrapped(t, dir, args...)
				again.want(t, 0, "copied 3 rows of 2 tables")
				db := openDatabase(t, target, dir)
				wantLines(t, "users", query(t, db, "SELECT * FROM users ORDER BY id"), "1,Ann\n2,Bo\n")
				wantLines(t, "orders", query(t, db, "SELECT * FROM orders"), "7,2\n")
				if runs := millrace(t, dir, "runs"); bytes.Count(runs, []byte("copy-shop-")) != 1 {
					t.Errorf("want one run:\n%s", runs)
				}
				wantNoPassword(t, target, dir, again.stdout+again.stderr)
			})
		}
	}
}

func wantNoPassword(t *testing.T, database, dir, printed string) {
	t.Helper()
	address, err := url.Parse(database)
	check.OK(t, err)
	password, has := address.User.Password()
	journal, _ := filepath.Glob(filepath.Join(dir, ".millrace", "*"))
	for _, path := range journal {
		data, _ := os.ReadFile(path) // some are folders
		printed += string(data)
	}
	if has && strings.Contains(printed, password) {
		t.Error("the password is printed or stored")
	}
}

func TestCopyAndPeekFromEachDatabase(t *testing.T) {
	for name, newDatabase := range databases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, source := t.TempDir(), newDatabase(t)
			makeShop(t, source, dir)
			execute(t, openDatabase(t, source, dir), "INSERT INTO users VALUES (1, 'Ann'), (2, NULL)")
			untrapped(t, dir, "peek", source).want(t, 0, "2 tables", "users   id\norders  id")
			untrapped(t, dir, "peek", source, "--table", "users", "--json").
				want(t, 0, `"rows":[{"id":1,"name":"Ann"},{"id":2,"name":null}]`)
			respelt := strings.Replace(source, "127.0.0.1", "localhost", 1)
			untrapped(t, dir, "copy", source, respelt, "--table", "*", "--mode", "replace").want(t, 2, "both read and written")

			printed := untrapped(t, dir, "copy", source, "out/*.csv", "--table", "*", "--print")
			printed.want(t, 0)
			check.OK(t, os.WriteFile(filepath.Join(dir, "copy.yaml"), []byte(printed.stdout), 0o666))
			run := command(t, dir, "run", "copy.yaml")
			if variable := regexp.MustCompile(`MILLRACE_SECRET_\w+`).FindString(printed.stdout); variable != "" {
				run.Env = append(run.Env, variable+"="+source)
			}
			endingOf(t, run).want(t, 0)
			users, err := os.ReadFile(filepath.Join(dir, "out/users.csv"))
			check.OK(t, err)
			wantLines(t, "users.csv", string(users), "id,name\n1,Ann\n2,\n")
			wantNoPassword(t, source, dir, printed.stdout+printed.stderr)
		})
	}
}

func TestAFailedCopyIsRetried(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	failed := untrapped(t, dir, "copy", "in.csv", "shop.db")
	failed.want(t, 1, "there is no such file")
	advised := regexp.MustCompile("`millrace (retry \\w+)`").FindStringSubmatch(failed.stderr)[1]
	check.OK(t, os.WriteFile(filepath.Join(dir, "in.csv"), []byte("n\n1\n2\n"), 0o666))
	untrapped(t, dir, strings.Fields(advised)...).want(t, 0, "copied 2 rows in")
	wantLines(t, "in", query(t, openDatabase(t, "shop.db", dir), `SELECT * FROM "in"`), "1\n2\n")
}

func zipOf(t *testing.T, files map[string]string) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for name, text := range files {
		member, err := w.Create(name)
		check.OK(t, err)
		_, err = member.Write([]byte(text))
		check.OK(t, err)
	}
	check.OK(t, w.Close())
	return archive.Bytes()
}

func TestCopyFromAnArchiveInABucket(t *testing.T) {
	t.Parallel()
	dir, bucket := t.TempDir(), testserver.S3(t)
	bucket.Put("in.zip", zipOf(t, map[string]string{"a.jsonl": `{"n":1}`, "b/b.jsonl": `{"n":2}`, "c.csv": "m\n3\n"}))
	copyWith := func(flags ...string) ending {
		cmd := command(t, dir, append([]string{"copy", bucket.Path("in.zip"), bucket.Path("out.csv")}, flags...)...)
		cmd.Env = append(cmd.Env, "AWS_ENDPOINT_URL_S3="+bucket.Endpoint, "AWS_REGION=us-east-1",
			"AWS_ACCESS_KEY_ID="+bucket.AccessKey, "AWS_SECRET_ACCESS_KEY="+bucket.SecretKey)
		return endingOf(t, cmd)
	}
	copyWith().want(t, 2, "several formats", "--table '*.jsonl'")
	copyWith("--table", "*.jsonl").want(t, 0)
	wantLines(t, "out.csv", string(bucket.Get("out.csv")), "n\n1\n2\n")
}

func TestPeekTakesNothingFromAGroup(t *testing.T) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	check.OK(t, err)
	t.Cleanup(cluster.Close)
	q := kafkaQueue(t, cluster.ListenAddrs()[0], 1)
	q.publish([]string{`{"n":1}`, `{"n":2}`})
	from := strings.Replace(q.shared, "session_timeout: 2s", "stop_at_end: true", 1)
	dir := workspace(t, "steps: [{id: s, type: stream, config: {from: "+from+", to: {jsonl: out.jsonl}}}]")
	untrapped(t, dir, "peek", "flow.yaml", "--json").want(t, 0, `"rows":[{"n":1},{"n":2}]`)
	untrapped(t, dir, "run", "flow.yaml").want(t, 0, "2 rows read")
}
