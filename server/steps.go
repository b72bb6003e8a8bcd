package server

import (
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/workflow"
)

const maxStepsPage = 10_000

// A trouble is a way in which a step has gone wrong.
type trouble string

const (
	stepFailed  trouble = "failed"
	stepIgnored trouble = "ignored" // it has failed, and the run went on without it
)

func troubleOf(step workflow.StepStatus) trouble {
	switch {
	case step.State == workflow.Failed:
		return stepFailed
	case step.State == workflow.Skipped && step.Error != "":
		return stepIgnored
	}
	return ""
}

// replyStatus answers with a page of the run's steps, and counts that cover them all.
func replyStatus(w http.ResponseWriter, r *request, run *workflow.Run) error {
	from := r.count("steps_from", 0, 0, math.MaxInt32)
	limit := r.count("steps_limit", maxPage, 0, maxStepsPage)
	only := oneOf(r, "steps_only", []trouble{stepFailed, stepIgnored})
	if r.err != nil {
		return r.err
	}
	status, err := run.Status(r.Context())
	if err != nil {
		return err
	}
	steps, counts := status.Steps, map[trouble]int{}
	total := len(steps)
	for _, step := range steps {
		counts[troubleOf(step)]++
	}
	if only != "" {
		steps = slices.DeleteFunc(steps, func(step workflow.StepStatus) bool { return troubleOf(step) != only })
	}
	steps = steps[min(from, len(steps)):]
	status.Steps = steps[:min(limit, len(steps))]
	return reply(w, http.StatusOK, struct {
		*workflow.Status
		Total   int `json:"steps_total"`
		Failed  int `json:"steps_failed"`
		Ignored int `json:"steps_ignored"`
	}{status, total, counts[stepFailed], counts[stepIgnored]})
}

// showStep follows a path such as "billing~approve" through the child runs on its way.
func (s *Server) showStep(w http.ResponseWriter, r *request) error {
	for run, path := r.PathValue("id"), r.PathValue("step"); run != ""; {
		status, err := s.service.Engine.Run(run).Status(r.Context())
		if err != nil {
			return err
		}
		if step := status.Step(path); step.ID != "" {
			return reply(w, http.StatusOK, step)
		}
		run, path = intoChild(status, path)
	}
	return refuse(http.StatusNotFound, "run %s has no step %.100q; its status lists those that it has reached",
		r.PathValue("id"), r.PathValue("step"))
}

// intoChild returns the child run that a path leads into, if any, and the rest of the path.
func intoChild(status *workflow.Status, path string) (child, rest string) {
	for _, step := range status.Steps {
		if step.Child == "" {
			continue
		}
		// The child of a step that has run again has a name of its own, such as "billing@2".
		for _, name := range []string{step.ID, strings.TrimPrefix(step.Child, status.ID+service.ChildMark)} {
			if rest, ok := strings.CutPrefix(path, name+service.ChildMark); ok {
				return step.Child, rest
			}
		}
	}
	return "", ""
}
