package service

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/workflow"
)

// What one search may cost. It stops at the first of these, and says where to go on.
const (
	mostRunsListed = 2000
	mostRunsRead   = 200
	mostEventsRead = 50_000
	mostEventBytes = 1 << 20
)

// An EventQuery selects events among those of all runs. Fields that are left empty match all.
type EventQuery struct {
	Workflow, Run string
	// Agent is the one that started the run.
	Agent string
	Kind  workflow.EventKind
	// State is that in which a run or a step has ended, and StepType the type of the step.
	State    workflow.State
	StepType string
	// Since is included, and Until is not.
	Since, Until time.Time
	// Cursor is the next of the page before.
	Cursor string
	Limit  int
}

func (q EventQuery) matches(e workflow.Event) bool {
	return isOrAny(q.Kind, e.Kind) && isOrAny(q.State, e.State) && isOrAny(q.StepType, e.Type) && q.overlaps(e.Time, e.Time)
}

func (q EventQuery) mayMatchIn(run workflow.RunInfo) bool {
	return isOrAny(q.Workflow, run.Workflow) && isOrAny(q.Agent, run.Labels[AgentLabel]) && q.overlaps(run.Started, run.Ended)
}

// overlaps takes a zero end for one that has not come.
func (q EventQuery) overlaps(start, end time.Time) bool {
	return (q.Until.IsZero() || start.Before(q.Until)) && (end.IsZero() || !end.Before(q.Since))
}

func isOrAny[T ~string](wanted, got T) bool { return wanted == "" || wanted == got }

// SearchEvents goes through the runs from the newest, and through the events of each in order.
// If there may be more, next is the Cursor that gives them. The page may then be short, or empty.
func (s *Service) SearchEvents(ctx context.Context, q EventQuery) (page []workflow.Event, next string, err error) {
	current, after, err := parseCursor(q.Cursor)
	if err != nil {
		return nil, "", err
	}
	runs, err := s.runsToSearch(ctx, q, current)
	if err != nil {
		return nil, "", err
	}
	search := eventSearch{query: q, found: []workflow.Event{}}
	for i, run := range runs {
		if run.ID != current {
			after = 0
		}
		if run.ID != current && !q.mayMatchIn(run) && i < mostRunsListed {
			continue
		}
		if i >= mostRunsListed || search.runsRead == mostRunsRead {
			return search.found, cursorAt(run.ID, 0), nil
		}
		next, err := search.read(ctx, s.Engine.Run(run.ID), after)
		if next != "" || err != nil && !isUnreadable(err) {
			return search.found, next, err
		}
	}
	return search.found, "", nil
}

// isUnreadable tells the errors of one run, which must not hide the others.
func isUnreadable(err error) bool {
	return errors.Is(err, workflow.ErrNotFound) || errors.Is(err, workflow.ErrDamaged) || errors.Is(err, workflow.ErrNewer)
}

// runsToSearch begins with the run that the page before stopped in, if there is one.
func (s *Service) runsToSearch(ctx context.Context, q EventQuery, current string) ([]workflow.RunInfo, error) {
	if q.Run != "" {
		status, err := s.Engine.Run(q.Run).Status(ctx)
		if err != nil {
			return nil, err
		}
		return []workflow.RunInfo{status.RunInfo}, nil
	}
	filter := workflow.Filter{Workflow: q.Workflow, Children: true, Before: current, Limit: mostRunsListed + 1}
	older, err := s.Runs(ctx, filter)
	if current == "" {
		return older, err
	}
	return append([]workflow.RunInfo{{ID: current}}, older...), err
}

func cursorAt(run string, after int64) string { return fmt.Sprint(after, ":", run) }

func parseCursor(cursor string) (run string, after int64, err error) {
	if cursor == "" {
		return "", 0, nil
	}
	number, run, _ := strings.Cut(cursor, ":")
	after, err = strconv.ParseInt(number, 10, 64)
	if err != nil || run == "" || after < 0 {
		return "", 0, fault.Invalid.Errorf(`%.40q is not the "next" of a page of events; begin again with the first page`, cursor)
	}
	return run, after, nil
}

// An eventSearch holds what a search has found, and what that has cost.
type eventSearch struct {
	query                       EventQuery
	found                       []workflow.Event
	runsRead, eventsRead, bytes int
}

// read returns a cursor if it has stopped before the run's last event.
func (s *eventSearch) read(ctx context.Context, run *workflow.Run, after int64) (next string, err error) {
	s.runsRead++
	for e, err := range run.Events(ctx, workflow.Since(after)) {
		if err != nil {
			return "", err
		}
		matches := s.query.matches(e)
		isFull := len(s.found) == s.query.Limit || s.bytes >= mostEventBytes
		if s.eventsRead == mostEventsRead || matches && isFull {
			return cursorAt(run.ID(), after), nil
		}
		s.eventsRead++
		after = e.Seq
		if matches {
			s.found = append(s.found, e)
			s.bytes += len(e.Text) + len(e.Data)
		}
	}
	return "", nil
}
