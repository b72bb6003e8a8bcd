package file_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/fp"
	"github.com/millrace/millrace/stream"
)

type Order struct {
	ID        int                `json:"id"`
	Placed    time.Time          `json:"placed"`
	UnitPrice float64            `json:"unit_price"`
	Discount  fp.Option[float64] `json:"discount"`
}

// testdata/orders.csv is as a German spreadsheet saves it.
func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	out := filepath.Join(dir, "dear.jsonl")

	orders := file.CSV[Order]("testdata/orders.csv", file.Notify(func(text string, _ bool) { fmt.Println(text) }))
	dear := orders.Filter(func(o Order) bool { return o.UnitPrice > 5 })
	if _, err := dear.To(file.JSONLSink[Order](out)).Run(context.Background(), stream.Checkpoint(stream.Dir(dir))); err != nil {
		log.Print(err)
	}

	written, _ := os.ReadFile(out)
	fmt.Printf("%s", written)
	// Output:
	// testdata/orders.csv: the separator is a semicolon (Delimiter overrides this)
	// testdata/orders.csv: numbers have decimal commas (Decimal overrides this)
	// {"id":1,"placed":"2026-03-04T00:00:00Z","unit_price":12.5,"discount":null}
	// {"id":3,"placed":"2026-03-06T00:00:00Z","unit_price":7,"discount":0.1}
}

func ExampleOnBadRow() {
	type Discounted struct{ Discount float64 }
	skip := file.OnBadRow(func(bad *file.BadRow) error {
		fmt.Println("skipped line", bad.Line)
		return nil
	})
	rows, err := file.CSV[Discounted]("testdata/orders.csv", skip, file.Notify(nil)).Collect(context.Background())
	fmt.Println(rows, err)
	// Output:
	// skipped line 2
	// skipped line 3
	// [{0.1}] <nil>
}

func ExampleDeadLetter() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	ctx, aside := context.Background(), filepath.Join(dir, "unreadable.jsonl")

	type Discounted struct{ Discount float64 }
	rows := file.CSV[Discounted]("testdata/orders.csv", file.DeadLetter(file.JSONLSink[file.BadRow](aside)), file.Notify(nil))
	fmt.Println(rows.Collect(ctx))

	for bad, err := range file.JSONL[file.BadRow](aside).All(ctx) {
		fmt.Println(bad.Line, bad.Text, err)
	}
	// Output:
	// [{0.1}] <nil>
	// 2 1;04.03.2026;12,50; <nil>
	// 3 2;05.03.2026;3,20; <nil>
}

func ExampleIncremental() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)

	type Delivery struct{ SKU string }
	job := file.CSV[Delivery](filepath.Join(dir, "*.csv"), file.Incremental()).ForEach(func(_ context.Context, d Delivery) error {
		fmt.Println("loaded", d.SKU)
		return nil
	})
	for _, sku := range []string{"tea", "rye"} { // each night finds one more file
		_ = os.WriteFile(filepath.Join(dir, sku+".csv"), []byte("sku\n"+sku+"\n"), 0o666)
		if _, err := job.Run(context.Background(), stream.Checkpoint(stream.Dir(dir)), stream.JobName("deliveries")); err != nil {
			log.Print(err)
		}
	}
	// Output:
	// loaded tea
	// loaded rye
}
