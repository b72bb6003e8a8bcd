package service

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/workflow"
)

const (
	// pagesName is what the web pages sign with. They are no agent.
	pagesName = "web"
	// recentRuns is how many runs are looked at for who started them.
	recentRuns = 2000
	// runsPerAgent and decisionsPerAgent bound an agent's lists, but not its counts.
	runsPerAgent      = 5
	decisionsPerAgent = 20
)

// An Agent is a name under which runs were started, workflows defined, or decisions asked for or answered.
type Agent struct {
	ID string `json:"id"`
	// Seen is when it last did something. It is zero for one that has only been asked.
	Seen time.Time `json:"seen_at,omitzero"`
	// Runs are the latest of those that it has started.
	Runs      []workflow.RunInfo `json:"runs"`
	RunsTotal int                `json:"runs_total"`
	// Decisions are open, and are meant for it or asked by its runs.
	Decisions      []Decision `json:"decisions"`
	DecisionsTotal int        `json:"decisions_total"`
	Answered       int        `json:"answered"`
	// Workflows are those of which it has defined a version.
	Workflows []string `json:"workflows"`
}

// A census collects agents by name.
type census struct {
	*Service
	agents map[string]*Agent
	// partial says that some runs were too old to be looked at.
	partial bool
}

// Agents returns those that the stored workflows and the recent runs tell of, the last seen first.
// If older runs were left out to bound the cost, partial is true.
func (s *Service) Agents(ctx context.Context) (agents []*Agent, partial bool, err error) {
	c := &census{Service: s, agents: map[string]*Agent{}}
	for _, add := range []func(context.Context) error{c.addRuns, c.addAuthors, c.addOpenDecisions, c.addAnswers} {
		if err := add(ctx); err != nil {
			return nil, false, err
		}
	}
	delete(c.agents, "")
	delete(c.agents, pagesName)
	agents = slices.AppendSeq([]*Agent{}, maps.Values(c.agents))
	slices.SortFunc(agents, func(a, b *Agent) int { return cmp.Or(b.Seen.Compare(a.Seen), cmp.Compare(a.ID, b.ID)) })
	return agents, c.partial, nil
}

func (c *census) see(id string, at time.Time) *Agent {
	agent := c.agents[id]
	if agent == nil {
		agent = &Agent{ID: id, Runs: []workflow.RunInfo{}, Decisions: []Decision{}, Workflows: []string{}}
		c.agents[id] = agent
	}
	if at.After(agent.Seen) {
		agent.Seen = at
	}
	return agent
}

func (c *census) addRuns(ctx context.Context) error {
	runs, next, err := c.RunsUntil(ctx, workflow.Filter{Limit: recentRuns}, time.Time{})
	c.partial = c.partial || next != ""
	for _, run := range runs {
		agent := c.see(run.Labels[AgentLabel], run.Started)
		agent.RunsTotal++
		if len(agent.Runs) < runsPerAgent {
			agent.Runs = append(agent.Runs, run)
		}
	}
	return err
}

func (c *census) addAuthors(ctx context.Context) error {
	all, err := c.Engine.Definitions(ctx, "")
	if err != nil {
		return err
	}
	for _, latest := range all {
		versions, err := c.Engine.Definitions(ctx, latest.Name)
		if err != nil {
			return err
		}
		for _, version := range versions {
			if agent := c.see(version.By, version.Defined); !slices.Contains(agent.Workflows, version.Name) {
				agent.Workflows = append(agent.Workflows, version.Name)
			}
		}
	}
	return nil
}

func (c *census) addOpenDecisions(ctx context.Context) error {
	runs, err := c.Runs(ctx, workflow.Filter{States: unfinished, Limit: mostRunsRead})
	if err != nil {
		return err
	}
	starters := map[string]string{}
	for _, run := range runs {
		starters[run.ID] = run.Labels[AgentLabel]
	}
	decisions, next, err := c.Decisions(ctx, "", mostRunsRead)
	c.partial = c.partial || next != ""
	for _, decision := range decisions {
		for _, id := range slices.Compact([]string{decision.TargetAgent, starters[decision.Run]}) {
			agent := c.see(id, time.Time{})
			agent.DecisionsTotal++
			if len(agent.Decisions) < decisionsPerAgent {
				agent.Decisions = append(agent.Decisions, decision)
			}
		}
	}
	return err
}

func (c *census) addAnswers(ctx context.Context) error {
	answers, next, err := c.SearchEvents(ctx, EventQuery{
		Kind: workflow.StepEnded, State: workflow.Completed, StepType: core.Decision.String(), Limit: mostEventsRead,
	})
	c.partial = c.partial || next != ""
	for _, event := range answers {
		var answer workflow.Answer
		if json.Unmarshal(event.Data, &answer) == nil && !answer.TimedOut {
			c.see(answer.DecidedBy, event.Time).Answered++
		}
	}
	return err
}
