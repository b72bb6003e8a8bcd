package diagram

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/spec/parse"
	"github.com/millrace/millrace/workflow"
)

// OfFile describes a workflow file for drawing.
func OfFile(file *parse.File) Graph {
	steps := drawList(file.Steps, false)
	for i, hook := range []*parse.List{file.OnComplete, file.OnError} {
		for _, step := range drawList(hook, false) {
			step.Detail += []string{", on_complete", ", on_error"}[i]
			steps = append(steps, step)
		}
	}
	return Graph{Title: file.Name, Steps: steps}
}

func drawList(l *parse.List, inOrder bool) []Step {
	covers := map[string][]string{}
	for _, s := range l.Steps {
		covers[s.Fallback] = append(covers[s.Fallback], s.ID)
	}
	steps, previous := make([]Step, len(l.Steps)), ""
	for i, s := range l.Steps {
		steps[i] = Step{ID: s.ID, Detail: s.Detail(), After: slices.Concat(s.After, covers[s.ID])}
		if covers[s.ID] != nil {
			steps[i].Detail += ", fallback"
		} else if inOrder {
			if previous != "" {
				steps[i].After = append(steps[i].After, previous)
			}
			previous = s.ID
		}
		for n, inner := range s.Lists {
			var label string
			switch s.Type {
			case parse.Condition:
				label = inner.Name
			case parse.Loop:
				label = "body"
			case parse.Parallel:
				label = fmt.Sprint("branch_", n)
			}
			steps[i].Groups = append(steps[i].Groups, Group{Label: label, Steps: drawList(inner, true)})
		}
	}
	return steps
}

// mostIterations is how many iterations of one loop are drawn.
const mostIterations = 10

// OfRun describes a run for drawing. For a run of Go code, file is nil.
func OfRun(status *workflow.Status, file *parse.File) Graph {
	d := runDrawing{file: file, children: map[string][]workflow.StepStatus{}}
	for _, s := range status.Steps {
		d.children[s.Parent] = append(d.children[s.Parent], s)
	}
	g := Graph{Title: fmt.Sprintf("%s %s: %s", status.Workflow, status.ID, status.State)}
	for _, s := range d.children[""] {
		step := d.step(s)
		step.ID = s.ID // that of an undo has dots
		g.Steps = append(g.Steps, step)
	}
	return g
}

type runDrawing struct {
	file     *parse.File
	children map[string][]workflow.StepStatus
}

func shortID(id string) string { return id[strings.LastIndexByte(id, '.')+1:] }

func (d runDrawing) step(s workflow.StepStatus) Step {
	step := Step{ID: shortID(s.ID), Detail: s.Type, Status: string(s.State)}
	if s.State == workflow.Skipped && s.Error != "" {
		step.Status = ignored
	}
	if d.file != nil {
		if written := d.file.Find(s.ID); written != nil {
			step.Detail = written.Detail()
		}
	}
	for _, id := range s.After {
		step.After = append(step.After, shortID(id))
	}
	if s.Type == "function" {
		return d.withCalls(step, s.ID)
	}
	for _, inner := range d.children[s.ID] {
		label := strings.TrimSuffix(inner.ID[len(s.ID)+1:], "."+shortID(inner.ID))
		if n := len(step.Groups); n == 0 || step.Groups[n-1].Label != label {
			step.Groups = append(step.Groups, Group{Label: label})
		}
		group := &step.Groups[len(step.Groups)-1]
		group.Steps = append(group.Steps, d.step(inner))
	}
	if all := len(step.Groups); all > mostIterations && strings.HasPrefix(step.Groups[0].Label, "iter_") {
		step.Groups = step.Groups[all-mostIterations:]
		step.Detail += fmt.Sprintf(", last %d of %d", mostIterations, all)
	}
	return step
}

// mostCalls is how many calls of one function are drawn.
const mostCalls = 30

func (d runDrawing) withCalls(function Step, id string) Step {
	calls := d.children[id]
	if all := len(calls); all > mostCalls {
		calls = calls[all-mostCalls:]
		function.Detail += fmt.Sprintf(", last %d of %d calls", mostCalls, all)
	}
	group := Group{Label: "calls"}
	for _, call := range calls {
		step := d.step(call)
		step.ID = call.ID[len(id)+1:]
		group.Steps = append(group.Steps, step)
	}
	if len(calls) > 0 {
		function.Groups = []Group{group}
	}
	return function
}
