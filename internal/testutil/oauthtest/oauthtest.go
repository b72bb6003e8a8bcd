// Package oauthtest is a strict OAuth2 provider for tests.
package oauthtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
)

// The credentials that a [Provider] takes. The secret has what must be escaped.
const (
	ClientID     = "app"
	ClientSecret = "s3cret+/ :%value"
)

// Mark is in every token, so that a test can search for all at once.
const Mark = "Xq7Zk"

// A Provider gives tokens at /token, and lets only requests with a valid one reach its API. Set its fields first.
type Provider struct {
	API http.HandlerFunc
	// Lifetime is in seconds. With 0 the provider names none.
	Lifetime int
	// Rotates makes each refresh token good for one use. A second use revokes all, as one of a stolen token would.
	Rotates bool
	// WantsBody has it look for the client's credentials in the form, and not in the header.
	WantsBody bool

	mu      sync.Mutex
	issued  int
	access  map[string]bool
	refresh map[string]bool // whether it is still good
	asked   []url.Values
}

// Grant returns a new refresh token, as a user would get by signing in.
func (p *Provider) Grant() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.newRefreshToken()
}

func (p *Provider) newRefreshToken() string {
	if p.refresh == nil {
		p.refresh = map[string]bool{}
	}
	p.issued++
	token := fmt.Sprintf("refresh/%s+%04d", Mark, p.issued)
	p.refresh[token] = true
	return token
}

// Expire makes all access tokens invalid.
func (p *Provider) Expire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.access = nil
}

// Asked returns the forms of all requests for a token.
func (p *Provider) Asked() []url.Values {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.asked
}

// TokenOf returns the access token of a request.
func TokenOf(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if r.URL.Path == "/token" {
		status, answer := p.issue(r)
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(answer) // the client finds out
		return
	}
	p.mu.Lock()
	isValid := p.access[TokenOf(r)]
	p.mu.Unlock()
	if !isValid {
		http.Error(w, "no such token: "+TokenOf(r), http.StatusUnauthorized)
		return
	}
	p.API(w, r)
}

func (p *Provider) issue(r *http.Request) (status int, answer map[string]any) {
	_ = r.ParseForm() // a bad one is refused below
	p.mu.Lock()
	defer p.mu.Unlock()
	p.asked = append(p.asked, r.PostForm)
	if !p.knowsClient(r) {
		return http.StatusUnauthorized, map[string]any{"error": "invalid_client"}
	}
	answer = map[string]any{"token_type": "bearer", "expires_in": p.Lifetime}
	if given := r.PostForm.Get("refresh_token"); r.PostForm.Get("grant_type") != "client_credentials" {
		if isGood, isKnown := p.refresh[given]; !isGood {
			if isKnown {
				clear(p.refresh)
			}
			return http.StatusBadRequest, map[string]any{"error": "invalid_grant", "error_description": given + " is not valid"}
		}
		if p.Rotates {
			p.refresh[given] = false
			answer["refresh_token"] = p.newRefreshToken()
		}
	}
	if p.access == nil {
		p.access = map[string]bool{}
	}
	p.issued++
	token := fmt.Sprintf("access/%s+%04d", Mark, p.issued)
	p.access[token], answer["access_token"] = true, token
	return http.StatusOK, answer
}

func (p *Provider) knowsClient(r *http.Request) bool {
	if p.WantsBody {
		return r.PostForm.Get("client_id") == ClientID && r.PostForm.Get("client_secret") == ClientSecret
	}
	id, secret, _ := r.BasicAuth()
	return id == ClientID && secret == url.QueryEscape(ClientSecret)
}
