package tables_test

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
)

// A job is one piece of work in the language of each tool. It runs in an empty
// directory, reads ../orders.csv or ../orders.jsonl and writes output there.
type job struct {
	name      string
	fromJSONL bool
	output    string
	workflow  string   // a file in testdata
	miller    []string // arguments, if it takes part; the output is on standard output
	duckdb    string
	// expect works out the answer from the input, and returns a check of an output.
	expect func(input string) (check func(output string) error, err error)
}

var (
	millerPrice = []string{"filter", `$status == "paid"`, "then", "put", "$total = roundm($price * $quantity, 0.01)"}
	millerSum   = []string{
		"then", "stats1", "-a", "sum,count", "-f", "total", "-g", "region",
		"then", "rename", "total_sum,revenue,total_count,orders",
	}
)

const duckdbSum = `COPY (
	SELECT region, sum(round(price * quantity, 2)) AS revenue, count(*) AS orders
	FROM %s WHERE status = 'paid' GROUP BY region
) TO 'out.csv' (HEADER)`

var jobs = []job{{
	name:     "Aggregate",
	output:   "out.csv",
	workflow: "aggregate.yaml",
	miller:   slices.Concat([]string{"--csv", "--from", "../orders.csv"}, millerPrice, millerSum),
	duckdb:   fmt.Sprintf(duckdbSum, "read_csv('../orders.csv')"),
	expect:   expectRevenue,
}, {
	name:     "ToJSONL",
	output:   "out.jsonl",
	workflow: "to-jsonl.yaml",
	miller:   slices.Concat([]string{"--icsv", "--ojsonl", "--from", "../orders.csv"}, millerPrice),
	duckdb: `COPY (
		SELECT *, round(price * quantity, 2) AS total FROM read_csv('../orders.csv') WHERE status = 'paid'
	) TO 'out.jsonl' (FORMAT json)`,
	expect: expectPriced,
}, {
	name:      "AggregateJSONL",
	fromJSONL: true,
	output:    "out.csv",
	workflow:  "aggregate-jsonl.yaml",
	duckdb:    fmt.Sprintf(duckdbSum, "read_json('../orders.jsonl')"),
	expect:    expectRevenue,
}}

type total struct{ cents, orders int64 }

// expectRevenue sums in whole cents, so its answer is exact.
func expectRevenue(input string) (func(string) error, error) {
	want := map[string]total{}
	err := eachOrder(input, func(o order) error {
		if sum := want[o.Region]; o.Status == "paid" {
			want[o.Region] = total{sum.cents + toCents(o.Price)*o.Quantity, sum.orders + 1}
		}
		return nil
	})
	return func(output string) error { return checkRevenue(output, want) }, err
}

// checkRevenue wants every region once, right to the cent, in any order.
func checkRevenue(output string, want map[string]total) error {
	seen := map[string]bool{}
	err := eachRow(output, []string{"region", "revenue", "orders"}, func(cells []string) error {
		region := cells[0]
		revenue, revenueErr := strconv.ParseFloat(cells[1], 64)
		orders, ordersErr := strconv.ParseInt(cells[2], 10, 64)
		if err := errors.Join(revenueErr, ordersErr); err != nil {
			return err
		}
		if got := (total{toCents(revenue), orders}); got != want[region] || seen[region] {
			return fmt.Errorf("region %q: got %+v, want %+v once", region, got, want[region])
		}
		seen[region] = true
		return nil
	})
	if err == nil && len(seen) != len(want) {
		return fmt.Errorf("%d regions, want %d", len(seen), len(want))
	}
	return err
}

func toCents(amount float64) int64 { return int64(math.Round(amount * 100)) }

// eachRow passes the named columns of each row of a CSV file to visit.
func eachRow(path string, columns []string, visit func(cells []string) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.ReuseRecord = true
	header, err := reader.Read()
	if err != nil {
		return fmt.Errorf("%s: reading the header: %w", path, err)
	}
	places, cells := make([]int, len(columns)), make([]string, len(columns))
	for i, name := range columns {
		if places[i] = slices.Index(header, name); places[i] < 0 {
			return fmt.Errorf("%s: no column %q among %q", path, name, header)
		}
	}
	for {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for i, place := range places {
			cells[i] = record[place]
		}
		if err := visit(cells); err != nil {
			return err
		}
	}
}
