package diagram

import "strings"

// Text draws g as a tree, a step to a line.
func Text(g Graph) string {
	var out strings.Builder
	if g.Title != "" {
		out.WriteString(printable(g.Title) + "\n")
	}
	writeSteps(&out, g.Steps, "")
	return out.String()
}

func writeSteps(out *strings.Builder, steps []Step, indent string) {
	after := make([][]string, len(steps))
	for _, e := range edgesOf(steps) {
		after[e.to] = append(after[e.to], steps[e.from].ID)
	}
	for i, s := range steps {
		line := s.ID
		if s.Status != "" {
			line = s.look().mark + " " + line
		}
		if caption := s.caption(); caption != "" {
			line += " (" + caption + ")"
		}
		if after[i] != nil {
			line += " ← " + strings.Join(after[i], ", ")
		}
		inside := writeBranch(out, indent, line, i == len(steps)-1)
		for j, group := range s.Groups {
			if group.Label == "" && len(s.Groups) == 1 {
				writeSteps(out, group.Steps, inside)
			} else {
				writeSteps(out, group.Steps, writeBranch(out, inside, "["+group.Label+"]", j == len(s.Groups)-1))
			}
		}
	}
}

// writeBranch writes one line of the tree and returns the indent of its children.
func writeBranch(out *strings.Builder, indent, line string, last bool) string {
	fork, below := "├─ ", "│  "
	if last {
		fork, below = "└─ ", "   "
	}
	out.WriteString(indent + fork + printable(line) + "\n")
	return indent + below
}
