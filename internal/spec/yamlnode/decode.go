package yamlnode

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/base/duration"
	"github.com/millrace/millrace/internal/base/suggest"
)

// The methods in this file decode one node. `what` names it in messages. An
// absent node gives the zero value and no problem; so does a template that is
// not filled yet (String returns its text), since only a run can tell its value.

func (p *Problems) expected(n *Node, what, wanted string) {
	p.Add(n.Pos, "%s must be %s, not %s", what, wanted, n.Describe())
}

// Map reports whether n is a map. If known keys are given, any other is a mistake.
func (p *Problems) Map(n *Node, what string, known ...string) bool {
	if n.Absent() || n.IsTemplate() {
		return false
	}
	if n.Kind != Map {
		p.expected(n, what, "a map of keys and values")
		return false
	}
	for _, f := range n.Fields {
		if len(known) > 0 && !slices.Contains(known, f.Key) {
			p.Add(f.Pos, "unknown key %q in %s%s", f.Key, what, suggest.Tail(f.Key, known))
		}
	}
	return true
}

// Require returns the value of a key that the map n must have.
func (p *Problems) Require(n *Node, what, key string) *Node {
	value := n.Get(key)
	if n != nil && value.Absent() && (n.Kind == Map || n.Kind == Null) {
		p.Add(n.Pos, "%s needs %q", what, key)
	}
	return value
}

// List returns the items of a list.
func (p *Problems) List(n *Node, what string) []*Node {
	if n.Absent() || n.IsTemplate() {
		return nil
	}
	if n.Kind != List {
		p.expected(n, what, "a list")
	}
	return n.Items
}

// String returns any scalar as text.
func (p *Problems) String(n *Node, what string) string {
	if n.Absent() {
		return ""
	}
	if n.Kind == List || n.Kind == Map {
		p.expected(n, what, "text")
	}
	return n.Text
}

// Strings returns a list of scalars as text. A lone scalar is a list of one.
func (p *Problems) Strings(n *Node, what string) []string {
	switch {
	case n.Absent() || n.IsTemplate():
		return nil
	case n.Kind == Map:
		p.expected(n, what, "a list of names")
		return nil
	case n.Kind != List:
		return []string{n.Text}
	}
	texts := make([]string, len(n.Items))
	for i, item := range n.Items {
		if item.Kind == Null {
			p.expected(item, "each item of "+what, "text")
		}
		texts[i] = p.String(item, "each item of "+what)
	}
	return texts
}

// Choice returns one of the choices, or "" if n is absent, a template or none of them.
func (p *Problems) Choice(n *Node, what string, choices ...string) string {
	if n.Absent() || n.IsTemplate() {
		return ""
	}
	if n.Kind == List || n.Kind == Map {
		p.expected(n, what, "one of "+strings.Join(choices, ", "))
		return ""
	}
	if !slices.Contains(choices, n.Text) {
		p.Unknown(n.Pos, what, n.Text, choices)
		return ""
	}
	return n.Text
}

// Int returns a whole number, which may be written as text.
func (p *Problems) Int(n *Node, what string) int64 {
	if n.Absent() || n.IsTemplate() {
		return 0
	}
	i, err := strconv.ParseInt(n.Text, 10, 64)
	if err == nil {
		return i
	}
	if f, err := strconv.ParseFloat(n.Text, 64); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		return int64(f)
	}
	p.expected(n, what, "a whole number")
	return 0
}

// Count returns a whole number that is at least least.
func (p *Problems) Count(n *Node, what string, least int) int {
	before := len(p.list)
	i := p.Int(n, what)
	if !n.Absent() && !n.IsTemplate() && len(p.list) == before && i < int64(least) {
		p.expected(n, what, fmt.Sprintf("at least %d", least))
		return 0
	}
	return int(i)
}

// Float returns a number, which may be written as text.
func (p *Problems) Float(n *Node, what string) float64 {
	if n.Absent() || n.IsTemplate() {
		return 0
	}
	f, err := strconv.ParseFloat(n.Text, 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		p.expected(n, what, "a number")
		return 0
	}
	return f
}

// Bool returns true or false, which may be written as text.
func (p *Problems) Bool(n *Node, what string) bool {
	if n.Absent() || n.IsTemplate() {
		return false
	}
	if n.Text != "true" && n.Text != "false" {
		p.expected(n, what, "true or false")
	}
	return n.Text == "true"
}

// Duration returns a length of time, as [ParseDuration] reads it.
func (p *Problems) Duration(n *Node, what string) time.Duration {
	if n.Absent() || n.IsTemplate() {
		return 0
	}
	d, err := ParseDuration(n.Text)
	if err != nil {
		p.expected(n, what, "a duration with a unit, such as 500ms, 30s, 1h30m or 7d")
	}
	return d
}

// ParseDuration reads Go's durations and a leading number of 24-hour days
// ("7d", "1d12h"). It refuses a negative one.
func ParseDuration(text string) (time.Duration, error) { return duration.Parse(text) }
