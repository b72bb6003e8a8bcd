package web

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/actiontest"
)

const at = `url: "${{ inputs.url }}"`

func serve(t *testing.T, handler http.HandlerFunc) *actiontest.Runner {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	r := actiontest.New(t, Actions())
	r.Inputs["url"] = server.URL
	return r
}

// echo answers with what it was sent.
func echo(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(strings.Join([]string{
		req.Method, req.URL.RawQuery, req.Header.Get("Content-Type"), req.Header.Get("Authorization") + req.Header.Get("X-Key"), string(body),
	}, "|"))
}

func TestWhatIsSent(t *testing.T) {
	r := serve(t, echo)
	for _, c := range []struct{ action, params, want string }{
		{"http.get", `query: {b: "x y&z", a: [1, 2], none: null}`, `GET|b=x+y%26z&a=1&a=2|||`},
		{"http.post", `body: {id: 9007199254740993, a: "<"}`, `POST||application/json||{"id":9007199254740993,"a":"<"}`},
		{"http.request", `body: hello`, `POST||text/plain; charset=utf-8||hello`},
		{"http.request", `method: put, body: '{"a": 1}'`, `PUT||application/json||{"a": 1}`},
		{"http.post", `body: hello, body_encoding: json`, `POST||application/json||"hello"`},
		{"http.post", `body: {a: "1 2"}, body_encoding: form`, `POST||application/x-www-form-urlencoded||a=1+2`},
		{"http.post", `body: x, body_encoding: raw`, `POST||||x`},
		{"http.post", `body: "<a/>", headers: {content-type: text/xml}`, `POST||text/xml||<a/>`},
		{"http.get", `auth: {type: bearer, token: t}`, `GET|||Bearer t|`},
		{"http.get", `auth: {type: basic, username: u, password: p}`, `GET|||Basic dTpw|`},
		{"http.get", `auth: {type: api_key, header_name: X-Key, header_value: k}`, `GET|||k|`},
	} {
		if got := r.Want(c.action, "{"+at+", "+c.params+"}", `{status_code: 200}`).Get("body").Text; got != c.want {
			t.Errorf("%s sent %s, want %s", c.params, got, c.want)
		}
	}
	r.Want("http.get", `{url: "${{ inputs.url }}/?a=1 2", query: {b: 3}}`, `{body: "GET|a=1%202&b=3|||"}`)
}

func TestAwkwardTextArrivesUnchanged(t *testing.T) {
	oneLine := strings.ReplaceAll(actiontest.Awkward, "\n", " ")
	requests := 0
	r := serve(t, func(_ http.ResponseWriter, req *http.Request) {
		requests++
		var body struct{ Text string }
		_ = json.NewDecoder(req.Body).Decode(&body)
		if body.Text != actiontest.Awkward || req.URL.Query().Get("q") != actiontest.Awkward || req.Header.Get("X-Note") != oneLine {
			t.Errorf("got %q, %q and %q", body.Text, req.URL.Query().Get("q"), req.Header.Get("X-Note"))
		}
	})
	r.Inputs["text"], r.Inputs["line"] = actiontest.Awkward, oneLine
	r.Want("http.post", `{`+at+`, body: {text: "${{ inputs.text }}"}, query: {q: "${{ inputs.text }}"}, headers: {X-Note: "${{ inputs.line }}"}}`, `{status_code: 200}`)
	for _, params := range []string{`headers: {X-Note: "${{ inputs.text }}"}`, `auth: {type: bearer, token: "${{ inputs.text }}"}`} {
		r.FailsForGood("http.get", "{"+at+", "+params+"}", "holds a newline")
	}
	if requests != 1 {
		t.Errorf("%d requests were sent, want 1", requests)
	}
}

func TestMistakesAreFoundOnLoading(t *testing.T) {
	r := actiontest.New(t, Actions())
	r.Refused("http.get", `url: localhost/x`, "step.yaml:1:6: url must be like https://host/path")
	for params, want := range map[string]string{
		`auth: {type: bearer}`:            `auth needs "token"`,
		`auth: {type: baerer}`:            `did you mean "bearer"`,
		`auth: {type: basic, usrname: u}`: `did you mean "username"`,
		`headers: {"A B": c}`:             "not a header name",
		`headers: {A: {b: c}}`:            "must be text",
		`method: "GET IT"`:                "not an HTTP method",
		`max_output: lots`:                "must be a size",
		`max_redirects: -1`:               "at least 0",
		`body: [1], body_encoding: form`:  "must be a map",
	} {
		r.Refused("http.post", "{"+at+", "+params+"}", want)
	}
}

func TestRedirects(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(echo))
	defer other.Close()
	r := serve(t, func(w http.ResponseWriter, req *http.Request) {
		if to := map[string]string{"/near": "/", "/far": other.URL, "/loop": "/loop"}[req.URL.Path]; to != "" {
			http.Redirect(w, req, to, http.StatusFound)
		} else {
			echo(w, req)
		}
	})
	r.Want("http.get", `{url: "${{ inputs.url }}/near", headers: {X-Key: k}, max_redirects: 1}`, `{body: "GET|||k|"}`)
	r.Want("http.get", `{url: "${{ inputs.url }}/far", headers: {X-Key: k}, auth: {type: bearer, token: t}}`, `{body: "GET||||"}`)
	r.Want("http.get", `{url: "${{ inputs.url }}/near", follow_redirects: false}`, `{status_code: 302}`)
	r.FailsForGood("http.get", `{url: "${{ inputs.url }}/loop"}`, "more than 10 times")
}

func TestCertificatesAreVerified(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(echo))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	r := actiontest.New(t, Actions())
	r.Inputs["url"] = server.URL
	r.Want("http.get", `{`+at+`, tls_skip_verify: true}`, `{status_code: 200}`)
	r.FailsForGood("http.get", at, "tls_skip_verify")
}
