package message

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

// FormatKey says how a broker's messages are read and written.
var FormatKey = decl.Key{
	Name: "format", Type: decl.String, Choices: []string{"json", "text"},
	Description: "A message is a JSON object by default.",
}

// IsText reads [FormatKey].
func IsText(p *step.Parser, n *yamlnode.Node) bool { return p.Text(n, "format") == "text" }

// SubscriptionKeys are those that the sources of all brokers have.
var SubscriptionKeys = []decl.Key{
	{
		Name: "start", Type: decl.String, Choices: []string{"earliest", "latest"},
		Description: "Where a new reader begins; by default earliest.",
	},
	{Name: "stop_at_end", Type: decl.Bool, Description: "End with the messages that were there at the start."},
	FormatKey,
	{Name: "metadata", Type: decl.Bool, Description: "Add columns that say where and when each message was stored."},
}

// A Subscription is what [SubscriptionKeys] say.
type Subscription struct {
	Latest, StopAtEnd, AsText, Metadata bool
	// SharedBy names the key that makes the source one of several readers, if it is given.
	SharedBy string
}

// ReadSubscription reads a source's settings, of which the key sharing makes it one of several readers.
func ReadSubscription(p *step.Parser, n *yamlnode.Node, sharing string) Subscription {
	s := Subscription{
		Latest:    p.Text(n, "start") == "latest",
		StopAtEnd: p.Flag(n, "stop_at_end", false),
		AsText:    IsText(p, n),
		Metadata:  p.Flag(n, "metadata", false),
	}
	if !n.Get(sharing).Absent() {
		s.SharedBy = sharing
	}
	return s
}

// Fit makes a step and its source agree. It refuses stages that would never
// give a row, or would give wrong ones.
func (s *Subscription) Fit(j *pipeline.Job, use pipeline.Use) error {
	if !use.Main {
		s.StopAtEnd = true
		if s.SharedBy != "" {
			return policy.Permanent(fmt.Errorf("the second input of a lookup or a join needs all messages; leave %s out", s.SharedBy))
		}
		return nil
	}
	if s.SharedBy != "" && stopsEarly(j.Plan) {
		return policy.Permanent(fmt.Errorf("limit would stop among messages that are acknowledged together, "+
			"so the next run would repeat or miss some; leave limit or %s out", s.SharedBy))
	}
	endless, err := s.passThrough(j.Stages, !s.StopAtEnd)
	if err != nil {
		return err
	}
	anyEndless := false
	for _, b := range j.Branches {
		goesOn, err := s.passThrough(b.Stages, endless)
		if err != nil {
			return err
		}
		anyEndless = anyEndless || goesOn
	}
	j.IsEndless = anyEndless
	if anyEndless {
		for _, file := range pipeline.SinksOf[pipeline.FileSink](j.Plan) {
			file.ExpectNoEnd(j)
		}
	}
	return nil
}

// stopsEarly reports whether every output lies behind a limit.
func stopsEarly(plan *pipeline.Plan) bool {
	unlimited := func(b pipeline.Branch) bool { return !slices.ContainsFunc(b.Stages, pipeline.Step.IsLimit) }
	return slices.ContainsFunc(plan.Stages, pipeline.Step.IsLimit) || !slices.ContainsFunc(plan.Branches, unlimited)
}

// passThrough reports whether rows still come without end after the steps.
func (s *Subscription) passThrough(steps []pipeline.Step, endless bool) (bool, error) {
	for _, next := range steps {
		totals := false
		switch next.Stage.(type) {
		case *op.Limit:
			endless = false
		case *op.Aggregate, *op.Windowed, *op.Top, *op.Over:
			totals = true
		}
		_, needsEnd := next.Stage.(op.Blocking)
		if join, ok := next.Stage.(*op.Join); ok {
			needsEnd, totals = join.NeedsEnd(), join.NeedsEnd()
		}
		if totals && s.SharedBy != "" {
			return false, policy.Permanent(fmt.Errorf("%s: with %s the step gets only a share of the messages, "+
				"and some of them twice, "+
				"so its totals would be wrong; leave %[2]s out", next.Place, s.SharedBy))
		}
		if needsEnd && endless {
			return false, policy.Permanent(fmt.Errorf("%s waits for the end of an input that has none; "+
				"set stop_at_end: true, or aggregate with a window", next.Place))
		}
	}
	return endless, nil
}
