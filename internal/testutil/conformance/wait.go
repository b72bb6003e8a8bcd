package conformance

import (
	"time"

	"github.com/millrace/millrace/workflow"
)

var waitTests = map[string]func(*world){
	"a signal that comes early is kept": func(w *world) {
		wf := workflow.New[none]("early")
		paid := workflow.Await[int](wf, "paid", workflow.After(workflow.Sleep(wf, "nap", 2*w.tick)))
		run := start(w, w.open(), wf)
		w.says(run.Signal(w.ctx, "payd", 5), `no Await step called "payd"`)
		w.says(run.Signal(w.ctx, "paid", "five"), "does not fit")
		w.ok(run.Signal(w.ctx, "paid", 5))
		equal(w, result(w, run, paid), 5)
	},

	"a signal reaches the owner from another engine": func(w *world) {
		wf := workflow.New[none]("remote")
		paid := workflow.Await[int](wf, "paid")
		remote := w.open().Run(start(w, w.open(), wf).ID())
		w.ends(remote, workflow.Suspended)
		equal(w, w.status(remote).Signals[0], workflow.PendingSignal{Run: remote.ID(), Step: "paid", Name: "paid"})
		w.ok(remote.Signal(w.ctx, "paid", 5))
		w.ok(remote.Wait(w.ctx, workflow.UntilSuspended()))
		equal(w, result(w, remote, paid), 5)
	},

	"a rejected approval skips the step that it guards": func(w *world) {
		wf := workflow.New[none]("approve")
		approve := workflow.Decision(wf, "approve", approval(""))
		workflow.Step(wf, "ship", w.count, workflow.After(approve), workflow.If(func(c ctx) bool {
			return approve.Output(c).Choice == "yes"
		}))
		run := start(w, w.open(), wf)
		w.ends(run, workflow.Suspended)
		asked := w.status(run).Decisions[0]
		equal(w, asked.Step+asked.Prompt+asked.Options[1].ID+string(asked.Data), "approveShip it?no7")
		w.says(run.Decide(w.ctx, "approve", workflow.Answer{Choice: "maybe"}), "choose one of: yes, no")
		w.says(run.Decide(w.ctx, "ship", workflow.Answer{Choice: "no"}), "the run is waiting for: approve")
		w.ok(run.Decide(w.ctx, "approve", workflow.Answer{Choice: "no", DecidedBy: "audit"}))
		equal(w, result(w, run, approve).DecidedBy, "audit")
		w.wantCalls(map[string]int{})
	},

	"deadlines choose the fallback or fail": func(w *world) {
		wf := workflow.New[none]("deadline")
		soft := workflow.Decision(wf, "soft", approval("no"), workflow.Timeout(2*w.tick))
		workflow.Decision(wf, "hard", approval(""), workflow.Timeout(2*w.tick), workflow.After(soft))
		began := time.Now()
		run := start(w, w.open(), wf)
		equal(w, w.failure(run).Step, "hard")
		w.took(began, 4)
		answer, err := soft.Result(w.ctx, run)
		w.ok(err)
		equal(w, answer.Choice == "no" && answer.TimedOut, true)
	},

	"an answer in time counts though the run resumes late": func(w *world) {
		wf, deadline := workflow.New[none]("late"), 3*w.tick
		if w.cluster { // room for a busy machine
			deadline = 20 * time.Second
		}
		answered := workflow.Decision(wf, "answered", approval("no"), workflow.Timeout(deadline))
		ignored := workflow.Decision(wf, "ignored", approval("no"), workflow.Timeout(deadline))
		e := w.open()
		run := start(w, e, wf)
		w.ends(run, workflow.Suspended)
		w.ok(e.Close())

		run = w.open().Run(run.ID())
		w.ok(run.Decide(w.ctx, "answered", workflow.Answer{Choice: "yes"}))
		w.says(run.Decide(w.ctx, "answered", workflow.Answer{Choice: "no"}), "made already")
		equal(w, len(w.status(run).Decisions), 1)
		time.Sleep(time.Until(w.status(run).Decisions[0].Deadline) + w.tick)
		w.says(run.Decide(w.ctx, "ignored", workflow.Answer{Choice: "yes"}), "deadline")

		run = w.open(workflow.Register(wf)).Run(run.ID())
		w.ok(run.Wait(w.ctx, workflow.UntilSuspended()))
		equal(w, result(w, run, answered).Choice+result(w, run, ignored).Choice, "yesno")
	},
}
