package diagram

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Mermaid draws g as a Mermaid flowchart.
func Mermaid(g Graph) string {
	m := mermaid{byStatus: map[string][]string{}}
	m.line(0, "flowchart TD")
	if g.Title != "" {
		m.line(1, "accTitle: %s", mermaidText(g.Title))
	}
	m.steps(g.Steps, 1)
	for _, status := range slices.Sorted(maps.Keys(m.byStatus)) {
		m.line(1, "classDef %s fill:%s,stroke:%s,color:%s", status, looks[status].fill, looks[status].stroke, ink)
		m.line(1, "class %s %s", strings.Join(m.byStatus[status], ","), status)
	}
	return m.out.String()
}

type mermaid struct {
	out      strings.Builder
	nodes    int
	byStatus map[string][]string
}

func (m *mermaid) line(depth int, format string, args ...any) {
	fmt.Fprintf(&m.out, strings.Repeat("  ", depth)+format+"\n", args...)
}

// name makes up a node's name, since a step's own might be a keyword such as "end".
func (m *mermaid) name() string {
	m.nodes++
	return fmt.Sprintf("n%d", m.nodes)
}

func (m *mermaid) steps(steps []Step, depth int) {
	names := make([]string, len(steps))
	for i, s := range steps {
		names[i] = m.name()
		m.step(s, names[i], depth)
		if _, known := looks[s.Status]; known {
			m.byStatus[s.Status] = append(m.byStatus[s.Status], names[i])
		}
	}
	for _, e := range edgesOf(steps) {
		m.line(depth, "%s --> %s", names[e.from], names[e.to])
	}
}

func (m *mermaid) step(s Step, name string, depth int) {
	label, separator := mermaidText(s.ID), "<br>"
	if len(s.Groups) > 0 {
		separator = " · " // a subgraph's title has room for one line
	}
	if caption := s.caption(); caption != "" {
		label += separator + mermaidText(caption)
	}
	if len(s.Groups) == 0 {
		m.line(depth, `%s["%s"]`, name, label)
		return
	}
	m.line(depth, `subgraph %s["%s"]`, name, label)
	for _, group := range s.Groups {
		m.line(depth+1, `subgraph %s["%s"]`, m.name(), mermaidText(group.Label))
		m.steps(group.Steps, depth+2)
		m.line(depth+1, "end")
	}
	m.line(depth, "end")
}

// mermaidText writes all but harmless characters as Mermaid's entity codes.
func mermaidText(text string) string {
	if text == "" {
		return " " // empty quotes are a syntax error
	}
	var out strings.Builder
	for _, r := range printable(text) {
		if r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .,-_/", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
