package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/internal/app/schedule"
	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/workflow"
)

// A backfillCall is one use of the backfill command.
type backfillCall struct {
	*app
	from, to, every string
	parallel        int
	given           []string
	dryRun          bool

	file   *compile.Workflow
	slotOf sync.Map // the time of each run's slot, by the run's id
}

// What a backfill does about a slot.
const (
	slotStart  = "start"
	slotResume = "resume"
	slotRetry  = "retry"
	slotUpdate = "update"
	slotSkip   = "skip"
)

// A slot is one time of a backfill, and what has become of it.
type slot struct {
	At     string         `json:"at"`
	Action string         `json:"action"`
	Run    string         `json:"run,omitempty"`
	Status workflow.State `json:"status"`
	Error  string         `json:"error,omitempty"`
}

func (a *app) backfillCommand() *cobra.Command {
	b := &backfillCall{app: a}
	cmd := &cobra.Command{
		Use: "backfill FILE --from DATE --to DATE", Short: "Run a workflow file for each slot in a range of dates",
		Long: `Run a workflow file for each slot from --from to --to, both included, as run --at
would. A slot that fails does not stop the others. Repeating the command runs
only the slots that have not completed.`,
		Example: `  millrace backfill nightly.yaml --from 2026-03-01 --to 2026-03-31
  millrace backfill report.yaml --from 2025-01-01 --to 2025-12-01 --every 1mo --parallel 4`,
		Args: takes(1, 1), ValidArgsFunction: completeFiles,
		RunE: func(cmd *cobra.Command, args []string) error { return b.run(cmd.Context(), args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&b.from, "from", "", "the `time` of the first slot, such as 2026-03-01 or 2026-03-01T06:00")
	flags.StringVar(&b.to, "to", "", "the `time` of the last slot")
	flags.StringVar(&b.every, "every", "1d", "the `distance` between slots, such as 6h, 1d, 1w or 1mo")
	flags.IntVar(&b.parallel, "parallel", 1, "the most slots that run at once")
	flags.StringArrayVarP(&b.given, "input", "i", nil, "an input, as `name=value`; lists and maps are JSON")
	flags.BoolVar(&b.dryRun, "dry-run", false, "list the slots and what would be done about each, but run nothing")
	_ = cmd.MarkFlagRequired("from") // the flags exist
	_ = cmd.MarkFlagRequired("to")
	_ = cmd.RegisterFlagCompletionFunc("input", a.completeInputs)
	return cmd
}

func (b *backfillCall) run(ctx context.Context, path string) error {
	if b.parallel < 1 {
		return fmt.Errorf("--parallel takes 1 or more, not %d", b.parallel)
	}
	times, err := schedule.Range(b.from, b.to, b.every, time.Local)
	if err != nil {
		return err
	}
	slots := make([]slot, len(times))
	for i, at := range times {
		slots[i] = slot{At: at.Format(time.RFC3339), Action: slotStart, Status: workflow.Pending}
	}
	b.serving = true // the steps of many runs would make no sense side by side
	b.file, err = b.load(ctx, path)
	if err != nil {
		return err
	}
	b.console.nameRun = b.nameRun
	if _, err := b.callFor(ctx, slots[0]); err != nil {
		return err
	}
	if _, err := b.openEngine(ctx, !b.dryRun); err != nil {
		return err
	}
	for i := range slots {
		if _, _, err := b.look(ctx, &slots[i]); err != nil {
			return err
		}
	}
	if b.dryRun {
		return b.plan(ctx, slots)
	}
	b.console.note("%s", describePlan(slots))
	b.fill(ctx, slots)
	return b.summarize(ctx, slots)
}

func (b *backfillCall) nameRun(id string) string {
	if at, known := b.slotOf.Load(id); known {
		return fmt.Sprintf("%s: run %s", at, id)
	}
	return "run " + id
}

// callFor returns the run command that a slot stands for, so that both know each other's runs.
func (b *backfillCall) callFor(ctx context.Context, s slot) (*runCall, error) {
	call := &runCall{app: b.app, given: b.given, at: s.At, file: b.file}
	if err := call.prepare(ctx); err != nil {
		return nil, err
	}
	if b.rowsOnStdin || b.rowsOnStdout {
		return nil, errors.New("a step uses standard input or output, which the slots of a backfill cannot share; " +
			"give it a file, with ${{ workflow.date }} in its name")
	}
	return call, nil
}

// look finds what a slot needs, and the status of its earlier run if that is to go on.
func (b *backfillCall) look(ctx context.Context, s *slot) (*runCall, *workflow.Status, error) {
	call, err := b.callFor(ctx, *s)
	if err != nil {
		return nil, nil, err
	}
	newest, err := b.engine.Runs(ctx, b.backEnd().newestByKey(b.file.File.Name, call.key))
	if err != nil || len(newest) == 0 {
		return call, nil, err
	}
	s.Run, s.Status = newest[0].ID, newest[0].State
	b.slotOf.Store(s.Run, s.At)
	if s.Status == workflow.Completed {
		s.Action = slotSkip
		return call, nil, nil
	}
	old, err := b.engine.Run(s.Run).Status(ctx)
	switch {
	case err != nil:
		return nil, nil, err
	case !old.State.Finished():
		s.Action = slotResume
	case b.file.Is(old.Source):
		s.Action = slotRetry
	default: // a plain retry would lack the edit, and a new run would insert its rows again
		s.Action = slotUpdate
	}
	return call, old, nil
}

// fill sets the slots going in their order, and returns when all have come to rest.
func (b *backfillCall) fill(ctx context.Context, slots []slot) {
	var running sync.WaitGroup
	defer running.Wait()
	places := make(chan struct{}, min(b.parallel, len(slots)))
	for i := range slots {
		s := &slots[i]
		if s.Action == slotSkip {
			continue
		}
		select {
		case places <- struct{}{}:
		case <-ctx.Done():
			return
		}
		err := b.begin(ctx, s)
		running.Go(func() {
			defer func() { <-places }()
			if err == nil {
				err = b.await(ctx, s)
			}
			if err != nil && ctx.Err() == nil {
				s.Status, s.Error = workflow.Failed, err.Error()
			}
			if ctx.Err() == nil {
				b.console.note("%s: %s", s.At, s.Status)
			}
		})
	}
}

// begin looks again, since another command may have dealt with the slot meanwhile.
func (b *backfillCall) begin(ctx context.Context, s *slot) error {
	unlock, err := b.backEnd().lockStarts(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	call, old, err := b.look(ctx, s)
	if err != nil || s.Action == slotSkip {
		return err
	}
	if s.Action == slotResume {
		return b.backEnd().prepareToResume(ctx, old)
	}
	return despiteSignal(ctx, func(ctx context.Context) error {
		if s.Action == slotRetry || s.Action == slotUpdate {
			_, err := b.service().RetryWith(ctx, b.engine.Run(s.Run), service.RetryOptions{Update: s.Action == slotUpdate})
			s.Status = workflow.Running
			return b.explainEdit(s.Run, err)
		}
		run, err := b.service().StartFile(ctx, b.file, call.inputs, call.opts...)
		if err == nil {
			s.Run, s.Status = run.ID(), workflow.Running
			b.slotOf.Store(s.Run, s.At)
		}
		return err
	})
}

// await waits until a slot's run comes to rest.
func (b *backfillCall) await(ctx context.Context, s *slot) error {
	run := b.engine.Run(s.Run)
	if s.Action == slotResume {
		if err := b.takeOver(ctx, s, run); err != nil {
			return err
		}
	}
	err := run.Wait(ctx, workflow.UntilSuspended())
	if err == nil {
		s.Status = workflow.Completed
	} else if atRest, ok := errors.AsType[*workflow.RunError](err); ok {
		s.Status, s.Error = atRest.State, atRest.Error()
		return nil
	}
	return err
}

// takeOver resumes a run. If another process has it, it waits until the run comes to rest there, or that process dies.
func (b *backfillCall) takeOver(ctx context.Context, s *slot, run *workflow.Run) error {
	for said := false; ; said = true {
		err := b.service().Resume(ctx, run)
		if errors.Is(err, workflow.ErrFinished) {
			return nil
		} else if !errors.Is(err, workflow.ErrOwned) {
			return err
		}
		if !said {
			b.console.note("%s: waiting for run %s, which is live in another process", s.At, s.Run)
		}
		moment, cancel := context.WithTimeout(ctx, time.Second)
		err = run.Wait(moment, workflow.UntilSuspended())
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return ctx.Err()
		}
	}
}
