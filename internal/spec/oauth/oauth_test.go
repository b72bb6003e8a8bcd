package oauth

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/internal/base/httpx"
	"github.com/millrace/millrace/internal/spec/secret"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/oauthtest"
	"github.com/millrace/millrace/policy"
)

// inMemory is a transport that calls a handler, whatever the host.
type inMemory struct{ http.Handler }

func (m inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	m.ServeHTTP(recorder, r)
	answer := recorder.Result()
	answer.Request = r
	return answer, r.Context().Err()
}

const home = "https://api.test"

// A caller sends requests as a step would.
type caller struct {
	*Keeper
	Grant
	server http.Handler
	header http.Header
}

func newCaller(server http.Handler, vault *secret.Vault) *caller {
	grant := Grant{TokenURL: home + "/token", ClientID: oauthtest.ClientID, ClientSecret: oauthtest.ClientSecret}
	return &caller{NewKeeper(vault), grant, server, http.Header{}}
}

func noVault() *secret.Vault { return secret.New("", secret.PassphraseFromEnv) }

func (c *caller) send(ctx context.Context, address, body string) (string, error) {
	first := check.Must(url.Parse(home))
	client := httpx.Client{HTTP: http.Client{Transport: c.Authorize(inMemory{c.server}, &c.Grant, first)}, Home: first}
	request := httpx.Request{Method: http.MethodPost, URL: check.Must(first.Parse(address)), Header: c.header, Body: []byte(body)}
	answer, err := client.Do(ctx, request)
	if err != nil {
		return "", err
	}
	defer answer.Body.Close()
	if answer.StatusCode >= 300 {
		return "", answer.Refusal()
	}
	data, err := io.ReadAll(answer.Body)
	return answer.Header.Get("X-Echo") + string(data), err
}

func (c *caller) want(t *testing.T, address, body, want string) {
	t.Helper()
	if got, err := c.send(t.Context(), address, body); err != nil || got != want {
		t.Errorf("%s gives %q and %v, want %q", address, got, err, want)
	}
}

func (c *caller) wantError(t *testing.T, isPermanent bool, parts ...string) error {
	t.Helper()
	_, err := c.send(t.Context(), "/", "")
	check.Error(t, err, parts...)
	if policy.IsPermanent(err) != isPermanent || strings.Contains(err.Error(), oauthtest.Mark) {
		t.Errorf("%v: want one that shows no token, and whose permanence is %t", err, isPermanent)
	}
	return err
}

func echoBody(w http.ResponseWriter, r *http.Request) { check.Must(io.Copy(w, r.Body)) }

func wantAsked(t *testing.T, p *oauthtest.Provider, times int) {
	t.Helper()
	if got := len(p.Asked()); got != times {
		t.Fatalf("a token was asked for %d times, want %d", got, times)
	}
}

func TestATokenIsRenewedBeforeItExpires(t *testing.T) {
	for lifetime, due := range map[int]time.Duration{3600: 59 * time.Minute, 8: 6 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			p := &oauthtest.Provider{API: echoBody, Lifetime: lifetime}
			c := newCaller(p, noVault())
			c.Scopes = "read write"
			c.want(t, "/", "a", "a")
			time.Sleep(due - time.Second)
			c.want(t, "/", "b", "b")
			wantAsked(t, p, 1)
			time.Sleep(time.Second)
			c.want(t, "/", "c", "c")
			wantAsked(t, p, 2)
			if got := p.Asked()[1].Encode(); got != "grant_type=client_credentials&scope=read+write" {
				t.Errorf("the form is %s", got)
			}
		})
	}
}

func TestRefusedRequestsShareOneRenewalAndAreRepeated(t *testing.T) {
	p := &oauthtest.Provider{API: echoBody}
	c := newCaller(p, noVault())
	for round := range 3 {
		var all sync.WaitGroup
		for n := range 50 {
			all.Go(func() { c.want(t, "/", fmt.Sprint(n), fmt.Sprint(n)) })
		}
		all.Wait()
		wantAsked(t, p, round+1)
		p.Expire()
	}
}

func TestASecondRefusalIsFinal(t *testing.T) {
	p := &oauthtest.Provider{API: func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "not for "+oauthtest.TokenOf(r), http.StatusUnauthorized)
	}}
	_ = newCaller(p, noVault()).wantError(t, true, "401", "not for ***")
	wantAsked(t, p, 2)
}

func TestOneCallerGivingUpFailsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &oauthtest.Provider{API: echoBody}
		c := newCaller(slow(p), noVault())
		ctx, cancel := context.WithCancel(t.Context())
		go c.send(ctx, "/", "") //nolint:errcheck // it is cancelled
		synctest.Wait()
		time.AfterFunc(time.Millisecond, cancel)
		c.want(t, "/", "a", "a")
	})
}

func slow(server http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		server.ServeHTTP(w, r)
		time.Sleep(time.Second)
	}
}

func TestTheStyleOfCredentialsIsFoundOnce(t *testing.T) {
	p := &oauthtest.Provider{API: echoBody, WantsBody: true}
	c := newCaller(p, noVault())
	c.want(t, "/", "a", "a")
	p.Expire()
	c.want(t, "/", "b", "b")
	wantAsked(t, p, 3)
}

