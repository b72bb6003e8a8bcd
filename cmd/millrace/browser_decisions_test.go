package main

import "fmt"

const refund = `
name: refund
inputs: { amount: { type: integer } }
steps:
  - id: review
    type: reasoning
    config: { prompt_context: "Refund ${{ inputs.amount }}?", options: [{ id: approve }, { id: reject }] }
`

const cardPlaces = "[...document.querySelectorAll('.decision')].slice(0, 3).map((e) => [e.getBoundingClientRect().y, e.offsetHeight])"

func decisionsStayInPlace(s portal) {
	s.define(refund)
	for _, amount := range []int{3, 4, 5} {
		s.start("refund", fmt.Sprint("refund-", amount), object{"amount": amount})
	}
	s.open("#/decisions")
	approve := s.middleOf(element("button.option", "approve"))
	places := s.eval(cardPlaces)

	s.start("refund", "refund-large", object{"amount": 500000})
	s.post("runs/refund-4/decide", object{"step": "review", "choice": "reject"})
	s.refresh()
	s.see(".decision:nth-child(4)", "Refund 500000?")
	s.see(".decision.closed", "Someone who gave no name answered “reject”")
	s.is(cardPlaces, places)

	s.clickAt(approve)
	s.see("#toast", "run refund-5: approve")
	s.settle()
	s.clickAt(approve)
	s.settle()
	s.see(".decision.closed", "Refund 5?", "You answered “approve”")
	s.is(cardPlaces, places)
	s.await("runs/refund-5", `"status":"completed"`)
	for _, id := range []string{"refund-3", "refund-large"} {
		s.await("runs/"+id, `"decisions":[{`)
		s.post("runs/"+id+"/cancel", object{})
	}
	s.inspect()
}

func decisionsOfARunStayInPlace(s portal) {
	s.define(`
name: rounds
steps:
  - id: each
    type: loop
    config:
      over: "[1, 2]"
      body: [{ id: ask, type: reasoning, config: { prompt_context: "Round ${{ loop.item }}?", options: [{ id: go }] } }]`)
	s.start("rounds", "rounds", nil)
	s.open("#/runs/rounds")
	first := s.middleOf(element("button.option", "go"))
	s.clickAt(first)
	s.see(".decision", "Round 2?")
	s.settle()
	s.clickAt(first)
	s.settle()
	s.count(".decision.closed", 1)
	s.focus(".decision:not(.closed) button", "go")
	s.pressEnter()
	s.see("h1", "completed")
	s.count(".decision.closed", 2)
}

func olderDecisionsAndBlankAnswers(s portal) {
	s.define("name: free\nsteps: [{ id: ask, type: reasoning, config: { prompt_context: Why } }]")
	s.start("free", "free", nil)
	s.open("#/decisions?before=free")
	s.see("main", "None waiting on this page")
	s.is("document.body.innerText.includes('Nothing to decide')", "false")
	s.click("button", "Newer")
	s.fill("answer", " \n ")
	s.click("button", "Send answer")
	s.see(".outcome", "Write an answer first")

	for i := range 50 { // they push its run off the server's first page
		s.start("free", fmt.Sprint("free-", i), nil)
	}
	s.refresh()
	s.count(".decision", 51)
	s.count(".decision.closed", 0)
	s.fill("answer", " because ")
	s.click("button", "Send answer")
	s.await("runs/free", `"choice":"because"`)
	for i := range 50 {
		s.post(fmt.Sprint("runs/free-", i, "/cancel"), object{})
	}
}

func theFirstAnswerIsCredited(s portal) {
	s.define(`
name: race
steps:
  - { id: ask, type: reasoning, config: { prompt_context: "Ship?", options: [{ id: ship }, { id: hold }], data_inject: { crates: "42" } } }
  - { id: late, type: reasoning, config: { prompt_context: "Insure?", options: [{ id: plain }], timeout: 1ms, fallback: plain } }`)
	s.start("race", "race", nil)
	s.await("runs/race", `"timed_out":true`)
	s.open("#/runs/race")
	s.see(".decision", "Ship?")
	// The other answer comes between the click and its request, where no poll can see it first.
	s.eval(`((send) => { window.fetch = async (url, options) => {
		if (url.endsWith('/decide')) {
			window.fetch = send;
			await send(url, { ...options, body: '{"step": "ask", "choice": "hold", "decided_by": "finance", "reasoning": "storm"}' });
		}
		return send(url, options);
	}; })(window.fetch)`)
	s.click("button.option", "ship")
	s.see(".decision.closed", "Ship?", `"crates": 42`, "Yours came too late. finance answered “hold”.")
	s.excuse("status of 409")
	s.reload()
	s.click(".timeline summary", "ask")
	s.see(".answered", "Ship?", `"crates": 42`, "finance answered “hold”. The reason: storm")
	s.click(".timeline summary", "late")
	s.see(".answered", "Nobody answered in time, so it fell back to “plain”")
	s.inspect()
}
