package parse

import (
	"slices"
	"time"

	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// The functions here read a config twice: on loading, to check it, and with
// its templates filled, to use it.

// ReadWait reads the config of a wait step.
func ReadWait(config *yamlnode.Node, problems *yamlnode.Problems) (duration time.Duration, signal string) {
	d, s := config.Get("duration"), config.Get("signal")
	switch {
	case d.Absent() && s.Absent():
		problems.Add(config.Pos, `a wait step needs "duration" or "signal"`)
	case !d.Absent() && !s.Absent():
		problems.Add(d.Pos, `a wait step takes "duration" or "signal", not both; `+
			`to limit the wait for a signal, give the step a "timeout"`)
	case s.Is(yamlnode.String) && s.Text == "":
		problems.Add(s.Pos, "the signal needs a name")
	}
	return problems.Duration(d, "duration"), problems.String(s, "signal")
}

// Question is what a reasoning step asks.
type Question struct {
	Prompt, TargetAgent, Fallback string
	Options                       []Option
}

// Option is one possible answer.
type Option struct{ ID, Description string }

// ReadQuestion reads the config of a reasoning step.
func ReadQuestion(config *yamlnode.Node, problems *yamlnode.Problems) Question {
	q := Question{
		Prompt:      problems.String(problems.Require(config, "a reasoning step", "prompt_context"), "prompt_context"),
		TargetAgent: problems.String(config.Get("target_agent"), "target_agent"),
		Fallback:    problems.String(config.Get("fallback"), "fallback"),
	}
	var ids []string
	options := config.Get("options")
	for _, item := range problems.List(options, "options") {
		id := item
		if item.Kind == yamlnode.Map {
			problems.Map(item, "an option", decl.NamesOf(optionKeys)...)
			id = problems.Require(item, "an option", "id")
		}
		option := Option{
			ID: problems.String(id, "an option's id"), Description: problems.String(item.Get("description"), "description"),
		}
		switch {
		case id != nil && option.ID == "":
			problems.Add(id.Pos, "an option's id cannot be empty")
		case id != nil && slices.Contains(ids, option.ID):
			problems.Add(id.Pos, "the option %q is listed twice; remove one", option.ID)
		}
		q.Options = append(q.Options, option)
		ids = append(ids, option.ID)
	}
	if fallback := config.Get("fallback"); ids != nil && !options.HasTemplate() {
		problems.Choice(fallback, "option", ids...)
	}
	return q
}
