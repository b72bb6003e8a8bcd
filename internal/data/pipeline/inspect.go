package pipeline

import "github.com/millrace/millrace/internal/spec/yamlnode"

// ReadsStdin reports whether a step reads standard input, and so cannot be resumed.
func ReadsStdin(config *yamlnode.Node) bool {
	for _, from := range stageValues(config, "lookup") {
		if isStandard(from.Get("from")) {
			return true
		}
	}
	return isStandard(config.Get("from"))
}

// WritesStdout reports whether a step writes rows to standard output.
func WritesStdout(config *yamlnode.Node) bool {
	for _, to := range entries(config.Get("to")) {
		if isStandard(to) {
			return true
		}
	}
	return isStandard(config.Get("on_bad_row").Get("to"))
}

// Calls returns the settings of each call stage, so that the caller can check
// its action and leave the templates in its params unfilled.
func Calls(config *yamlnode.Node) []*yamlnode.Node { return stageValues(config, "call") }

func stageValues(config *yamlnode.Node, name string) []*yamlnode.Node {
	var found []*yamlnode.Node
	for _, owner := range append([]*yamlnode.Node{config}, entries(config.Get("to"))...) {
		for _, stage := range entries(owner.Get("stages")) {
			if value := stage.Get(name); value != nil {
				found = append(found, value)
			}
		}
	}
	return found
}

// entries returns the items of a list, and anything else as a list of one.
func entries(n *yamlnode.Node) []*yamlnode.Node {
	switch {
	case n.Absent():
		return nil
	case n.Is(yamlnode.List):
		return n.Items
	}
	return []*yamlnode.Node{n}
}

func isStandard(connector *yamlnode.Node) bool {
	for _, format := range []string{"csv", "jsonl", "json", "lines"} {
		path := connector.Get(format)
		if path.Is(yamlnode.Map) {
			path = path.Get("path")
		}
		if path.Is(yamlnode.String) && path.Text == "-" {
			return true
		}
	}
	return false
}
