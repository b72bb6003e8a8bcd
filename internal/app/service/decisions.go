package service

import (
	"context"
	"errors"

	"github.com/millrace/millrace/workflow"
)

// A Decision is a question that some run is waiting on.
type Decision struct {
	Run      string `json:"run"`
	Workflow string `json:"workflow"`
	workflow.PendingDecision
}

// Decisions looks through at most limit unfinished runs that are older than
// before, newest first. If there may be more, next is the last one's id.
func (s *Service) Decisions(ctx context.Context, before string, limit int) (found []Decision, next string, err error) {
	runs, err := s.Runs(ctx, workflow.Filter{States: unfinished, Before: before, Limit: limit})
	if err != nil {
		return nil, "", err
	}
	found = []Decision{}
	for _, info := range runs { // one that is running may be asking on another branch
		status, err := s.Engine.Run(info.ID).Status(ctx)
		switch {
		case errors.Is(err, workflow.ErrNotFound), errors.Is(err, workflow.ErrDamaged), errors.Is(err, workflow.ErrNewer):
			continue // one bad run must not hide the others
		case err != nil:
			return nil, "", err
		}
		for _, d := range status.Decisions {
			found = append(found, Decision{info.ID, info.Workflow, d})
		}
	}
	if len(runs) == limit {
		next = runs[limit-1].ID
	}
	return found, next, nil
}
