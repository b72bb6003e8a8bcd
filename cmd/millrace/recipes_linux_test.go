package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

// site gives the reader's folder and a database, to check them without the command.
func (r *reader) site(database string) site {
	return site{T: r.t, dir: r.dir, database: database, db: openDatabase(r.t, database, r.dir)}
}

// withEachWarehouse has a reader put a database of each kind in place of the one that a page names.
func withEachWarehouse(t *testing.T, onPage string, test func(r *reader, database string)) {
	t.Parallel()
	for _, name := range []string{"sqlite", "postgres", "mysql"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			database := databases[name](t)
			r := newReader(t)
			r.own[onPage] = strconv.Quote(database)
			test(r, database)
		})
	}
}

func TestRecipeCopyATable(t *testing.T) {
	withEachWarehouse(t, "warehouse.db", func(r *reader, database string) {
		r.follow("docs/recipes/copy-a-table.md")
		warehouse := r.site(database)
		warehouse.want("SELECT id, status FROM orders ORDER BY id", "1,paid\n2,paid\n3,open\n4,open")

		r.site("shop.db").exec("DELETE FROM orders WHERE id = 3")
		r.enter("millrace copy shop.db warehouse.db --table orders --mode replace")
		warehouse.want("SELECT id FROM orders ORDER BY id", "1\n2\n4")
	})
}

func TestRecipeSyncAnAPI(t *testing.T) {
	withEachWarehouse(t, "postgres://app@localhost/warehouse", func(r *reader, database string) {
		api := newAPISource(r.t, r.dir).(*shopAPI)
		r.own["https://api.example.com"] = api.URL
		s := &shop{Rand: rand.New(rand.NewPCG(1, 1)), orders: map[int]order{}, tick: 1000, commitsLate: true}
		for night := range 3 {
			s.hasNotes = night > 0
			api.apply(s, s.day(150))
			r.follow("docs/recipes/sync-an-api.md")
		}
		upserts := nightlyCase{mode: "upsert"}
		r.site(database).want("SELECT id, version, note FROM orders ORDER BY id", strings.TrimSpace(upserts.expected(s)))
		if schedules := r.shell("millrace schedule list"); !strings.Contains(schedules, "02:30") {
			r.t.Errorf("the schedules are\n%s", schedules)
		}
	})
}

func TestRecipeLoadADropFolder(t *testing.T) {
	withEachWarehouse(t, "warehouse.db", func(r *reader, database string) {
		r.follow("docs/recipes/load-a-drop-folder.md")
		warehouse := r.site(database)

		const asOnTuesday = "id,amount\n3,250.75\n"
		warehouse.write("drop/daily.csv", asOnTuesday)
		r.shell("millrace run drop.yaml --id thursday")
		warehouse.wantFile("archive/thursday/daily.csv", asOnTuesday)
		warehouse.wantFile("drop/daily.csv", "")

		warehouse.write("drop/daily.csv", "id,amount\n4,1.5\n5,2.5,too many\n")
		r.shell("millrace run drop.yaml --id friday # exits with 1")
		warehouse.write("archive/friday/daily.csv", "id,amount\n4,1.5\n5,2.5\n")
		r.shell("millrace run drop.yaml")
		warehouse.want("SELECT count(*), _file FROM deliveries GROUP BY _file ORDER BY _file", `2,archive/friday/daily.csv
2,archive/monday/daily.csv
1,archive/thursday/daily.csv
1,archive/tuesday/daily.csv`)
	})
}

// The page shows a part of the workbook. The command line's example_reconcile script checks every cell.
func TestRecipeReconcileTwoFiles(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.shell(`mkdir examples/reconcile && cp "$CLONE"/examples/reconcile/*.csv "$CLONE"/examples/reconcile/*.yaml examples/reconcile`)
	r.follow("docs/recipes/reconcile-two-files.md")
}

