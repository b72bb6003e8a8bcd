package sqldb_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/millrace/millrace/connect/sqldb"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/workflow"
)

// The step fails after its commit, and its second attempt does not take the money again.
func ExampleTx() {
	dir, _ := os.MkdirTemp("", "shop")
	defer os.RemoveAll(dir)
	db, err := sql.Open("sqlite", filepath.Join(dir, "shop.db"))
	if err == nil {
		_, err = db.Exec("CREATE TABLE account (cents INTEGER); INSERT INTO account VALUES (1000)")
	}
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	pay := workflow.New[int]("pay")
	workflow.Step(pay, "debit", func(ctx context.Context, cents int) (int, error) {
		left, err := sqldb.Tx(ctx, db, func(ctx context.Context, tx *sql.Tx) (left int, err error) {
			err = tx.QueryRowContext(ctx, "UPDATE account SET cents = cents - ? RETURNING cents", cents).Scan(&left)
			return left, err
		}, sqldb.Isolation(sql.LevelSerializable))
		fmt.Println(left, "left")
		if workflow.Info(ctx).Attempt == 1 {
			return 0, errors.New("the power has failed")
		}
		return left, err
	}, workflow.Retry(policy.Retry{Attempts: 2, Delay: time.Millisecond}))

	ctx := context.Background()
	engine, err := workflow.Open(ctx, workflow.Memory())
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()
	run, err := pay.Start(ctx, engine, 300)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(run.Wait(ctx))
	fmt.Println(sqldb.PruneTx(ctx, db, time.Now().AddDate(0, -3, 0)))
	// Output:
	// 700 left
	// 700 left
	// <nil>
	// 0 <nil>
}