func TestEchoesAreMaskedAndTheTokenStaysAtHome(t *testing.T) {
	p := &oauthtest.Provider{API: func(w http.ResponseWriter, r *http.Request) {
		token := oauthtest.TokenOf(r)
		switch r.URL.Path {
		case "/packed":
			w.Header().Set("X-Echo", token+" ")
			w.Header().Set("Content-Encoding", "gzip")
			packer := gzip.NewWriter(w)
			fmt.Fprint(packer, token, " ", url.QueryEscape(token))
			packer.Close()
		case "/away", "/here":
			host := map[string]string{"/away": "https://other.test", "/here": home}[r.URL.Path]
			http.Redirect(w, r, host+"/link?access_token="+url.QueryEscape(token), http.StatusTemporaryRedirect)
		case "/link":
			fmt.Fprint(w, r.URL.Query().Get("access_token") == token)
		}
	}}
	hosts := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Host == "other.test" {
			fmt.Fprintf(w, "%q %s", r.Header.Get("Authorization"), r.URL.RawQuery)
			return
		}
		p.ServeHTTP(w, r)
	})
	vault := noVault()
	c := newCaller(hosts, vault)
	c.header.Set("Accept-Encoding", "gzip")
	c.want(t, "/packed", "", "*** *** ***")
	c.want(t, "/here", "", "true")
	c.want(t, "/away", "", `"" access_token=***`)
	c.want(t, "https://other.test/next", "", `"" `)

	text := `"access/` + oauthtest.Mark + `+0001"`
	if got := vault.Masker().Text(text); got != `"***"` {
		t.Errorf("the vault's masker leaves %s", got)
	}
	if box := vault.Sealer(vault.Get).Seal([]byte(text)); box != nil {
		t.Error("data was sealed under a token, which no later process has")
	}
}

func TestFailuresOfTheTokenEndpoint(t *testing.T) {
	for _, test := range []struct {
		status      int
		body, words string
		isPermanent bool
		requests    int
	}{
		{401, `{"error": "invalid_client"}`, "invalid_client; check client_id and client_secret", true, 2},
		{400, `{"error": "invalid_scope", "error_description": "no admin"}`, "no admin; check scopes", true, 1},
		{400, `{"error": "unauthorized_client"}`, "or give a refresh_token", true, 2},
		{400, `{"error": "temporarily_unavailable"}`, "temporarily_unavailable", false, 1},
		{400, `got ` + oauthtest.ClientSecret, "got ***", true, 2},
		{404, `<html>`, "check token_url", true, 1},
		{200, `<html>`, "holds no access_token; check token_url", true, 1},
		{200, `{}`, "holds no access_token; check token_url", true, 1},
		{307, ``, "if you trust https://other.test/token, give that", true, 1},
		{503, `down`, "503", false, 1},
		{429, `slow down`, "429", false, 1},
	} {
		requests := 0
		c := newCaller(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requests++
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Retry-After", "7")
			if test.status == http.StatusTemporaryRedirect {
				w.Header().Set("Location", "https://other.test/token")
			}
			w.WriteHeader(test.status)
			fmt.Fprint(w, test.body)
		}), noVault())
		err := c.wantError(t, test.isPermanent, "cannot get an OAuth2 token from "+home+"/token", test.words)
		if delay, _ := policy.RetryAfter(err); requests != test.requests || test.status > 404 && delay != 7*time.Second {
			t.Errorf("%v: after %d requests, with a delay of %v", err, requests, delay)
		}
	}
}

// process returns a caller that shares only a file with others.
func process(p http.Handler, path, refreshToken string) *caller {
	c := newCaller(p, secret.New(path, func() (string, error) { return "open", nil }))
	c.RefreshToken = refreshToken
	return c
}

func TestProcessesTakeTurnsWithARotatingToken(t *testing.T) {
	p := &oauthtest.Provider{API: echoBody, Rotates: true}
	path, first := filepath.Join(t.TempDir(), "vault.json"), p.Grant()
	var all sync.WaitGroup
	for range 3 {
		all.Go(func() {
			c := process(p, path, first)
			for n := range 5 {
				c.Scopes = fmt.Sprint("scope", n) // so that it needs another token
				c.want(t, "/", "a", "a")
			}
		})
	}
	all.Wait()
	wantAsked(t, p, 15)

	second := p.Grant()
	process(p, path, second).want(t, "/", "b", "b")
	if got := p.Asked()[15].Get("refresh_token"); got != second {
		t.Errorf("%s was used in place of the user's new token", got)
	}
	_ = process(p, path, "forged/"+oauthtest.Mark).wantError(t, true, "invalid_grant: *** is not valid", "get a new one")
}

func TestAStoppedStepStillKeepsTheNewToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &oauthtest.Provider{API: echoBody, Rotates: true}
		path, first := filepath.Join(t.TempDir(), "vault.json"), p.Grant()
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := process(slow(p), path, first).send(ctx, "/", "")
		check.Error(t, err, "deadline")
		process(p, path, first).want(t, "/", "a", "a")
	})
}

func TestATokenThatCannotBeKept(t *testing.T) {
	steady := &oauthtest.Provider{API: echoBody}
	process(steady, "", steady.Grant()).want(t, "/", "a", "a")

	p := &oauthtest.Provider{API: echoBody, Rotates: true}
	_ = process(p, "", p.Grant()).wantError(t, true, "cannot be kept", "spec.Vault")

	path, first := filepath.Join(t.TempDir(), "vault.json"), p.Grant()
	refusal := errors.New("set the passphrase")
	locked := func() *caller {
		c := newCaller(p, secret.New(path, func() (string, error) { return "open", refusal }))
		c.RefreshToken = first
		return c
	}
	c := locked()
	_ = c.wantError(t, true, "cannot be kept", "set the passphrase")
	_ = c.wantError(t, true, "cannot be kept")
	wantAsked(t, p, 2)
	refusal = nil
	c.want(t, "/", "a", "a")

	refusal = errors.New("set the passphrase")
	_ = locked().wantError(t, true, "may hold a newer refresh token", "set the passphrase")
	wantAsked(t, p, 3)
}
