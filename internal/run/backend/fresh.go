package backend

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// insertReport begins the name of a report that says that a step has inserted
// rows. Its data is not JSON, so no reader takes it for a stream's.
const insertReport = "inserted into "

// ReportInsert records that a stream of the step has committed new rows to a table.
func ReportInsert(env Env, table string) { env.Report(insertReport+table, []byte("inserted")) }

// unfinished reports whether a step has begun, and would run again in a retry.
func unfinished(s *core.Step) bool {
	return s.Attempts() > 0 && s.Phase() != core.Completed && s.Phase() != core.Skipped
}

// Discard asks the unfinished steps of a run whether a fresh retry may drop their
// checkpoints; see [Code.Discard]. It calls inChild to do the same for the run of
// a Child step, and envOf for a step's Env. If run.Def is nil, only children are asked.
func Discard(run RunView, inChild func(id string, step *core.Step) error, envOf func(*core.Step) Env) error {
	for s := range run.State.All() {
		if !unfinished(s) {
			continue
		}
		var err error
		if s.Node.Kind == core.Child {
			err = inChild(ChildID(run.Header.ID, s), s)
		} else if run.Def != nil {
			if discard := CodeOf(NodeIn(run.Def, s)).Discard; discard != nil {
				err = fault.Invalid.Mark(discard(envOf(s)))
			}
		}
		if err != nil {
			return fmt.Errorf("step %q: %w", s.ID(), err)
		}
	}
	return nil
}

// A Repeat is work that a retry does a second time, in a way that its receiver cannot tell.
type Repeat struct{ Run, Step, Warning string }

// Repeats lists what a fresh retry of a run and its descendants would repeat.
func (e *Engine) Repeats(ctx context.Context, id string) ([]Repeat, error) {
	handle := e.driver.Run(id)
	snapshot, err := handle.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	if !snapshot.Run.Ended() || snapshot.State == core.Succeeded {
		return nil, nil
	}
	reports, err := handle.Reports(ctx)
	if err != nil {
		return nil, err
	}
	var def *Definition
	if snapshot.Source != nil && e.config.Load != nil {
		def, _ = e.config.Load(snapshot.Source) // the retry says what is wrong with it
	}

	var repeats []Repeat
	for s := range snapshot.Run.All() {
		if !unfinished(s) {
			continue
		}
		switch s.Node.Kind {
		case core.Child:
			inner, err := e.Repeats(ctx, ChildID(id, s))
			if err != nil && !errors.Is(err, journal.ErrNotFound) {
				return nil, err
			}
			repeats = append(repeats, inner...)
		case core.Task:
			for _, warning := range freshWarnings(def, s.ID(), reports) {
				repeats = append(repeats, Repeat{id, s.ID(), warning})
			}
		}
	}
	return repeats, nil
}

func freshWarnings(def *Definition, step string, reports []journal.Report) (warnings []string) {
	if def != nil && def.SendsKeys != nil && def.SendsKeys(step) {
		warnings = append(warnings, "a fresh retry sends every row again under a new idempotency key, "+
			"so the receiver cannot tell the rows that it already has; a retry that is not fresh keeps the keys")
	}
	for _, report := range reports {
		table, inserted := strings.CutPrefix(report.Name, insertReport)
		if inserted && report.Step == step {
			warnings = append(warnings, fmt.Sprintf("the step has inserted rows into the table %q, "+
				"and a fresh retry inserts them again; "+
				"delete them first, use Upsert, or retry without workflow.Fresh", table))
		}
	}
	return warnings
}
