package xlsx_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/millrace/millrace/connect/xlsx"
	"github.com/millrace/millrace/stream"
)

func Example() {
	type Sale struct {
		Region string
		Amount float64 `csv:"net amount"`
	}
	dir, err := os.MkdirTemp("", "sales")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	ctx, path := context.Background(), filepath.Join(dir, "sales.xlsx")

	sales := stream.FromSlice([]Sale{{"north", 54.3}, {"south", 12}})
	if _, err := sales.To(xlsx.Sink[Sale](path, xlsx.Sheet("March"))).Run(ctx); err != nil {
		fmt.Println(err)
	}
	fmt.Println(xlsx.Read[Sale](path, xlsx.Sheet("March"), xlsx.Range("A1:B2")).Collect(ctx))
	// Output: [{north 54.3}] <nil>
}
