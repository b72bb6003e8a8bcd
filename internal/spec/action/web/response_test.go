package web

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/policy"
)

func TestBodies(t *testing.T) {
	for _, c := range []struct{ contentType, body, want string }{
		{"application/json", `{"id": 9007199254740993}`, `{body: {id: 9007199254740993}, encoding: json, status: 200 OK, size: 24}`},
		{"application/problem+json", "\ufeff12", `{body: 12}`},
		{"text/plain", ` [1]`, `{body: [1]}`},
		{"text/plain", `12`, `{body: "12", content_type: text/plain}`},
		{"application/json", `{"cut`, `{body: '{"cut', encoding: text}`},
		{"text/plain; charset=ISO-8859-1", "caf\xe9", `{body: café}`},
		{"image/png", "\x89PNG", `{body: iVBORw==, encoding: base64}`},
	} {
		serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			fmt.Fprint(w, c.body)
		}).Want("http.get", at, c.want)
	}
}

func TestStatusesSayWhetherToRetry(t *testing.T) {
	r := serve(t, func(w http.ResponseWriter, req *http.Request) {
		code, _ := strconv.Atoi(req.FormValue("code"))
		w.Header().Set("Retry-After", req.FormValue("after"))
		http.Error(w, "the reason", code)
	})
	for code, again := range map[int]bool{400: false, 404: false, 408: true, 429: true, 500: true, 503: true} {
		params := fmt.Sprintf("%s, query: {code: %d, token: hush}", at, code)
		err := r.Error("http.get", "{"+params+"}", http.StatusText(code)+": the reason")
		if policy.IsPermanent(err) == again || strings.Contains(err.Error(), "hush") {
			t.Errorf("%v: permanent is %v", err, policy.IsPermanent(err))
		}
		r.Want("http.get", "{"+params+", fail_on_error_status: false}", fmt.Sprintf(`{status_code: %d, body: "the reason\n"}`, code))
	}
	for _, after := range []string{"3600", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)} {
		err := r.Error("http.get", fmt.Sprintf("{%s, query: {code: 429, after: %q}}", at, after), "429")
		if delay, _ := policy.RetryAfter(err); delay.Round(10*time.Minute) != time.Hour {
			t.Errorf("Retry-After: %s asks for %v", after, delay)
		}
	}
}

func TestOutputLimit(t *testing.T) {
	r := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat("x", 1025)) })
	r.Want("http.get", "{"+at+", max_output: 1025}", `{size: 1025}`)
	r.FailsForGood("http.get", "{"+at+", max_output: 1KiB}", "limit of 1.0 KiB; raise max_output, up to 16 MiB, or stream it to a file with save_to")
}

func TestSaveToKeepsTheOldFileUnlessAllArrives(t *testing.T) {
	content := strings.Repeat("0123456789", 100_000)
	r := serve(t, func(w http.ResponseWriter, req *http.Request) {
		switch req.URL.Path {
		case "/cut":
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "half")
		case "/gone":
			http.NotFound(w, req)
		default:
			_, _ = io.WriteString(w, content)
		}
	})
	r.FailsForGood("http.get", "{"+at+", save_to: d/f}", "create_dirs")
	r.Want("http.get", "{"+at+", save_to: d/f, create_dirs: true, max_output: 10}", `{size: 1000000, body: null}`)
	r.Fails("http.get", `{url: "${{ inputs.url }}/cut", save_to: d/f}`, "unexpected EOF")
	r.Want("http.get", `{url: "${{ inputs.url }}/gone", save_to: d/f, fail_on_error_status: false}`, `{status_code: 404}`)
	r.WantFile("d/f", content)
	if left, _ := os.ReadDir(r.Dir + "/d"); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}
}

func TestOneConnectionServesManyCalls(t *testing.T) {
	clients := map[string]bool{}
	r := serve(t, func(w http.ResponseWriter, req *http.Request) {
		clients[req.RemoteAddr] = true
		if req.Method == http.MethodPost {
			http.NotFound(w, req)
		}
	})
	for range 10 {
		r.Want("http.get", at, `{status_code: 200}`)
		r.FailsForGood("http.post", at, "404")
	}
	if len(clients) > 2 { // one may be on its way back to the pool
		t.Errorf("%d connections for 20 calls", len(clients))
	}
}

func TestAskingForCompression(t *testing.T) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	fmt.Fprint(packer, `{"a": 1}`)
	_ = packer.Close()
	r := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(packed.Bytes())
	})
	const asking = at + ", headers: {accept-encoding: gzip}"
	r.Want("http.get", "{"+asking+"}", `{body: {a: 1}}`)
	r.FailsForGood("http.get", "{"+asking+", max_output: 7}", "larger than the limit")
	for params, want := range map[string]string{
		asking + ", save_to: f": `{"a": 1}`, asking + ", save_to: f.gz": packed.String(), at + ", save_to: g": packed.String(),
	} {
		r.Want("http.get", "{"+params+"}", `{encoding: file}`)
		r.WantFile(params[strings.LastIndex(params, " ")+1:], want)
	}
}

func TestAMoveToNowhereIsNoDelivery(t *testing.T) {
	r := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusMovedPermanently) })
	r.FailsForGood("http.post", at, "301")
	r.Want("http.post", "{"+at+", follow_redirects: false}", `{status_code: 301}`)
}
