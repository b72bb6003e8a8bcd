package main

import (
	"bytes"
	"os"
	"testing"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	for _, n := range sizes {
		want, err := n.render()
		if got, _ := os.ReadFile("../../" + n.file()); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is out of date (%v); run go generate ./fp", n.file(), err)
		}
	}
}
