package stream

import (
	"context"
	"fmt"
	"strings"
)

// Explain describes the plan without running it: the stages that are fused on
// each goroutine, and why each boundary is there. It returns the error with
// which Run would refuse the job's shape or options.
func (j Job) Explain() (string, error) {
	r, err := planRun(context.Background(), j, nil)
	if err != nil {
		return "", err
	}
	defer r.cancel(nil)

	var text strings.Builder
	for _, s := range r.stages {
		if s.lane.head != s {
			continue
		}
		reason := s.boundary
		switch {
		case reason != "":
		case len(s.helpers) > 0 && r.hasBarriers():
			reason = "generator that may block"
		default:
			reason = "source"
		}
		fmt.Fprintf(&text, "%s:\n", reason)
		for _, fused := range s.lane.stages {
			fmt.Fprintf(&text, "  %s\n", fused.describe())
		}
	}
	return text.String(), nil
}

func (s *stage) describe() string {
	text := s.name
	for i, e := range s.inputs {
		separator := ", "
		if i == 0 {
			separator = " <- "
		}
		text += separator + e.from.name
	}
	if s.inCheckpoints() {
		text += " [checkpointed]"
	}
	return text
}
