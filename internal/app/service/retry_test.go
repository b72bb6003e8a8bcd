package service

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

// spelt fills in the two things that a step of these tests can do.
var spelt = strings.NewReplacer("GOOD", "action: crypto.uuid", "BAD", "action: workflow.fail, params: { reason: broken }").Replace

func (r *rig) offers(run *workflow.Run, want string) {
	r.t.Helper()
	can, err := r.Steering(r.t.Context(), run)
	check.OK(r.t, err)
	var words []string
	for i, possible := range []bool{can.Retry, can.Fresh, can.Update, can.Resume, can.Cancel} {
		if possible {
			words = append(words, []string{"retry", "fresh", "update", "resume", "cancel"}[i])
		}
	}
	equal(r.t, fmt.Sprint(words, " from", can.From, " skip", can.Skip, " needs", can.UpdateFrom), want)
}

func TestSteeringOffersWhatWouldBeTaken(t *testing.T) {
	r := newRig(t)
	const text = `steps: [{ id: a, GOOD }, { id: b, depends_on: a, BAD }, { id: c, depends_on: b, GOOD }]`
	run := r.run("flow", spelt(text))
	r.offers(run, "[retry] from[a b] skip[b c] needs[]")
	r.define("flow", spelt(text)+" # a note")
	r.offers(run, "[retry] from[a b] skip[b c] needs[]")
	r.define("flow", spelt(strings.Replace(text, "GOOD", "BAD", 1)))
	r.offers(run, "[retry] from[a b] skip[b c] needs[a]")
	r.refused(errorOf(r.RetryWith(t.Context(), run, RetryOptions{Update: true})), fault.Conflict, "--update --from a")

	r.define("flow", spelt(strings.Replace(text, "BAD", "type: wait, config: { signal: go }", 1)))
	r.offers(run, "[retry update] from[a b] skip[b c] needs[]")
	warnings, err := r.Retry(t.Context(), run, false)
	check.OK(t, err)
	equal(t, strings.Contains(fmt.Sprint(warnings), "retry --update"), true)
	r.atRest(run)
	check.OK(t, errorOf(r.RetryWith(t.Context(), run, RetryOptions{Update: true})))
	r.atRest(run)
	r.offers(run, "[cancel] from[] skip[b c] needs[]")

	r.restart()
	run = r.Engine.Run("flow")
	r.offers(run, "[resume cancel] from[] skip[b c] needs[]")
	check.OK(t, r.Signal(t.Context(), run, "go", nil))
	check.OK(t, r.Resume(t.Context(), run))
	check.OK(t, run.Wait(t.Context()))
	r.offers(run, "[] from[a b c] skip[] needs[]")
}

func TestRetriesOfNestedSteps(t *testing.T) {
	const (
		branch   = `{ id: n, type: condition, config: { expression: '"x"', branches: { x: [%s] } } }`
		parallel = `{ id: n, type: parallel, config: { branches: [[{ id: a, GOOD }], %s] } }`
		until    = `{ id: n, type: loop, config: { mode: until, condition: "true", body: [%s] } }`
		each     = `{ id: n, type: loop, config: { over: %s, body: [{ id: a, GOOD }, { id: b, %s }] } }`
		standIn  = `{ id: a, %s, on_error: { strategy: fallback_step, fallback_step: f } }, { id: f, GOOD }`
		bad      = `{ id: a, GOOD }, { id: b, BAD }`
	)
	f := fmt.Sprintf
	for name, c := range map[string]struct{ before, after, from, want string }{
		"a branch gains a step": {
			f(branch, bad), f(branch, `{ id: a, GOOD }, { id: c, GOOD }, { id: b, GOOD }`), "", "n.x.a=1 n.x.c=1 n.x.b=2",
		},
		"a branch loses its last step": {f(branch, bad), f(branch, `{ id: a, GOOD }`), "", "n.x.a=1"},
		"a parallel step gains a branch": {
			f(parallel, `[{ id: b, GOOD }]`) + `, { id: z, depends_on: n, BAD }`,
			f(parallel, `[{ id: b, GOOD }], [{ id: c, GOOD }]`), "", "--from n",
		},
		"a loop's body is mended":  {f(until, bad), f(until, `{ id: a, GOOD }, { id: b, GOOD }`), "", "n.iter_0.a=1 n.iter_0.b=2"},
		"a loop's list is edited":  {f(each, "[1]", "BAD"), f(each, "[2]", "GOOD"), "", "--from n"},
		"a loop is named instead":  {f(until, bad), f(until, bad), "n.iter_0.a", `part of "n"`},
		"a loop that never began":  {f(each, "'1'", "GOOD"), f(each, "[1]", "GOOD"), "", "n.iter_0.a=1 n.iter_0.b=1"},
		"a fallback is not needed": {f(standIn, "BAD"), f(standIn, "GOOD"), "a", "a=1 f=0"},
		"an ignored step":          {`{ id: a, BAD, on_error: ignore }`, `{ id: a, GOOD }`, "a", "a=1"},
		"a completed run grows":    {`{ id: a, GOOD }`, `{ id: a, GOOD }, { id: b, depends_on: a, GOOD }`, "", "a=1 b=1"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			run := r.run("flow", spelt("steps: ["+c.before+"]"))
			r.define("flow", spelt("steps: ["+c.after+"]"))
			if _, err := r.RetryWith(t.Context(), run, RetryOptions{Update: true, From: strings.Fields(c.from)}); err != nil {
				check.Error(t, err, c.want)
				return
			}
			check.OK(t, run.Wait(t.Context()))
			var attempts []string
			for _, s := range r.status("flow").Steps {
				if s.Type == "task" {
					attempts = append(attempts, f("%s=%d", s.ID, s.Attempts))
				}
			}
			equal(t, strings.Join(attempts, " "), c.want)
		})
	}
}

func TestASecondChildIsFoundByItsStep(t *testing.T) {
	r := newRig(t)
	r.define("billing", `steps:
  - { id: say, action: workflow.log, params: { message: hello } }
  - { id: ask, depends_on: say, type: reasoning, config: { prompt_context: "Pay?", options: [{ id: pay }] } }`)
	run := r.run("flow", `steps: [{ id: bill, action: workflow.run, params: { template_name: billing } }]`)
	check.OK(t, r.Cancel(t.Context(), run))
	check.Error(t, run.Wait(t.Context()), "cancelled")
	check.OK(t, errorOf(r.RetryWith(t.Context(), run, RetryOptions{From: []string{"bill"}})))
	asked := r.atRest(run).Decisions[0].Step
	answer := workflow.Answer{Choice: "pay"}
	check.OK(t, r.Decide(t.Context(), run, "bill~ask", answer))
	check.OK(t, run.Wait(t.Context()))
	equal(t, asked, "bill@2~ask")
	for _, step := range []string{asked, "bill~ask"} {
		r.refused(r.Decide(t.Context(), run, step, answer), fault.Conflict, "bill@2")
	}
}
