package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/workflow"
)

// A Move is what the model wants next: a tool, or else its final answer.
type Move struct {
	Tool, Argument string
	Answer         string
}

// A Model chooses a move from the task and from what the tools have said so far.
type Model func(ctx context.Context, transcript []string) (Move, error)

// A Tool is something that the model may use.
type Tool struct {
	Use func(ctx context.Context, argument string) (string, error)
	// NeedsApproval has a person confirm each use.
	NeedsApproval bool
}

const mostMoves = 20

var errEndless = errors.New("the model has not come to an answer")

// newAgent returns a workflow that lets the model use tools until it has an answer. The transcript
// is a plain variable: a replay builds it again from the recorded calls, and asks the model nothing twice.
func newAgent(model Model, tools map[string]Tool) (*workflow.Workflow[string], *workflow.Node[string]) {
	agent := workflow.New[string]("agent")
	return agent, workflow.Func(agent, "work", func(f *workflow.Flow, task string) (string, error) {
		transcript := []string{task}
		for range mostMoves {
			move, err := workflow.Do(f, "think", func(ctx context.Context) (Move, error) { return model(ctx, transcript) },
				workflow.Retry(policy.Retry{Attempts: 5}), workflow.Timeout(time.Minute))
			if err != nil || move.Tool == "" {
				return move.Answer, err
			}
			said, err := use(f, tools, move)
			if err != nil {
				said = "error: " + err.Error() // the model may know another way
			}
			transcript = append(transcript, said)
		}
		return "", errEndless
	})
}

func use(f *workflow.Flow, tools map[string]Tool, move Move) (string, error) {
	tool, found := tools[move.Tool]
	if !found {
		return "", fmt.Errorf("there is no tool %q", move.Tool)
	}
	if tool.NeedsApproval {
		answer, err := workflow.Ask(f, "approve", workflow.Question{
			Prompt:   fmt.Sprintf("May the agent %s %s?", move.Tool, move.Argument),
			Options:  []workflow.Choice{{ID: "yes"}, {ID: "no"}},
			Fallback: "no",
		}, workflow.Timeout(24*time.Hour))
		if err != nil || answer.Choice != "yes" {
			return "not allowed", err
		}
	}
	return workflow.Do(f, move.Tool, func(ctx context.Context) (string, error) { return tool.Use(ctx, move.Argument) })
}
