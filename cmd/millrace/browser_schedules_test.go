package main

import (
	"fmt"
	"strings"
)

func aScheduleHasOnlyWhatWasSet(s portal) {
	long := strings.Repeat("x", 200) + "-end"
	s.define(letter)
	s.open("#/schedules?workflow=letter")
	s.fill("input.code", long)
	s.fill("cron", "at night")
	s.fill("tz", "Asia/Tokyo")
	s.click("button", "Add schedule")
	s.seeFault("cron", "is not a cron expression")
	s.excuse("status of 400")
	for _, toast := range []string{"Added the schedule letter", "was there already"} {
		s.fill("cron", "30 2 29 2 *")
		s.click("button", "Add schedule")
		s.see("#toast", toast)
	}
	s.await("schedules", fmt.Sprintf(`"inputs":{"code":%q}`, long))
	s.see("td", long)
	s.see("td.next", "Feb 29", "02:30:00", "Asia/Tokyo")
	s.inspect()
}

func schedulesArePausedQuickly(s portal) {
	s.define("name: tick\n" + oneStep)
	for _, name := range []string{"a", "b"} {
		s.post("schedules", object{"name": name, "workflow": "tick", "cron": "0 0 29 2 *"})
	}
	s.open("#/schedules")
	first, second := element(`[aria-label$="e a"]`, ""), element(`[aria-label$="e b"]`, "")
	place := s.middleOf(second)
	// The page itself clicks again when the button changes, since a busy machine could delay a click from here.
	s.eval(fmt.Sprintf(`((a, b) => {
		const watcher = new MutationObserver(() => { watcher.disconnect(); setTimeout(() => a.click(), 100); });
		watcher.observe(a, { attributeFilter: ['aria-label'] });
		a.click();
		b.click();
	})(%s, %s)`, first, second))
	s.settle()
	s.count(`[aria-label="Resume a"], [aria-label="Resume b"]`, 2)
	if now := s.middleOf(second); now != place {
		s.t.Errorf("the button has moved from %v to %v", place, now)
	}
	s.click(`[aria-label="Resume a"]`, "")
	s.see("#toast", "Resumed a")
}

func aScheduleIsEdited(s portal) {
	s.define("name: sour\ninputs: { why: { type: string } }\nsteps: [{ id: a, action: workflow.fail, params: { reason: '${{ inputs.why }}' } }]")
	s.post("schedules", object{"workflow": "sour", "cron": "0 0 29 2 *", "tz": "Asia/Tokyo", "overlap": "queue", "inputs": object{"why": "old"}})
	s.open("#/schedules")
	s.click(`[aria-label="Edit sour"]`, "")
	s.until("document.activeElement.value === '0 0 29 2 *'")
	s.is(control("input.why")+".value", `"old"`)
	s.settle()
	s.fill("cron", "often")
	s.pressEnter()
	s.seeFault("cron", "is not a cron expression")
	s.excuse("status of 400")
	s.inspect()
	s.fill("input.why", markup)
	s.fill("cron", "@every 1s")
	s.click("button", "Save schedule")
	s.see("td", "@every 1sAsia/Tokyo · catch up: none · overlap: queue")
	s.until("document.activeElement.ariaLabel === 'Edit sour'")
	s.await("schedules/sour", `"last_status":"failed"`)
	s.post("schedules/sour/pause", object{})
	s.await("schedules/sour", `"last_status":"failed"`)
	s.refresh()
	s.see("td.last", "failed")
	s.see("td .attention", markup)
	s.inspect()
}
