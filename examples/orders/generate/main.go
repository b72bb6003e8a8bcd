// Generate writes a CSV file of made-up orders for the orders example.
//
//	go run ./examples/orders/generate -rows 3000000 -seed 1 -o large.csv
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/millrace/millrace/internal/testutil/orders"
)

func main() {
	rows := flag.Int("rows", 3_000_000, "number of orders")
	seed := flag.Uint64("seed", 1, "the same seed gives the same file")
	path := flag.String("o", "-", "`file` to create or replace; - is standard output")
	flag.Parse()

	var err error
	switch {
	case flag.NArg() > 0:
		exit(2, fmt.Errorf("unexpected argument %q: name the output with -o", flag.Arg(0)))
	case *rows < 0:
		exit(2, fmt.Errorf("-rows is %d: give 0 or more", *rows))
	case *path == "-":
		err = orders.Write(os.Stdout, *rows, *seed)
	default:
		err = orders.WriteFile(*path, *rows, *seed)
	}
	if err != nil {
		exit(1, err)
	}
}

func exit(status int, err error) {
	fmt.Fprintln(os.Stderr, "generate:", err)
	os.Exit(status)
}
