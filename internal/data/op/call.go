package op

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/policy"
)

// A Call runs an action for each row.
type Call struct {
	Action string // its name, for messages
	// Run returns the action's output as JSON. It is called from as many goroutines
	// as there are Workers. An error marked by policy.Permanent is not retried.
	Run     func(context.Context, Request) ([]byte, error)
	Into    string // the column for the output, or ""
	Workers int
	Retry   policy.Retry
	Limiter *policy.Limiter // or nil

	warned sync.Once // each row might word the same warning anew
}

// A Request is one attempt of a [Call] for one row.
type Request struct {
	// Row is a JSON object.
	Row []byte
	// Key is the row's idempotency key: the same after a retry or a crash.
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

// Bind implements [Stage].
func (c *Call) Bind(o Outlet) Emit {
	into, r := newPlacer(c.Into), new(batch.Row)
	warn := func(text string) { c.warned.Do(func() { o.Warn(text) }) }
	return func(t *batch.Table) error {
		outputs := t.NewValues()
		var failures []batch.Failure
		for _, i := range t.Rows {
			t.Row(i, r)
			output, err := c.outputFor(&o, r, warn)
			if err != nil && o.Worker.Context().Err() != nil { // the end of the job makes no bad row
				return o.Worker.Context().Err()
			}
			if err != nil {
				failures = append(failures, batch.Failure{Row: i, Err: err})
			}
			outputs.Set(i, output)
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

func (c *Call) outputFor(o *Outlet, r *batch.Row, warn func(string)) (batch.Value, error) {
	result, err := c.perform(o, r, warn)
	if err != nil || c.Into == "" || len(result) == 0 {
		return batch.Value{}, err
	}
	output, ok := batch.ParseJSON(batch.View(result))
	if !ok {
		return batch.Value{}, fmt.Errorf("the output of %s is not JSON", c.Action)
	}
	return output, nil
}

func (c *Call) perform(o *Outlet, r *batch.Row, warn func(string)) ([]byte, error) {
	ctx := o.Worker.Context()
	request := Request{Row: r.AppendJSON(nil), Key: o.Worker.IdempotencyKey(), Warn: warn}
	for attempt := 1; ; attempt++ {
		if c.Limiter != nil {
			if err := c.Limiter.Wait(ctx); err != nil {
				return nil, err
			}
		}
		request.Repeated = attempt > 1 || o.Worker.Resumed()
		result, err := c.Run(ctx, request)
		if err != nil && ctx.Err() == nil {
			o.Failed()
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
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
