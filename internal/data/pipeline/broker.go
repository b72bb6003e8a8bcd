package pipeline

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

var brokerReadOptions = []string{"start", "stop_at_end", "format", "metadata"}

// A subscription is what the sources of both brokers share.
type subscription struct {
	latest, stopAtEnd, asText, metadata bool
	// sharedBy names the option that makes the source one of several readers, if it is given.
	sharedBy string
}

func (p *parser) subscription(n *yamlnode.Node, sharing string) subscription {
	s := subscription{
		latest:    p.Choice(n.Get("start"), "start", "earliest", "latest") == "latest",
		stopAtEnd: p.flag(n, "stop_at_end", false),
		asText:    p.isText(n),
		metadata:  p.flag(n, "metadata", false),
	}
	if !n.Get(sharing).Absent() {
		s.sharedBy = sharing
	}
	return s
}

func (p *parser) isText(n *yamlnode.Node) bool {
	return p.Choice(n.Get("format"), "format", "json", "text") == "text"
}

// required returns an option that must be there and not empty, or "" for a template.
func (p *parser) required(n *yamlnode.Node, connector, key string) string {
	given := p.Require(n, connector, key)
	if given.Is(yamlnode.String) && given.Text == "" {
		p.Add(given.Pos, "%s must not be empty", key)
	}
	return p.text(n, key)
}

// fit makes a step and its source agree. It refuses stages that would never
// give a row, or would give wrong ones.
func (s *subscription) fit(j *job, self source) error {
	if j.from != self { // a lookup table
		if s.stopAtEnd = true; s.sharedBy != "" {
			return policy.Permanent(fmt.Errorf("a lookup table needs all messages; leave %s out", s.sharedBy))
		}
		return nil
	}
	if s.sharedBy != "" && stopsEarly(j) {
		return policy.Permanent(fmt.Errorf("limit would stop among messages that are acknowledged together, so the next run would repeat or miss some; leave limit or %s out", s.sharedBy))
	}
	// Workers would read far ahead of the checkpoints, and messages are decoded as they are read.
	j.workers = 1
	endless, err := s.passThrough(j.stages, !s.stopAtEnd)
	if err != nil {
		return err
	}
	anyEndless := false
	for _, b := range j.branches {
		goesOn, err := s.passThrough(b.stages, endless)
		if err != nil {
			return err
		}
		anyEndless = anyEndless || goesOn
	}
	for _, to := range j.sinks() {
		if file, ok := to.(*fileSink); ok && anyEndless && !file.target.Numbered && file.target.Path != "-" {
			file.target.Numbered = true
			j.say(file.target.Path+": the input has no end, so each checkpoint publishes a numbered file (checkpoint_every sets how often; stop_at_end: true gives one file)", false)
		}
	}
	return nil
}

// stopsEarly reports whether every output lies behind a limit.
func stopsEarly(j *job) bool {
	isLimit := func(s step) bool { return s.name == "limit" }
	return slices.ContainsFunc(j.stages, isLimit) ||
		!slices.ContainsFunc(j.branches, func(b branch) bool { return !slices.ContainsFunc(b.stages, isLimit) })
}

// passThrough reports whether rows still come without end after the steps.
func (s *subscription) passThrough(steps []step, endless bool) (bool, error) {
	for _, step := range steps {
		_, hasWindow := step.stage.(*windowed)
		switch {
		case step.name == "limit":
			endless = false
		case s.sharedBy != "" && step.name == "aggregate":
			return false, policy.Permanent(fmt.Errorf("%s: with %s the step gets only a share of the messages, and some of them twice, so its totals would be wrong; leave %[2]s out", step.place(), s.sharedBy))
		case endless && (step.name == "sort" || step.name == "aggregate" && !hasWindow):
			return false, policy.Permanent(fmt.Errorf("%s waits for the end of an input that has none; set stop_at_end: true, or aggregate with a window", step.place()))
		}
	}
	return endless, nil
}
