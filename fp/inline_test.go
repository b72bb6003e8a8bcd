package fp_test

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestConstructorsAndAccessorsInline(t *testing.T) {
	const file = "testdata/inlined/inlined.go"
	source, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	notes, err := exec.CommandContext(t.Context(), "go", "build", "-gcflags=-m", "./testdata/inlined").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, notes)
	}
	for i, line := range strings.Split(string(source), "\n") {
		_, call, isCall := strings.Cut(line, "_ = ")
		if !isCall {
			continue
		}
		name := regexp.MustCompile(`\.\w+`).FindString(call)
		inlined := fmt.Sprintf(`inlined\.go:%d:\d+: inlining call to fp.*\%s\b`, i+1, name)
		if !regexp.MustCompile(inlined).Match(notes) {
			t.Errorf("%s is not inlined", call)
		}
	}
}
