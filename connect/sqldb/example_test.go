package sqldb_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/connect/sqldb"
	"github.com/millrace/millrace/stream"
)

func Example() {
	dir, _ := os.MkdirTemp("", "shop")
	defer os.RemoveAll(dir)
	db, err := sql.Open("sqlite", filepath.Join(dir, "shop.db"))
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	type Price struct {
		SKU   string
		Cents int
	}
	ctx := context.Background()
	prices := stream.FromSlice([]Price{{"tea", 350}, {"rye", 420}, {"tea", 375}})
	load := prices.To(sqldb.Table[Price](db, "prices", sqldb.Upsert("sku")))
	if _, err := load.Run(ctx, stream.Checkpoint(sqldb.Checkpoints(db)), stream.JobName("prices")); err != nil {
		log.Fatal(err)
	}

	fmt.Println(stream.From(sqldb.Query[Price](db, "SELECT * FROM prices", sqldb.Key("sku"))).Collect(ctx))
	// Output: [{rye 420} {tea 375}] <nil>
}

// The rows of a file go to one table and those that cannot be read to another,
// each exactly once.
func ExampleTable() {
	dir, _ := os.MkdirTemp("", "shop")
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "stock.csv")
	db, err := sql.Open("sqlite", filepath.Join(dir, "shop.db"))
	if err == nil {
		err = os.WriteFile(path, []byte("sku,count\ntea,12\nrye,many\noats,7\n"), 0o666)
	}
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	type Stock struct {
		SKU   string
		Count int
	}
	ctx := context.Background()
	rows := file.CSV[Stock](path, file.DeadLetter(sqldb.Table[file.BadRow](db, "unreadable")))
	report, err := rows.To(sqldb.Table[Stock](db, "stock")).Run(ctx, stream.Checkpoint(stream.Dir(dir)))
	fmt.Println(report.Written, report.Rejected, err)
	fmt.Println(stream.From(sqldb.Query[string](db, "SELECT text FROM unreadable")).Collect(ctx))
	// Output:
	// 2 1 <nil>
	// [rye,many] <nil>
}

func ExampleIncremental() {
	dir, _ := os.MkdirTemp("", "shop")
	defer os.RemoveAll(dir)
	db, err := sql.Open("sqlite", filepath.Join(dir, "shop.db"))
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	type Order struct{ ID, Version int }
	ctx := context.Background()
	changed := sqldb.Query[Order](db, "SELECT * FROM orders", sqldb.Key("id"), sqldb.Incremental("version"))
	job := stream.From(changed).To(sqldb.Table[Order](db, "copied", sqldb.Upsert("id")))
	for _, day := range []string{
		"CREATE TABLE orders (id INTEGER PRIMARY KEY, version INTEGER); INSERT INTO orders VALUES (1, 1), (2, 2), (3, 3)",
		"UPDATE orders SET version = 4 WHERE id = 1",
	} {
		if _, err := db.ExecContext(ctx, day); err != nil {
			log.Fatal(err)
		}
		report, err := job.Run(ctx, stream.Checkpoint(sqldb.Checkpoints(db)), stream.JobName("orders"))
		fmt.Println(report.Read, "read", err)
	}
	// Output:
	// 3 read <nil>
	// 1 read <nil>
}
