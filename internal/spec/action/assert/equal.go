package assert

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// difference is the first place at which two values part. A nil node is a missing key.
type difference struct {
	path             string
	expected, actual *yamlnode.Node
}

func (d *difference) String() string {
	side := func(n *yamlnode.Node) string {
		if n == nil {
			return "no such key"
		}
		return show(n)
	}
	text := fmt.Sprintf("expected %s, got %s", side(d.expected), side(d.actual))
	if d.path != "" {
		text += " at " + strings.TrimPrefix(d.path, ".")
	}
	return text
}

// differ returns nil for equal values. The order of keys does not count.
func differ(expected, actual *yamlnode.Node) *difference {
	if expected == nil || actual == nil || expected.Kind != actual.Kind ||
		len(expected.Items) != len(actual.Items) || !sameScalar(expected, actual) {
		return &difference{"", expected, actual}
	}
	for i, item := range expected.Items {
		if d := differ(item, actual.Items[i]); d != nil {
			d.path = "[" + strconv.Itoa(i) + "]" + d.path
			return d
		}
	}
	unmatched := make(map[string]*yamlnode.Node, len(actual.Fields))
	for _, f := range actual.Fields {
		unmatched[f.Key] = f.Value
	}
	for _, f := range expected.Fields {
		if d := differ(f.Value, unmatched[f.Key]); d != nil {
			d.path = "." + f.Key + d.path
			return d
		}
		delete(unmatched, f.Key)
	}
	for _, f := range actual.Fields {
		if unmatched[f.Key] != nil {
			return &difference{"." + f.Key, nil, f.Value}
		}
	}
	return nil
}

func sameScalar(a, b *yamlnode.Node) bool {
	return a.Text == b.Text || a.Kind == yamlnode.Null || a.Kind == yamlnode.Number && sameNumber(a.Text, b.Text)
}

// same is differ for a search, which must not pay for describing each value that it passes over.
func same(a, b any) bool {
	switch a := a.(type) {
	case json.Number:
		b, ok := b.(json.Number)
		return ok && sameNumber(string(a), string(b))
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, same)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, same)
	}
	return a == b
}

// sameNumber takes 1.0 for 1, and tells integers apart past what a float64 can.
func sameNumber(a, b string) bool {
	if a == b {
		return true
	}
	roughA, _ := strconv.ParseFloat(a, 64) // out of range gives an infinity
	roughB, _ := strconv.ParseFloat(b, 64)
	if roughA != roughB {
		return false
	}
	const precision = 512
	x, _, errX := big.ParseFloat(a, 10, precision, big.ToNearestEven)
	y, _, errY := big.ParseFloat(b, 10, precision, big.ToNearestEven)
	return errX == nil && errY == nil && x.Cmp(y) == 0
}
