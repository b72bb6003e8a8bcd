package sqldb

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
)

// withinTx marks the context of a transaction's function.
type withinTx struct{}

// checkCaller refuses the places where a transaction has no identity of its own.
func checkCaller(ctx context.Context, env backend.Env) error {
	if env == nil {
		return errors.New("sqldb.Tx needs the context that the engine gave to a step; outside one, use the database's BeginTx")
	}
	if err := backend.CheckNotInBody(env); err != nil {
		return fmt.Errorf("sqldb.Tx: %w", err)
	}
	if ctx.Value(withinTx{}) != nil {
		return errors.New("sqldb.Tx is called within another; use that one's transaction, or call it afterwards")
	}
	step, _ := env.Step()
	if self, found := env.Peek(step); found && self.Phase == core.Guarding {
		return errors.New("sqldb.Tx is called in a guard, whose record the step would take for its own; call it in a step")
	}
	return nil
}

// A txUse is the name of a transaction in one call of a step's code.
type txUse struct {
	env  backend.Env
	name string
}

// namesInUse holds each txUse whose step has not returned.
var namesInUse sync.Map

// takeName refuses a second transaction of one name, which would get the first one's result and write nothing.
// Counting them instead would confuse them whenever an attempt takes another path or order.
func takeName(env backend.Env, name string) (giveBack func(), err error) {
	use := txUse{env, name}
	if _, isTaken := namesInUse.LoadOrStore(use, true); isTaken {
		which := "with no name"
		if name != "" {
			which = fmt.Sprintf("called %q", name)
		}
		return nil, fmt.Errorf("the step already has a transaction %s; give each its own name with sqldb.TxName", which)
	}
	stop := context.AfterFunc(env, func() { namesInUse.Delete(use) })
	return func() {
		stop()
		namesInUse.Delete(use)
	}, nil
}
