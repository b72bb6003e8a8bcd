package table

import "github.com/millrace/millrace/internal/doc"

// ReadsStdin reports whether a step reads standard input, and so cannot be resumed.
func ReadsStdin(config *doc.Node) bool {
	for _, from := range stageValues(config, "lookup") {
		if isStandard(from.Get("from")) {
			return true
		}
	}
	return isStandard(config.Get("from"))
}

// WritesStdout reports whether a step writes rows to standard output.
func WritesStdout(config *doc.Node) bool {
	for _, to := range entries(config.Get("to")) {
		if isStandard(to) {
			return true
		}
	}
	return isStandard(config.Get("on_bad_row").Get("to"))
}

// Calls returns the settings of each call stage, so that the caller can check
// its action and leave the templates in its params unfilled.
func Calls(config *doc.Node) []*doc.Node { return stageValues(config, "call") }

func stageValues(config *doc.Node, name string) []*doc.Node {
	var found []*doc.Node
	for _, owner := range append([]*doc.Node{config}, entries(config.Get("to"))...) {
		for _, stage := range entries(owner.Get("stages")) {
			if value := stage.Get(name); value != nil {
				found = append(found, value)
			}
		}
	}
	return found
}

// entries returns the items of a list, and anything else as a list of one.
func entries(n *doc.Node) []*doc.Node {
	switch {
	case n.Absent():
		return nil
	case n.Is(doc.List):
		return n.Items
	}
	return []*doc.Node{n}
}

func isStandard(connector *doc.Node) bool {
	for _, format := range []string{"csv", "jsonl", "json", "lines"} {
		path := connector.Get(format)
		if path.Is(doc.Map) {
			path = path.Get("path")
		}
		if path.Is(doc.String) && path.Text == "-" {
			return true
		}
	}
	return false
}
