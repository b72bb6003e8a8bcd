package step

import (
	"slices"

	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// The functions here answer from a config alone, which may have mistakes and templates.

// ReadsStdin reports whether a step reads standard input, and so cannot be resumed.
func (c Connectors) ReadsStdin(config *yamlnode.Node) (reads bool) {
	c.Walk(config, func(t decl.Type, n *yamlnode.Node) { reads = reads || t == decl.Source && c.isStdio(n) })
	return reads
}

// WritesStdout reports whether a step writes rows to standard output.
func (c Connectors) WritesStdout(config *yamlnode.Node) bool {
	return slices.ContainsFunc(outputs(config), c.isStdio)
}

func (c Connectors) isStdio(n *yamlnode.Node) bool {
	connector, settings := c.named(n)
	if connector == nil || !connector.Stdio {
		return false
	}
	if settings.Is(yamlnode.Map) {
		settings = settings.Get(connector.Short)
	}
	return settings.Is(yamlnode.String) && settings.Text == "-"
}

// MayLeaveCheckpoints reports whether a step, even one that completes, may leave some in a database.
func (c Connectors) MayLeaveCheckpoints(config *yamlnode.Node) bool {
	return config.Get("on_bad_row").IsTemplate() || slices.ContainsFunc(outputs(config), func(to *yamlnode.Node) bool {
		connector, _ := c.named(to)
		return to.IsTemplate() || connector != nil && connector.KeepsCheckpoints
	})
}

// SendsKeys reports whether a step sends rows under keys by which their receiver
// can drop repeats. The keys are made from the identity of the step's checkpoints.
func (c Connectors) SendsKeys(config *yamlnode.Node) bool {
	return len(Calls(config)) > 0 || slices.ContainsFunc(outputs(config), func(to *yamlnode.Node) bool {
		connector, _ := c.named(to)
		return connector != nil && connector.SendsKeys
	})
}

// Calls returns the settings of each call stage, so that the caller can check its action.
func Calls(config *yamlnode.Node) (found []*yamlnode.Node) {
	for _, entry := range stageEntries(config) {
		if value := entry.Get(callStage.Name); value != nil {
			found = append(found, value)
		}
	}
	return found
}

// Walk visits each declared value in a config, with its type.
func (c Connectors) Walk(config *yamlnode.Node, visit func(decl.Type, *yamlnode.Node)) {
	var enter func(decl.Type, *yamlnode.Node)
	walkConnector := func(n *yamlnode.Node, d Direction) {
		if connector, settings := c.named(n); connector != nil && connector.Key(d) != nil {
			connector.Key(d).Walk(settings, enter)
		}
	}
	enter = func(t decl.Type, n *yamlnode.Node) {
		visit(t, n)
		if t == decl.Source {
			walkConnector(n, From)
		}
	}
	Config.Walk(config, enter)
	for _, entry := range stageEntries(config) {
		for _, declared := range stages {
			declared.Walk(entry.Get(declared.Name), enter)
		}
	}
	for _, to := range outputs(config) {
		walkConnector(to, To)
	}
}

func outputs(config *yamlnode.Node) []*yamlnode.Node {
	return slices.Concat(Entries(config.Get("to")), Entries(config.Get("on_bad_row").Get("to")))
}

func stageEntries(config *yamlnode.Node) []*yamlnode.Node {
	all := slices.Clone(Entries(config.Get("stages")))
	for _, to := range Entries(config.Get("to")) {
		all = append(all, Entries(to.Get("stages"))...)
	}
	for n := 0; n < len(all); n++ {
		all = append(all, Entries(all[n].Get(joinStage.Name).Get("stages"))...)
	}
	return all
}
