package main

func agentsAndTheirEvents(s portal) {
	s.post("workflows", object{"defined_by": "planner", "definition": `
name: plan
steps:
  - { id: ask, type: reasoning, config: { prompt_context: Ship it, target_agent: checker } }
  - { id: ship, depends_on: [ask], action: workflow.fail, params: { reason: no ship } }`})
	for _, id := range []string{"plan-1", "plan-2"} {
		s.post("runs?wait=true", object{"workflow": "plan", "id": id, "labels": object{"agent_id": markup}})
	}
	s.post("runs/plan-1/decide", object{"step": "ask", "choice": "yes", "decided_by": "checker"})
	s.await("runs/plan-1?steps_limit=0", `"status":"failed"`)

	s.click("nav a", "Agents")
	s.see(".agent", "defined plan", "1 open decision1 answered", "for it", markup)
	s.inspect()
	s.click(".agent a", "2 runs started")
	s.count("tbody tr", 2)
	s.eval("history.back()")
	s.click(".agent a", "Their events")
	s.count(".events", 2)
	s.choose("kind", "step_ended:failed")
	s.count(".events .row", 1)
	s.click(".events summary", "step failed")
	s.see(".events pre", "no ship")
	s.inspect()
	s.fill("run", "plan-2")
	s.pressEnter()
	s.see("main", "No event matches")
	s.post("runs/plan-2/cancel", object{})
}
