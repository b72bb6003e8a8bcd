package assert

import (
	"fmt"
	"math/big"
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

// sameScalar takes 1.0 for 1, and tells integers apart past what a float64 can.
func sameScalar(a, b *yamlnode.Node) bool {
	if a.Text == b.Text || a.Kind == yamlnode.Null {
		return true
	}
	if a.Kind != yamlnode.Number {
		return false
	}
	const precision = 512
	x, _, errX := big.ParseFloat(a.Text, 10, precision, big.ToNearestEven)
	y, _, errY := big.ParseFloat(b.Text, 10, precision, big.ToNearestEven)
	return errX == nil && errY == nil && x.Cmp(y) == 0
}
