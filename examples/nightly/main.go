// Nightly fetches a day's orders and loads them into a table, exactly once.
// Kill it at any moment and run it again: the load goes on mid-file. Once a day
// is loaded, running it again only prints the result.
//
//	go run ./examples/nightly -day 2026-03-01 -from examples/orders/orders.csv
//	go run ./examples/nightly -day 2026-03-02 -from https://example.com/orders.csv
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"time"

	_ "modernc.org/sqlite"

	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/connect/sqldb"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/sqlite"
)

// Input is what one run loads.
type Input struct{ Day, From, Dir string }

// An Order is a row of the file and of the table.
type Order struct {
	ID       int64
	Customer string
	Price    float64
	Quantity int
}

func main() {
	var in Input
	flag.StringVar(&in.Day, "day", time.Now().Format(time.DateOnly), "the day to load")
	flag.StringVar(&in.From, "from", "examples/orders/orders.csv", "the URL or path of its orders")
	flag.StringVar(&in.Dir, "dir", ".millrace/nightly", "where the journal, the downloads and the warehouse are kept")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	rows, err := loadDay(ctx, in)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Printf("%s: %d orders loaded\n", in.Day, rows)
}

func loadDay(ctx context.Context, in Input) (int64, error) {
	if _, err := time.Parse(time.DateOnly, in.Day); err != nil {
		return 0, fmt.Errorf("the day must look like 2026-03-01: %w", err)
	}
	backend, err := sqlite.Open(filepath.Join(in.Dir, "jobs.db"))
	if err != nil {
		return 0, err
	}
	warehouse, err := sql.Open("sqlite", filepath.Join(in.Dir, "warehouse.db"))
	if err != nil {
		return 0, err
	}
	defer warehouse.Close()

	nightly := workflow.New[Input]("nightly", workflow.MaxRuns(1))
	fetch := workflow.Step(nightly, "fetch", download, workflow.Retry(policy.Retry{Attempts: 5}), workflow.Timeout(time.Hour))
	load := workflow.Step(nightly, "load", func(ctx context.Context, _ Input) (int64, error) {
		job := file.CSV[Order](fetch.Output(ctx)).To(sqldb.Table[Order](warehouse, "orders"))
		report, err := job.Run(ctx, stream.Checkpoint(workflow.Checkpoints(ctx, "orders")))
		return report.Written, err
	}, workflow.After(fetch))

	engine, err := workflow.Open(ctx, backend, workflow.Register(nightly))
	if err != nil {
		return 0, err
	}
	defer engine.Close()
	run, err := nightly.Start(ctx, engine, in, workflow.ID("nightly-"+in.Day))
	if err != nil {
		return 0, err
	}
	if status, err := run.Status(ctx); err == nil && status.State == workflow.Failed { // on an earlier try
		if err := run.Retry(ctx); err != nil {
			return 0, err
		}
	}
	if err := run.Wait(ctx); err != nil {
		return 0, err
	}
	return load.Result(ctx, run)
}

// download returns the path of a local file with the day's orders.
func download(ctx context.Context, in Input) (string, error) {
	if !strings.Contains(in.From, "://") {
		return filepath.Abs(in.From)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, in.From, nil)
	if err != nil {
		return "", policy.Permanent(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s answered %s", in.From, response.Status)
	}
	f, err := os.Create(filepath.Join(in.Dir, in.Day+".csv"))
	if err != nil {
		return "", err
	}
	_, err = io.Copy(f, response.Body)
	return f.Name(), errors.Join(err, f.Sync(), f.Close())
}
