package pipeline

import (
	"slices"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// SendsKeys reports whether a step sends rows under keys by which their receiver
// can drop repeats. The keys are made from the identity of the step's checkpoints.
func SendsKeys(config *yamlnode.Node) bool {
	outputs := slices.Concat(entries(config.Get("to")), entries(config.Get("on_bad_row").Get("to")))
	return len(Calls(config)) > 0 || slices.ContainsFunc(outputs, func(to *yamlnode.Node) bool {
		return !to.Get("http").Absent() || !to.Get("jetstream").Absent()
	})
}
