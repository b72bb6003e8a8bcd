package sqlite_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/sqlite"
)

func ExampleOpen() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	greet := workflow.New[string]("greet")
	workflow.Step(greet, "print", func(_ context.Context, name string) (int, error) { return fmt.Println("hello,", name) })

	ctx := context.Background()
	for range 2 { // the second time finds the run done
		backend, err := sqlite.Open(filepath.Join(dir, "jobs.db"))
		if err != nil {
			log.Fatal(err)
		}
		engine, err := workflow.Open(ctx, backend, workflow.Register(greet))
		if err != nil {
			log.Fatal(err)
		}
		run, err := greet.Start(ctx, engine, "mill", workflow.ID("greet-mill"))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(run.Wait(ctx), engine.Close())
	}
	// Output:
	// hello, mill
	// <nil> <nil>
	// <nil> <nil>
}
