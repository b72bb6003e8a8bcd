package server

import (
	"net/http"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

func TestOnlyHealthIsOpen(t *testing.T) {
	r := newRig(t, Metrics(http.RedirectHandler("elsewhere", http.StatusFound)))
	lines := []string{"GET /", "GET /assets/app.js", "GET /metrics", "POST /mcp", "GET /sse", "GET /nothing", "GET runs?token=" + testToken}
	for _, route := range routes[1:] {
		lines = append(lines, route.method+" "+route.path)
	}
	for _, line := range lines {
		for _, credential := range []string{"", "Bearer ", "Bearer " + testToken + "x", "Basic " + testToken} {
			r.do(401, line, "", "Authorization", credential).lacks(testToken)
		}
	}
	r.do(200, "GET /health", "", "Authorization", "").has(`{"status":"ok"}`)
	r.do(302, "GET /metrics", "")
	check.MustOK(r.engine.Close())
	r.do(503, "GET /health", "", "Authorization", "")
}

func TestTheLinkSignsABrowserIn(t *testing.T) {
	r := newRig(t)
	r.define(quick)
	r.do(401, "GET /?token=wrong", "", "Authorization", "").has("<form")
	signedIn := r.do(303, "GET /?token="+testToken, "", "Authorization", "", "Sec-Fetch-Site", "cross-site")
	cookie := check.Must(http.ParseSetCookie(signedIn.header.Get("Set-Cookie")))
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || strings.Contains(cookie.String(), testToken) || signedIn.header.Get("Location") != "./" {
		t.Errorf("got %v", signedIn.header)
	}
	browser := func(status int, line, body string, headers ...string) answer {
		t.Helper()
		return r.do(status, line, body, append(headers, "Authorization", "", "Cookie", cookie.Name+"="+cookie.Value)...)
	}
	if policy := browser(200, "GET /", "").header.Get("Content-Security-Policy"); !strings.Contains(policy, "frame-ancestors 'none'") {
		t.Errorf("the page's policy is %q", policy)
	}
	own, start := strings.TrimSuffix(r.url, "/jobs"), `{"workflow": "quick"}`
	browser(403, "POST runs", start)
	browser(403, "POST runs", start, "Origin", "null")
	browser(403, "POST runs", start, "Origin", "https://other.example")
	browser(403, "POST runs", start, "Origin", "http://127.0.0.1:1")
	browser(403, "GET runs", "", "Sec-Fetch-Site", "same-site")
	r.do(403, "POST /mcp", "{}", "Origin", "https://other.example")
	browser(200, "GET runs", "").has(`{"runs":[]}`)
	browser(201, "POST runs", start, "Origin", own, "Sec-Fetch-Site", "same-origin")
	r.do(401, "GET runs", "", "Authorization", "", "Cookie", cookie.Name+"="+testToken)
}

func TestOnlyKnownHostsAreServed(t *testing.T) {
	r := newRig(t, Hosts("Jobs.Example"))
	for _, host := range []string{"localhost:80", "[::1]:7470", "192.0.2.1", "jobs.example:443"} {
		r.do(200, "GET runs", "", "Host", host)
	}
	for _, host := range []string{"other.example", "localhost.other.example", "127.0.0.1.other.example:80"} {
		r.do(403, "GET runs", "", "Host", host).has("--host")
		r.do(403, "GET /health", "", "Host", host)
	}
}

func TestNewRefusesWhatWouldNotWork(t *testing.T) {
	r := newRig(t)
	plain := check.Must(workflow.Open(t.Context(), workflow.Memory()))
	defer plain.Close()
	second := func(_ *Server, err error) error { return err }
	for want, err := range map[string]error{
		"at least 16":      second(New(r.engine, r.loader, "short")),
		"without a scheme": second(New(r.engine, r.loader, testToken, Hosts("https://jobs.example"))),
		"EngineOption":     second(New(plain, r.loader, testToken)),
		"tool's name":      second(New(r.engine, r.loader, testToken, ToolPrefix("a b"))),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
