package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/workflow"
)

// A backfillView is what backfill prints under --json.
type backfillView struct {
	Workflow string `json:"workflow"`
	// Counts has the number of slots in each state.
	Counts map[workflow.State]int `json:"counts"`
	Slots  []slot                 `json:"slots"`
}

func (b *backfillCall) view(slots []slot) backfillView {
	v := backfillView{Workflow: b.file.File.Name, Counts: map[workflow.State]int{}, Slots: slots}
	for _, s := range slots {
		v.Counts[s.Status]++
	}
	return v
}

// tally counts slots by what is said of each, in the order of first sight.
func tally(slots []slot, say func(slot) string) string {
	var parts []string
	counts := map[string]int{}
	for _, s := range slots {
		words := say(s)
		if counts[words] == 0 {
			parts = append(parts, words)
		}
		counts[words]++
	}
	for i, words := range parts {
		parts[i] = fmt.Sprint(counts[words], " ", words)
	}
	noun := "slots"
	if len(slots) == 1 {
		noun = "slot"
	}
	return fmt.Sprintf("%d %s: %s", len(slots), noun, strings.Join(parts, ", "))
}

func describePlan(slots []slot) string {
	return tally(slots, func(s slot) string {
		if s.Action == slotSkip {
			return "completed earlier"
		}
		return "to " + s.Action
	})
}

func describeOutcome(slots []slot) string {
	return tally(slots, func(s slot) string {
		switch {
		case s.Action == slotSkip:
			return "completed earlier"
		case s.Status == workflow.Pending:
			return "not begun"
		case s.Status == workflow.Running:
			return "interrupted"
		}
		return string(s.Status)
	})
}

func (b *backfillCall) plan(ctx context.Context, slots []slot) error {
	problems, err := b.forecast(ctx, slots)
	if err != nil {
		return err
	}
	rows := [][]string{{"SLOT", "ACTION", "RUN", "STATUS"}}
	for _, s := range slots {
		rows = append(rows, []string{s.At, s.Action, cmp.Or(s.Run, "-"), string(s.Status)})
	}
	if err := b.answer(b.view(slots), columns(rows)+describePlan(slots)+". Nothing was run.\n"); err != nil {
		return err
	}
	return errors.Join(problems...)
}

// forecast notes in each slot what it would lack, and shows the doubts. What several slots share is said once.
func (b *backfillCall) forecast(ctx context.Context, slots []slot) (lacks []error, _ error) {
	said := map[yamlnode.Problem]bool{}
	for i := range slots {
		s := &slots[i]
		if s.Action == slotSkip {
			continue
		}
		call, old, err := b.look(ctx, s)
		if err != nil {
			return nil, err
		}
		problems, err := call.missing(ctx, old)
		if err != nil {
			return nil, err
		}
		if err := problems.Err(); err != nil {
			s.Error = err.Error()
		}
		for _, problem := range problems.All() {
			switch {
			case said[problem]:
			case problem.Warning:
				b.console.display.Printf("%v", problem)
			default:
				lacks = append(lacks, problem)
			}
			said[problem] = true
		}
	}
	return lacks, nil
}

func (b *backfillCall) summarize(ctx context.Context, slots []slot) error {
	var text strings.Builder
	for _, s := range slots {
		if s.Error != "" {
			fmt.Fprintf(&text, "%s: %s\n", s.At, s.Error)
		}
	}
	view := b.view(slots)
	if err := b.close(); err != nil {
		return exit{exitFailed, err}
	}
	if err := b.answer(view, text.String()+describeOutcome(slots)+"\n"); err != nil {
		return err
	}
	switch counts := view.Counts; {
	case counts[workflow.Completed] == len(slots):
		return nil
	case ctx.Err() != nil:
		return exit{exitInterrupted, errors.New("interrupted. Repeat the command to go on")}
	case counts[workflow.Failed]+counts[workflow.Cancelled] > 0:
		return exit{exitFailed, errors.New("not every slot has completed. " +
			"Once the cause is mended, repeat the command, which runs only those that are left")}
	}
	return exit{exitSuspended, fmt.Errorf("some slots are suspended. `%s` says what a run waits for; "+
		"once it has that, repeat the command", b.command("show", "RUN"))}
}
