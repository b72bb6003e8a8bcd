package main

import (
	"io"
	"strings"
	"testing"
)

func TestEveryLoopDoesItsWorkAndIsPrinted(t *testing.T) {
	var out strings.Builder
	if err := compare(&out, 3000); err != nil {
		t.Fatal(err)
	}
	for _, c := range comparisons {
		if !strings.Contains(out.String(), "\n"+c.name) {
			t.Errorf("no line for %s in:\n%s", c.name, &out)
		}
	}
	if compare(io.Discard, 0) == nil {
		t.Error("no turns were accepted")
	}
}
