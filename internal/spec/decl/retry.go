package decl

import (
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

// Retry is the key of that name, in a step, a call stage or a connector.
var Retry = Key{Name: "retry", Type: Map, Description: "How often to try again.", Keys: []Key{
	{Name: "max", Type: Int, Required: true, Description: "The number of extra attempts."},
	{
		Name: "backoff", Type: String, Choices: []string{"none", "constant", "linear", "exponential"},
		Description: "How the delay grows.",
	},
	{Name: "delay", Type: Duration, Description: "The wait before the second attempt."},
	{Name: "max_delay", Type: Duration, Description: "The longest wait."},
	{
		Name: "jitter", Type: String,
		Description: "The share of a wait, 0 to 1, that may be taken off at random; true is a half.",
	},
}}

// ReadRetry checks and decodes the value of [Retry], which may be absent.
func ReadRetry(n *yamlnode.Node, problems *yamlnode.Problems) (retry policy.Retry) {
	Retry.Check(n, problems)
	if !n.Is(yamlnode.Map) {
		return retry
	}
	retry.Attempts = 1 + min(problems.Count(n.Get("max"), "max", 0), 1<<30)
	retry.Delay = problems.Duration(n.Get("delay"), "delay")
	retry.MaxDelay = problems.Duration(n.Get("max_delay"), "max_delay")
	if backoff := n.Get("backoff"); !backoff.Absent() {
		_ = retry.Backoff.UnmarshalText([]byte(backoff.Text)) // the check has reported a wrong one
	}
	if !n.Get("delay").Absent() && retry.Delay == 0 {
		retry.Backoff = policy.None
	}
	switch jitter := n.Get("jitter"); {
	case !jitter.Is(yamlnode.Bool):
		retry.Jitter = problems.Float(jitter, "jitter")
	case jitter.Text == "true":
		retry.Jitter = 0.5
	}
	if err := retry.Validate(); err != nil {
		problems.Add(n.Pos, "%v", err)
	}
	return retry
}
