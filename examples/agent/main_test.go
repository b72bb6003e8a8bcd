package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestAgent(t *testing.T) {
	const asked = "tracking order 1\nMay the agent refund order 1? Answer with -decide yes or -decide no.\n"
	for choice, want := range map[string]string{
		"yes": asked + "refunding order 1\norder 1 was lost, and its refund is paid\n",
		"no":  asked + "order 1 was lost, and its refund is not allowed\n",
	} {
		var out strings.Builder
		db := filepath.Join(t.TempDir(), "agent.db")
		for _, answer := range []string{"", choice} {
			if err := handle(t.Context(), &out, db, "1", answer); err != nil {
				t.Fatal(err)
			}
		}
		if out.String() != want {
			t.Errorf("%s: got\n%s\nwant\n%s", choice, &out, want)
		}
	}
}
