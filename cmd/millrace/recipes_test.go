//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

// A recipe is a workflow file of the manual, saved in a folder of its own.
type recipe struct {
	site
	name string
	env  []string
}

func newRecipe(t *testing.T, page, name string, env ...string) recipe {
	t.Parallel()
	r := recipe{site{T: t, dir: t.TempDir()}, name, env}
	for _, s := range readPage(t, page).blocks {
		if s.saveAs == name {
			r.write(name, s.text)
		}
	}
	return r
}

// connect makes a database, and a secret with its address.
func (r *recipe) connect(secret string) {
	r.database = testserver.Postgres(r.T)
	r.db = openDatabase(r.T, r.database, r.dir)
	r.env = append(r.env, "MILLRACE_SECRET_"+secret+"="+r.database)
}

func (r *recipe) run(args ...string) {
	r.Helper()
	cmd := command(r.T, r.dir, append([]string{"run", r.name}, args...)...)
	cmd.Env = append(cmd.Env, r.env...)
	endingOf(r.T, cmd).want(r.T, 0)
}

func TestRecipeAPIIntoPostgres(t *testing.T) {
	r := newRecipe(t, "docs/incremental.md", "api.yaml", "MILLRACE_SECRET_API=not-a-real-secret")
	r.connect("WAREHOUSE")
	api := newAPISource(t, r.dir).(*shopAPI)
	s := &shop{Rand: rand.New(rand.NewPCG(1, 1)), orders: map[int]order{}, tick: 1000, commitsLate: true}
	upserts := nightlyCase{mode: "upsert"}
	for night := range 3 {
		s.hasNotes = night > 0
		api.apply(s, s.day(150))
		r.run("-i", "api="+api.URL)
	}
	r.want("SELECT id, version, note FROM orders ORDER BY id", strings.TrimSpace(upserts.expected(s)))
}

func TestRecipeDropFolder(t *testing.T) {
	r := newRecipe(t, "docs/incremental.md", "drop.yaml")
	r.connect("WAREHOUSE")
	for _, folder := range []string{"drop", "archive"} {
		check.OK(t, os.Mkdir(filepath.Join(r.dir, folder), 0o777))
	}
	r.run()
	for night, last := range []int{1, 2, 2} { // each begins like the one before
		rows := "id,amount\n" + rowsWithIDs(1, last)
		r.write("drop/daily.csv", rows)
		r.run("--id", fmt.Sprint("night-", night))
		r.wantFile(fmt.Sprintf("archive/night-%d/daily.csv", night), rows)
		r.wantFile("drop/daily.csv", "")
	}
	r.run()
	r.want("SELECT _file, id FROM deliveries ORDER BY _file, id", `archive/night-0/daily.csv,1
archive/night-1/daily.csv,1
archive/night-1/daily.csv,2
archive/night-2/daily.csv,1
archive/night-2/daily.csv,2`)
}

func TestRecipeDatabaseIntoParquetOnS3(t *testing.T) {
	r := newRecipe(t, "docs/incremental.md", "lake.yaml")
	r.connect("SHOP")
	b := testserver.S3(t)
	r.env = append(r.env, "AWS_ENDPOINT_URL="+b.Endpoint, "AWS_ENDPOINT_URL_S3="+b.Endpoint,
		"AWS_ACCESS_KEY_ID="+b.AccessKey, "AWS_SECRET_ACCESS_KEY="+b.SecretKey)
	r.exec("CREATE TABLE people (name text PRIMARY KEY, changed integer)", "INSERT INTO people VALUES ('Ann', 1)",
		"CREATE TABLE orders (id bigint PRIMARY KEY, price numeric(30,2), changed integer)",
		"INSERT INTO orders VALUES (7, 12345678901234567890.10, 5)")
	r.run("-i", "bucket="+b.Name)
	r.exec("INSERT INTO orders VALUES (3, 2.50, 5)")
	r.run("-i", "bucket="+b.Name)

	var lake string
	for _, key := range b.Keys() {
		r.write("part.parquet", string(b.Get(key)))
		lake += key + "\n" + string(millrace(t, r.dir, "copy", "part.parquet", "-"))
	}
	wantLines(t, "the bucket", lake, `orders/part-000001.parquet
id,price,changed
7,12345678901234567890.10,5
orders/part-000002.parquet
id,price,changed
3,2.50,5
people/part-000001.parquet
name,changed
Ann,1
`)
}
