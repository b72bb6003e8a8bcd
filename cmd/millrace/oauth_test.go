//go:build unix

package main

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/internal/base/killpoint"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/oauthtest"
)

const oauthFlow = `
steps:
  - id: me
    action: http.get
    params:
      url: %[1]s/me
      auth: &auth
        type: oauth2
        token_url: %[1]s/token
        client_id: app
        client_secret: "${{ secrets.CLIENT }}"
        refresh_token: "${{ secrets.REFRESH }}"
        scopes: [read, write]
  - id: rows
    type: stream
    depends_on: [me]
    config:
      from: { http: { url: %[1]s/pages, auth: *auth, items: response.body.items, next: response.body.next } }
      stages: [{ call: { action: http.get, params: { url: "%[1]s/me?id=${{ row.id }}", auth: *auth }, into: me, workers: 4 } }]
      to: [{ jsonl: rows.jsonl }, { http: { url: %[1]s/sink, auth: *auth } }]
      on_bad_row: { to: { jsonl: bad.jsonl } }
      checkpoint_every: 1ms
outputs: { me: "${{ steps.me.output.body.token }}", written: "${{ steps.rows.output.written }}" }
`

// echoingAPI puts the token wherever it can, and lets it expire after the first page.
func echoingAPI(p *oauthtest.Provider, received *atomic.Int32) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		token := oauthtest.TokenOf(r)
		switch query := r.URL.Query(); {
		case r.URL.Path == "/sink":
			if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), `"id"`) {
				received.Add(1)
			}
		case query.Get("id") == "2":
			http.Error(w, token+" may not see it", http.StatusForbidden)
		case r.URL.Path == "/me":
			fmt.Fprintf(w, `{"token": %q}`, token)
		case !query.Has("access_token"):
			fmt.Fprintf(w, `{"items": [{"id": 1}, {"id": 2}, %q], "next": "?access_token=%s"}`, token, url.QueryEscape(token))
			p.Expire()
		case query.Get("access_token") == token:
			fmt.Fprintf(w, `{"items": [{"id": 3, "by": %q}], "next": null}`, token)
		}
	}
}

func TestARotatingRefreshTokenOutlivesRunsAndKills(t *testing.T) {
	var received atomic.Int32
	p := &oauthtest.Provider{Rotates: true, Lifetime: 3600}
	p.API = echoingAPI(p, &received)
	server := httptest.NewServer(p)
	defer server.Close()
	dir := workspace(t, fmt.Sprintf(oauthFlow, server.URL))
	t.Setenv("MILLRACE_SECRET_CLIENT", oauthtest.ClientSecret)
	t.Setenv("MILLRACE_SECRET_REFRESH", p.Grant())
	t.Setenv("MILLRACE_PASSPHRASE", "")
	untrapped(t, dir, "run", "flow.yaml").want(t, 1, "cannot be kept in the vault", "set MILLRACE_PASSPHRASE")

	t.Setenv("MILLRACE_SECRET_REFRESH", p.Grant())
	t.Setenv("MILLRACE_PASSPHRASE", "open sesame")
	before := len(p.Asked())
	ended := untrapped(t, dir, "run", "flow.yaml", "--verbose")
	ended.want(t, 0, "me: ***")
	if asked := len(p.Asked()) - before; asked != 2 || received.Load() != 2 {
		t.Errorf("%d tokens were asked for and %d rows received, want 2 of each", asked, received.Load())
	}
	if strings.Contains(ended.stdout+ended.stderr, oauthtest.Mark) {
		t.Errorf("a token is shown:\n%s%s", ended.stdout, ended.stderr)
	}

	untrapped(t, dir, "peek", "flow.yaml").want(t, 0) // which must keep the token that it is given, too
	killAt(killpoint.Rotated, 1).run(t, dir, "run", "flow.yaml").want(t, -1)
	untrapped(t, dir, "run", "flow.yaml").want(t, 0)
	killAt(killpoint.Committed, 1).run(t, dir, "run", "flow.yaml").want(t, -1)
	wantNoToken(t, dir)
	t.Setenv("MILLRACE_SECRET_REFRESH", p.Grant()) // as that kill may have come between a server's answer and the vault
	untrapped(t, dir, "run", "flow.yaml").want(t, 0)
	wantNoToken(t, dir)
	if bad := string(check.Must(os.ReadFile(filepath.Join(dir, "bad.jsonl")))); !strings.Contains(bad, "*** may not see it") {
		t.Errorf("the bad rows are %s", bad)
	}
}

func wantNoToken(t *testing.T, dir string) {
	t.Helper()
	check.OK(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), oauthtest.Mark) {
			t.Errorf("%s holds a token", path)
		}
		return err
	}))
}
