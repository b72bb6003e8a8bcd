package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
)

// A browser is one tab of a headless Chromium, driven by the DevTools protocol:
// JSON messages, each ended by a zero byte, over two pipes.
type browser struct {
	t                 *testing.T
	requests, answers *os.File
	reader            *bufio.Reader
	session           string
	calls             int
	complaints        []string // what the console has shown
}

type object = map[string]any

const browserPatience = time.Minute

func findChromium(t *testing.T) string {
	if runtime.GOOS == "windows" {
		t.Skip("a child process cannot inherit the pipes")
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	stop := t.Skip
	if os.Getenv("MILLRACE_REQUIRE_SERVERS") != "" {
		stop = t.Fatal
	}
	stop("Chromium is not on the PATH: install the package chromium")
	return ""
}

// openBrowser returns a blank tab. Whatever its console shows fails the test, unless it is excused.
func openBrowser(t *testing.T) *browser {
	path := findChromium(t)
	profile, err := os.MkdirTemp("", "chromium")
	check.OK(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(profile) }) // unlike t.TempDir, it forgives a child that writes as it exits
	cmd := exec.Command(path, "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile, "--window-size=1280,900",
		"--disable-gpu", "--disable-dev-shm-usage", "--no-first-run", "--password-store=basic", "--use-mock-keychain",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // it refuses to start otherwise
	}
	cmd.Env = append(os.Environ(), "TMPDIR="+profile) // so that it leaves nothing behind
	itsInput, requests, err := os.Pipe()
	check.OK(t, err)
	answers, itsOutput, err := os.Pipe()
	check.OK(t, err)
	var log strings.Builder
	cmd.ExtraFiles, cmd.Stderr, cmd.WaitDelay = []*os.File{itsInput, itsOutput}, &log, time.Second
	check.OK(t, cmd.Start())
	itsInput.Close()
	itsOutput.Close()

	b := &browser{t: t, requests: requests, answers: answers, reader: bufio.NewReader(answers)}
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // its children follow it
		_ = cmd.Wait()
		requests.Close()
		answers.Close()
		if b.session == "" {
			t.Logf("Chromium said: %s", &log)
		}
		for _, complaint := range b.complaints {
			t.Errorf("the console shows %s", complaint)
		}
	})
	tab := decode[struct{ TargetID string }](t, b.call("Target.createTarget", object{"url": "about:blank"}))
	b.session = decode[struct{ SessionID string }](t, b.call("Target.attachToTarget", object{"targetId": tab.TargetID, "flatten": true})).SessionID
	b.call("Runtime.enable", nil)
	b.call("Log.enable", nil) // failed requests, and breaches of the Content-Security-Policy
	b.call("Emulation.setFocusEmulationEnabled", object{"enabled": true})
	return b
}

// try returns a method's result, or the browser's refusal.
func (b *browser) try(method string, params object) (result, refusal json.RawMessage) {
	b.t.Helper()
	b.calls++
	request, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  object `json:"params,omitempty"`
	}{b.calls, b.session, method, params})
	check.OK(b.t, err)
	_, err = b.requests.Write(append(request, 0))
	check.OK(b.t, err)
	check.OK(b.t, b.answers.SetReadDeadline(time.Now().Add(browserPatience)))
	for {
		data, err := b.reader.ReadBytes(0)
		check.OK(b.t, err)
		message := decode[struct {
			ID                    int
			Method                string
			Params, Result, Error json.RawMessage
		}](b.t, data[:len(data)-1])
		switch message.Method {
		case "Runtime.exceptionThrown", "Runtime.consoleAPICalled":
			b.complaints = append(b.complaints, string(message.Params))
		case "Log.entryAdded":
			if level := decode[struct{ Entry struct{ Level string } }](b.t, message.Params).Entry.Level; level == "error" || level == "warning" {
				b.complaints = append(b.complaints, string(message.Params))
			}
		}
		if message.ID == b.calls {
			return message.Result, message.Error
		}
	}
}

func (b *browser) call(method string, params object) json.RawMessage {
	b.t.Helper()
	result, refusal := b.try(method, params)
	if refusal != nil {
		b.t.Fatalf("%s: %s", method, refusal)
	}
	return result
}

// eval returns the value of a JavaScript expression as JSON, or nothing if it throws or the page is being replaced.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	result, refusal := b.try("Runtime.evaluate", object{"expression": expression, "returnByValue": true})
	if refusal != nil {
		return ""
	}
	return string(decode[struct {
		Result struct{ Value json.RawMessage }
	}](b.t, result).Result.Value)
}

// until waits for a JavaScript expression to be true.
func (b *browser) until(format string, args ...any) {
	b.t.Helper()
	expression := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(browserPatience); b.eval(expression) != "true"; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s\nThe page shows %s", expression, b.eval("document.body.innerText"))
		}
	}
}

// excuse forgets the complaints that hold part, and reports whether there were any.
func (b *browser) excuse(part string) bool {
	b.eval("0") // reads the events that have come meanwhile
	before := len(b.complaints)
	b.complaints = slices.DeleteFunc(b.complaints, func(complaint string) bool { return strings.Contains(complaint, part) })
	return len(b.complaints) < before
}

func (b *browser) visit(url string) {
	b.t.Helper()
	b.call("Page.navigate", object{"url": url})
}

func (b *browser) leave() {
	b.t.Helper()
	b.visit("about:blank")
	b.until("location.href === 'about:blank'")
}

// element is an expression for the first element that matches selector and holds text.
func element(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].find((e) => e.textContent.includes(%q))", selector, text)
}

func (b *browser) see(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until("%s.checkVisibility()", element(selector, text))
	}
}

// click aims and fires in one go, since the page may move between two calls. It waits
// while the element is covered, or while the action before is under way.
func (b *browser) click(selector, text string) {
	b.t.Helper()
	b.until(`((e) => {
		if (!e.closest('dialog') && document.querySelector('[aria-busy]')) return false;
		e.scrollIntoView({ block: 'center' });
		const { x, y, width, height } = e.getBoundingClientRect();
		return e.contains(document.elementFromPoint(x + width / 2, y + height / 2)) &&
			(e.dispatchEvent(new MouseEvent('click', { bubbles: true, cancelable: true })), true);
	})(%s)`, element(selector, text))
}

func (b *browser) focus(selector, text string) {
	b.t.Helper()
	b.until("((e) => (e.focus(), e.select?.(), e === document.activeElement))(%s)", element(selector, text))
}

// fill replaces the text of the field with that name.
func (b *browser) fill(name, text string) {
	b.t.Helper()
	b.focus(fmt.Sprintf("[name=%q]", name), "")
	b.call("Input.insertText", object{"text": text})
}

func (b *browser) pressEnter() {
	b.t.Helper()
	for _, kind := range []string{"keyDown", "keyUp"} {
		b.call("Input.dispatchKeyEvent", object{"type": kind, "key": "Enter", "windowsVirtualKeyCode": 13, "text": "\r"})
	}
}
