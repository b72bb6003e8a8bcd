package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/workflow"
)

// An Order is the saga's input.
type Order struct {
	ID      string
	Amount  int
	Address string
}

const approvalAbove = 1000

// newSaga reserves stock, has large orders approved, charges and ships. If a step fails for
// good or the run is cancelled, those that have finished are undone. The services are lines on out.
func newSaga(out io.Writer) *workflow.Workflow[Order] {
	saga := workflow.New[Order]("order")
	patient := workflow.Retry(policy.Retry{Attempts: 5})

	// A real service gets the idempotency key, so a call repeated after a crash does no harm.
	call := func(ctx context.Context, format string, args ...any) (receipt string, err error) {
		_, err = fmt.Fprintf(out, format+"\n", args...)
		return workflow.Info(ctx).IdempotencyKey, err
	}

	undo := func(message string) func(context.Context, string) error {
		return func(ctx context.Context, _ string) error {
			_, err := call(ctx, "%s", message)
			return err
		}
	}

	reserve := workflow.Step(saga, "reserve", func(ctx context.Context, o Order) (string, error) {
		return call(ctx, "reserved stock for %s", o.ID)
	}, patient).Undo(undo("released the stock"))

	approve := workflow.Decision(saga, "approve", func(_ context.Context, o Order) (workflow.Question, error) {
		return workflow.Question{
			Prompt:   fmt.Sprintf("Accept order %s of %d?", o.ID, o.Amount),
			Options:  []workflow.Choice{{ID: "accept"}, {ID: "reject"}},
			Fallback: "reject",
		}, nil
	}, workflow.After(reserve), workflow.Timeout(48*time.Hour),
		workflow.If(func(ctx context.Context) bool { return saga.Input(ctx).Amount > approvalAbove }))

	charge := workflow.Step(saga, "charge", func(ctx context.Context, o Order) (string, error) {
		if answer, asked := approve.Lookup(ctx); asked && answer.Choice != "accept" {
			return "", policy.Permanent(errors.New("the order was rejected"))
		}
		return call(ctx, "charged %d", o.Amount)
	}, workflow.After(approve), patient).Undo(undo("refunded the charge"))

	workflow.Step(saga, "ship", func(ctx context.Context, o Order) (string, error) {
		if o.Address == "" {
			return "", policy.Permanent(errors.New("the order has no address"))
		}
		return call(ctx, "shipped to %s", o.Address)
	}, workflow.After(charge), patient)

	return saga
}
