package service

import (
	"context"
	"time"

	"github.com/millrace/millrace/workflow"
)

const (
	// mostPassed is how many runs one call passes over on its way back to a time.
	mostPassed  = 20_000
	runsAtATime = 1000
)

// RunsUntil returns up to filter.Limit runs that started before until, or at any time if that is zero.
// If there may be more, next is the Before that gives them. The page may then be short, or empty.
func (s *Service) RunsUntil(
	ctx context.Context, filter workflow.Filter, until time.Time,
) (page []workflow.RunInfo, next string, err error) {
	limit := filter.Limit
	filter.Limit++ // to know whether there are more
	page = []workflow.RunInfo{}
	for passed := 0; passed < mostPassed; {
		runs, err := s.Runs(ctx, filter)
		if err != nil {
			return nil, "", err
		}
		for _, run := range runs {
			switch {
			case !until.IsZero() && !run.Started.Before(until):
				passed++
			case len(page) == limit:
				return page, page[limit-1].ID, nil
			default:
				page = append(page, run)
			}
		}
		if len(runs) < filter.Limit {
			return page, "", nil
		}
		filter.Before, filter.Limit = runs[len(runs)-1].ID, runsAtATime
	}
	return page, filter.Before, nil
}
