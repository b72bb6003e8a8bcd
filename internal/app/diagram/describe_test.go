package diagram

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/workflow"
)

func TestFilesAndRunsAreDescribed(t *testing.T) {
	l, err := compile.New(compile.Config{})
	if err != nil {
		t.Fatal(err)
	}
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
	for want, g := range map[string]Graph{
		"{spare crypto.uuid, fallback  [a] []} {l loop for_each  [a] [{body [{x crypto.uuid  [] []} {y crypto.uuid  [x] []}]}]}":       OfFile(w.File),
		"{l loop for_each, last 10 of 12 completed [a] [{iter_2 [{x crypto.uuid completed [] []} {y crypto.uuid completed [x] []}]} {": OfRun(status, w.File),
	} {
		if got := fmt.Sprint(g.Steps); !strings.Contains(got, want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAnIgnoredFailureIsToldFromASkip(t *testing.T) {
	g := OfRun(&workflow.Status{Steps: []workflow.StepStatus{
		{ID: "a", State: workflow.Skipped, Error: "no"}, {ID: "b", State: workflow.Skipped},
	}}, nil)
	for _, drawing := range []string{Text(g), Mermaid(g), SVG(g)} {
		if !strings.Contains(drawing, "failed, ignored") || !strings.Contains(drawing, "skipped") {
			t.Errorf("the two steps are not told apart in\n%s", drawing)
		}
	}
}

func TestCallsAndUndosKeepTheirNames(t *testing.T) {
	g := OfRun(&workflow.Status{Steps: []workflow.StepStatus{
		{ID: "f", Type: "function"}, {ID: "f.pay", Parent: "f"}, {ID: "f.pay.iter_1", Parent: "f"}, {ID: "f.pay.undo"},
	}}, nil)
	const want = "[{f function  [] [{calls [{pay   [] []} {pay.iter_1   [] []}]}]} {f.pay.undo   [] []}]"
	if got := fmt.Sprint(g.Steps); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
