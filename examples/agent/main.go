// Agent is a loop that lets a model call tools until it is done, and asks a person
// before a refund. It waits for the answer with no process running:
//
//	go run ./examples/agent
//	go run ./examples/agent -decide yes
//
// A few rules stand in for the model, so it needs no key.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/sqlite"
)

func main() {
	order := flag.String("order", "17", "the order that a customer complains about")
	choice := flag.String("decide", "", "answer the agent's question: yes or no")
	db := flag.String("db", ".millrace/agent.db", "the journal")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := handle(ctx, os.Stdout, *db, *order, *choice)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// byRules is the model.
func byRules(_ context.Context, transcript []string) (Move, error) {
	order := transcript[0]
	switch last := transcript[len(transcript)-1]; last {
	case order:
		return Move{Tool: "track", Argument: order}, nil
	case "lost":
		return Move{Tool: "refund", Argument: order}, nil
	default:
		return Move{Answer: fmt.Sprintf("%s was lost, and its refund is %s", order, last)}, nil
	}
}

func toolsFor(out io.Writer) map[string]Tool {
	tool := func(name, result string) func(context.Context, string) (string, error) {
		return func(_ context.Context, argument string) (string, error) {
			_, err := fmt.Fprintln(out, name, argument)
			return result, err
		}
	}
	return map[string]Tool{
		"track":  {Use: tool("tracking", "lost")},
		"refund": {Use: tool("refunding", "paid"), NeedsApproval: true},
	}
}

func handle(ctx context.Context, out io.Writer, db, order, choice string) error {
	backend, err := sqlite.Open(db)
	if err != nil {
		return err
	}
	agent, work := newAgent(byRules, toolsFor(out))
	engine, err := workflow.Open(ctx, backend, workflow.Register(agent))
	if err != nil {
		return err
	}
	defer engine.Close()

	run, err := agent.Start(ctx, engine, "order "+order, workflow.ID("complaint-"+order))
	if err != nil {
		return err
	}
	for {
		question, err := nextQuestion(ctx, run)
		switch {
		case err != nil:
			return err
		case question == nil:
			answer, err := work.Result(ctx, run)
			fmt.Fprintln(out, answer)
			return err
		case choice == "":
			fmt.Fprintln(out, question.Prompt, "Answer with -decide yes or -decide no.")
			return nil
		}
		if err := run.Decide(ctx, question.Step, workflow.Answer{Choice: choice}); err != nil {
			return err
		}
		choice = ""
	}
}

// nextQuestion waits until the run asks something. It returns nil if the run has completed.
func nextQuestion(ctx context.Context, run *workflow.Run) (*workflow.PendingDecision, error) {
	err := run.Wait(ctx, workflow.UntilSuspended())
	if rest, ok := errors.AsType[*workflow.RunError](err); !ok || rest.State != workflow.Suspended {
		return nil, err
	}
	status, err := run.Status(ctx)
	if err != nil || len(status.Decisions) == 0 {
		return nil, errors.Join(err, errors.New("the question is gone; run this again"))
	}
	return &status.Decisions[0], nil
}
