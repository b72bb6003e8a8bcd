package main

import "fmt"

const letter = `
name: letter
inputs:
  code: { type: string, minLength: 3 }
  copies: { type: integer, default: 1, maximum: 5 }
  body: { type: string, default: null }
  footer: { type: [string, "null"], default: null }
  urgent: { type: boolean, default: false }
` + oneStep

func (s portal) seeFault(name, text string) {
	s.t.Helper()
	s.see(fmt.Sprintf(".field:has([name=%q][aria-invalid]) .fault", name), text)
}

func faultsStandAtTheirFields(s portal) {
	s.define(letter)
	s.open("#/workflows/letter")
	s.fill("input.copies", "many")
	s.pressEnter()
	s.seeFault("input.code", "code is required")
	s.seeFault("input.copies", "must be a whole number")
	s.is("document.activeElement.name", `"input.code"`)

	s.fill("input.code", "a")
	s.fill("input.copies", "9")
	s.count(".fault", 0)
	s.click("button", "Start run")
	s.seeFault("input.code", "code must have at least 3 characters, not 1.")
	s.seeFault("input.copies", "copies must be at most 5, not 9.")
	s.excuse("status of 400")
	s.inspect()

	s.start("letter", "taken", object{"code": "abc"})
	s.fill("input.code", "other")
	s.fill("input.copies", "1")
	s.fill("run-id", "taken")
	s.click("button", "Start run")
	s.seeFault("run-id", "taken")
	s.excuse("status of 409")
	s.fill("input.code", "abc")
	s.click("button", "Start run")
	s.see("#toast", "no new one has started")
}

func fieldsAndJSONAgree(s portal) {
	const box = ".inputs .check input"
	s.define(letter)
	s.open("#/workflows/letter")
	s.fill("input.code", "old")
	s.click(box, "")
	s.fill("all-inputs", `{"code": "json", "copies": 2`)
	s.click(box, "")
	s.seeFault("all-inputs", "must be JSON")
	s.fill("all-inputs", `{"code": "json", "copies": 2}`)
	s.click(box, "")
	s.until("%s.value === 'json'", control("input.code"))
	s.fill("input.code", "new")
	s.fill("input.footer", "no quotes")
	s.eval(`{
		const clipboardData = new DataTransfer();
		clipboardData.setData('text', ',\ntwo\nlines');
		document.activeElement.dispatchEvent(new ClipboardEvent('paste', { clipboardData, cancelable: true }));
	}`)
	s.click(`[aria-label="More lines for body"]`, "")
	s.fill("input.body", "one")
	s.pressEnter()
	s.call("Input.insertText", object{"text": "two"})
	s.click(box, "")
	s.fill("run-id", "both")
	s.click("button", "Start run")
	s.see("h1", "completed")
	s.await("runs/both", `"input":{"body":"one\ntwo","code":"new","copies":2,"footer":"no quotes,\ntwo\nlines","urgent":false}`)
}
