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
	places, out := placements(c.Into), new(batch.Row)
	warn := func(text string) { c.warned.Do(func() { o.Warn(text) }) }
	return func(r *batch.Row) error {
		result, err := c.perform(&o, r, warn)
		switch {
		case err != nil:
			return o.rejectUnlessStopped(r, err)
		case c.Into == "":
			return o.Next(r)
		}
		v, ok := batch.ParseJSON(batch.View(result))
		if !ok && len(result) > 0 {
			return o.Reject(r, fmt.Errorf("the output of %s is not JSON", c.Action))
		}
		place, _ := places.Get(r.Shape)
		copyRow(out, r)
		place[0].put(out, v)
		return o.Next(out)
	}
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
