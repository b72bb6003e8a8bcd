package service

import (
	"context"
	"strings"

	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/workflow"
)

// HalfLoaded returns the step, if any, that has failed a run after inserting some of its rows into a table.
func (s *Service) HalfLoaded(ctx context.Context, run workflow.RunInfo) (step string, _ error) {
	if run.State != workflow.Failed {
		return "", nil
	}
	status, err := s.Engine.Run(run.ID).Status(ctx)
	if err != nil || status.Error == nil || !strings.Contains(status.Error.Message, pipeline.WouldInsertAgain) {
		return "", err
	}
	return status.Error.Step, nil
}
