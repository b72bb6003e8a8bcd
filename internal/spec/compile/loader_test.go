package compile

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/app/diagram"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/workflow"
)

// Package spec tests what the steps do.

func newLoader(t testing.TB) *Loader {
	l, err := New(Config{})
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestStoredSource(t *testing.T) {
	l := newLoader(t)
	stored, err := os.ReadFile("testdata/source-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	if w, err := l.Restore(stored); err != nil || w.File.Name != "hello" || w.File.Find("a") == nil {
		t.Errorf("version 1 gave %+v, %v", w, err)
	}
	for source, want := range map[string]error{`{"version":2,"text":{}}`: core.ErrNewer, `{"ver`: core.ErrDamaged} {
		if _, err := l.Restore([]byte(source)); !errors.Is(err, want) {
			t.Errorf("%s gave %v, want %v", source, err, want)
		}
	}
}

func TestDiagrams(t *testing.T) {
	l := newLoader(t)
	w, err := l.Parse("f.yaml", []byte(`
steps:
  - { id: a, action: crypto.uuid, on_error: { fallback_step: spare } }
  - { id: spare, action: crypto.uuid }
  - { id: l, type: loop, depends_on: [a], config: { over: lists.range(12), body: [{ id: x, action: crypto.uuid }, { id: y, action: crypto.uuid }] } }`))
	if err != nil {
		t.Fatal(err)
	}
	engine, err := workflow.Open(t.Context(), workflow.Memory(), l.Configure)
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	run, err := w.Start(t.Context(), engine, nil)
	if err != nil || run.Wait(t.Context()) != nil {
		t.Fatalf("the run did not complete: %v", err)
	}
	status, err := run.Status(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for want, g := range map[string]diagram.Graph{
		"{spare crypto.uuid, fallback  [a] []} {l loop for_each  [a] [{body [{x crypto.uuid  [] []} {y crypto.uuid  [x] []}]}]}":       w.Diagram(),
		"{l loop for_each, last 10 of 12 completed [a] [{iter_2 [{x crypto.uuid completed [] []} {y crypto.uuid completed [x] []}]} {": l.RunDiagram(status),
	} {
		if got := fmt.Sprint(g.Steps); !strings.Contains(got, want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