// startShop starts the order service on a free port, which the reader uses from then on, and returns what kills it.
func (r *reader) startShop() (kill func()) {
	service := exec.CommandContext(r.t.Context(), filepath.Join(r.dir, "shop"), "-listen", "127.0.0.1:0")
	service.Dir, service.Stderr = r.dir, os.Stderr
	out, err := service.StdoutPipe()
	check.OK(r.t, err)
	check.OK(r.t, service.Start())
	kill = func() {
		_ = service.Process.Kill() // it may be dead already
		_ = service.Wait()
	}
	r.t.Cleanup(kill)
	line, err := bufio.NewReader(out).ReadString('\n')
	check.OK(r.t, err)
	r.own["localhost:8080"] = strings.TrimSpace(strings.TrimPrefix(line, "listening on "))
	return kill
}

func TestRecipeOrderService(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("the page's commands need curl")
	}
	t.Parallel()
	r := newReader(t)
	r.shell("mkdir ../shop && cd ../shop")
	r.exports = "export no_proxy='*'\n"
	var kill func()
	r.instead = map[string]func(){
		"./shop &":   func() { kill = r.startShop() },
		"kill -9 $!": func() { kill() },
	}
	r.follow("docs/recipes/order-service.md")

	for _, c := range []struct{ request, want string }{
		{`/orders -d '{"id": "A", "item": "kettle", "units": 3}'`, "shipped\n200"},
		{`/orders -d '{"id": "A", "item": "kettle", "units": 1}'`, "409"},
		{`/orders -d '{"id": "D", "item": "kettle", "units": -1}'`, "400"},
		{`/orders/A/payment -d '{"approved": true}'`, "shipped\n200"},
		{`/orders/B/payment -d '{"approved": true}'`, "the payment was declined\n409"},
		{`/orders/Z/payment -d '{"approved": true}'`, "404"},
	} {
		if got := r.enter("curl -s -w '%{http_code}' localhost:8080" + c.request); !strings.HasSuffix(got, c.want) {
			t.Errorf("%s gives %q, want %q at its end", c.request, got, c.want)
		}
	}
	data := r.site("shop.db")
	data.want("SELECT item, units FROM stock", "kettle,7")
	data.want("SELECT order_id, status FROM invoices ORDER BY number", "A,shipped\nB,void")
	if steps := r.shell("millrace show order-B --db journal.db"); !strings.Contains(steps, "release.undo") {
		t.Errorf("the declined order has the steps\n%s", steps)
	}
}

func TestRecipeDatabaseIntoParquetOnS3(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	database := testserver.Postgres(t)
	source := r.site(database)
	for _, s := range readPage(t, "docs/incremental.md").blocks {
		if s.saveAs == "lake.yaml" {
			source.write(s.saveAs, s.text)
		}
	}
	b := testserver.S3(t)
	r.exports = fmt.Sprintf("export MILLRACE_SECRET_SHOP=%q AWS_ACCESS_KEY_ID=%q AWS_SECRET_ACCESS_KEY=%q\n", database, b.AccessKey, b.SecretKey)
	r.exports += fmt.Sprintf("export AWS_ENDPOINT_URL=%q AWS_ENDPOINT_URL_S3=%[1]q\n", b.Endpoint)
	source.exec("CREATE TABLE people (name text PRIMARY KEY, changed integer)", "INSERT INTO people VALUES ('Ann', 1)",
		"CREATE TABLE orders (id bigint PRIMARY KEY, price numeric(30,2), changed integer)",
		"INSERT INTO orders VALUES (7, 12345678901234567890.10, 5)")
	r.shell("millrace run lake.yaml -i bucket=" + b.Name)
	source.exec("INSERT INTO orders VALUES (3, 2.50, 5)")
	r.shell("millrace run lake.yaml -i bucket=" + b.Name)

	var lake string
	for _, key := range b.Keys() {
		source.write("part.parquet", string(b.Get(key)))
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
