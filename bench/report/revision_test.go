package main

import (
	"strings"
	"testing"
)

func TestVerdict(t *testing.T) {
	before := parse([]byte(printed("A"+us, "", 100, 101, 99, 102, 98, 100) + steady("A/impl=peer", 100) + steady("Gone"+us, 1)))
	for _, c := range []struct{ name, after, want string }{
		{"the same", printed("A"+us, "", 100, 101, 99, 102, 98, 100), ""},
		{"faster", steady("A"+us, 50), ""},
		{"slower within the tolerance", steady("A"+us, 114), ""},
		{"slower", printed("A"+us, "", 116, 117, 115, 118, 114, 116), "A/impl=millrace +16.0%"},
		{"a slower median that is noise", printed("A"+us, "", 60, 70, 130, 140, 150, 160), ""},
		{"one outlier", printed("A"+us, "", 103, 104, 103, 105, 104, 900), ""},
		{"a slower peer, and a new benchmark", steady("A"+us, 100) + steady("A/impl=peer", 500) + steady("New"+us, 900), ""},
		{"nothing in common", steady("New"+us, 1), "nothing was compared"},
	} {
		err := verdict(changes(before, parse([]byte(c.after))))
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}

func TestPeerPattern(t *testing.T) {
	got := peerPattern([]string{"A" + us, "A/impl=time.Ticker", "B/n=1/impl=rill", "B/n=2/impl=rill", "B/n=2/impl=synced"})
	if want := `./^impl=time\.Ticker$|././^impl=rill$`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
