package op

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/policy"
)

// A Call runs an action for each row, or for each batch of rows.
type Call struct {
	Action string // its name, for messages
	// Run returns the action's output as JSON. It is called from as many goroutines
	// as there are Workers. An error marked by policy.Permanent is not retried.
	Run     func(context.Context, Request) ([]byte, error)
	Into    string // the column for the output, or ""
	Workers int
	Retry   policy.Retry
	Limiter *policy.Limiter // or nil

	// Batch is the number of rows in a call, or 0 if each row has its own.
	Batch int
	// Items, if set, returns a result in JSON for each row of a batch, given the call's output and its rows.
	Items func(ctx context.Context, output, rows []byte) ([][]byte, error)
	// Cache is nil unless equal calls are made once. A call with a Batch has none.
	Cache *CallCache
	// Watcher may be nil.
	Watcher RetryWatcher

	warned sync.Once // each row might word the same warning anew
}

// A RetryWatcher is told of the calls that are tried again, from any goroutine.
type RetryWatcher interface {
	// WillRetry comes after each failed attempt that another is to follow.
	WillRetry(attempt int, err error)
	// RetriesEnded comes once for each such call, when it has succeeded or is given up.
	RetriesEnded()
}

// A Request is one attempt of a [Call] for one row, or for one batch.
type Request struct {
	// Row is a JSON object. For a batch it is nil, and Rows is an array of them.
	Row, Rows []byte
	// Key is the idempotency key: the same after a retry or a crash.
	Key string
	// Repeated says that an earlier call for this row has failed, or may have been cut off.
	Repeated bool
	// Warn tells the user of something doubtful. Only the stage's first warning is shown.
	Warn func(text string)
}

// Plan implements [Stage].
func (c *Call) Plan(_ *Planner, in *batch.Shape) (*batch.Shape, error) {
	if c.Run == nil {
		return nil, batch.Mistakef("actions cannot be called here")
	}
	if in != nil && c.Into != "" {
		in, _ = withColumn(in, c.Into)
	}
	return in, nil
}

// A CallOrder tells a [Call] what to do for the rows that its worker has been given, which may fill several tables.
// They are one row, or one batch, or with a cache one row and those after it that should need no call of their own.
type CallOrder struct {
	// Rows is a batch as a JSON array, and Count is their number.
	Rows  []byte
	Count int
	// Identities has one for each row, if there is a cache.
	Identities []Identity
	// FailFast says that a bad row fails the step, so that no call need follow it.
	FailFast bool

	done    int           // the rows that have had their result
	results []batch.Value // of a batch
	err     error         // for all the rows that are left
}

// A CallWorker is the [Worker] of a [Call].
type CallWorker interface{ CallOrder() *CallOrder }

// A caller is a call stage on one goroutine.
type caller struct {
	*Call
	Outlet
	row  batch.Row
	warn func(string)
}

// Bind implements [Stage].
func (c *Call) Bind(o Outlet) Emit {
	into, orders := newPlacer(c.Into), o.Worker.(CallWorker) //nolint:forcetypeassert // every worker is one
	bound := &caller{Call: c, Outlet: o, warn: func(text string) { c.warned.Do(func() { o.Warn(text) }) }}
	return func(t *batch.Table) error {
		outputs, order := t.NewValues(), orders.CallOrder()
		var failures []batch.Failure
		for _, i := range t.Rows {
			output, err := bound.resultFor(t, i, order)
			if err != nil && o.Worker.Context().Err() != nil { // the end of the job makes no bad row
				return o.Worker.Context().Err()
			}
			if err != nil {
				failures = append(failures, batch.Failure{Row: i, Err: err})
			}
			if err != nil && order.FailFast {
				order.err = err
			}
			outputs.Set(i, output)
			order.done++
		}
		if err := o.Reject(t, failures); err != nil {
			return err
		}
		if c.Into != "" {
			into.put(t, outputs)
		}
		return o.Next(t)
	}
}

// resultFor is called for each row of an order in turn.
func (c *caller) resultFor(t *batch.Table, row int32, order *CallOrder) (batch.Value, error) {
	if c.Batch > 0 && order.done == 0 {
		order.results, order.err = c.callBatch(order)
	}
	key := c.Worker.IdempotencyKey()
	switch {
	case order.err != nil:
		return batch.Value{}, order.err
	case c.Batch > 0:
		return order.results[order.done], nil
	case c.Cache == nil:
		return c.callRow(t, row, key)
	}
	identity := order.Identities[order.done]
	return c.Cache.through(c.Worker.Context(), identity, func() (batch.Value, error) {
		return c.callRow(t, row, keyWith(key, identity[:]))
	})
}

// keyWith returns an idempotency key that depends on what is sent, too.
func keyWith(key string, content []byte) string {
	hash := sha256.New()
	hash.Write([]byte(key))
	hash.Write(content)
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

func (c *caller) callRow(t *batch.Table, row int32, key string) (batch.Value, error) {
	t.Row(row, &c.row)
	output, err := c.perform(Request{Row: c.row.AppendJSON(nil), Key: key})
	if err != nil {
		return batch.Value{}, err
	}
	return c.cellOf(output)
}

func (c *caller) callBatch(order *CallOrder) ([]batch.Value, error) {
	output, err := c.perform(Request{Rows: order.Rows, Key: keyWith(c.Worker.IdempotencyKey(), order.Rows)})
	results := make([]batch.Value, order.Count)
	if err != nil || c.Items == nil {
		return results, err
	}
	items, err := c.Items(c.Worker.Context(), output, order.Rows)
	if err != nil {
		return nil, err
	}
	if len(items) != order.Count {
		return nil, fmt.Errorf("items gave a list of %d for a batch of %d; "+
			"it must have one result for each row, in their order", len(items), order.Count)
	}
	for i, item := range items {
		results[i], err = c.cellOf(item)
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (c *Call) cellOf(output []byte) (batch.Value, error) {
	if c.Into == "" || len(output) == 0 {
		return batch.Value{}, nil
	}
	cell, ok := batch.ParseJSON(batch.View(output))
	if !ok {
		return batch.Value{}, fmt.Errorf("the output of %s is not JSON", c.Action)
	}
	return cell, nil
}

func (c *caller) perform(request Request) ([]byte, error) {
	ctx := c.Worker.Context()
	request.Warn = c.warn
	isWatched := false
	defer func() {
		if isWatched {
			c.Watcher.RetriesEnded()
		}
	}()
	for attempt := 1; ; attempt++ {
		if c.Limiter != nil {
			if err := c.Limiter.Wait(ctx); err != nil {
				return nil, err
			}
		}
		request.Repeated = attempt > 1 || c.Worker.Resumed()
		result, err := c.Run(ctx, request)
		if err != nil && ctx.Err() == nil {
			c.Failed()
		}
		delay, again := c.Retry.Next(attempt, err, rand.Uint64())
		switch {
		case err == nil:
			return result, nil
		case !again && attempt == 1:
			return nil, fmt.Errorf("%s failed: %w", c.Action, err)
		case !again:
			return nil, fmt.Errorf("%s failed %d times: %w", c.Action, attempt, err)
		}
		if c.Watcher != nil && ctx.Err() == nil {
			c.Watcher.WillRetry(attempt, fmt.Errorf("%s: %w", c.Action, err))
			isWatched = true
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
