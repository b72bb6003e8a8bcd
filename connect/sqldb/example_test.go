package sqldb_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"path/filepath"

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
