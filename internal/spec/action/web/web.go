// Package web holds the http.* actions.
package web

import (
	"net/http"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/base/httpx"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/action/internal/params"
	"github.com/millrace/millrace/internal/spec/action/internal/payload"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

const (
	breakerFailures = 10
	breakerCooldown = 5 * time.Second
	maxBreakers     = 4096 // past this, those that are not open are forgotten
)

var parameters = []decl.Key{
	{Name: "url", Type: decl.URL, Required: true, Description: "Where to send the request."},
	{Name: "method", Type: decl.String, Description: "GET, POST, PUT, PATCH, DELETE or another."},
	{Name: "query", Type: decl.Map, Description: "Added to the URL. A list repeats its key."},
	{Name: "headers", Type: decl.Map, Description: "Request headers."},
	{Name: "body", Description: "Text is sent as it is, anything else as JSON."},
	{
		Name: "body_encoding", Type: decl.String,
		Choices: []string{"json", "form", "text", "raw"}, Description: "How to send the body.",
	},
	{
		Name: "auth", Type: decl.Map,
		Description: "type: bearer (token), basic (username, password), api_key (header_name, header_value) " +
			"or oauth2 (token_url, client_id, client_secret, scopes, refresh_token).",
	},
	{Name: "timeout", Type: decl.Duration, Description: "For the whole exchange."},
	{Name: "follow_redirects", Type: decl.Bool, Description: "True by default."},
	{Name: "max_redirects", Type: decl.Int, Description: "10 by default."},
	{Name: "tls_skip_verify", Type: decl.Bool, Description: "Accept any certificate."},
	{
		Name: "fail_on_error_status", Type: decl.Bool,
		Description: "Whether a status of 400 or more fails the step; true by default.",
	},
	{Name: "save_to", Type: decl.String, Description: "Stream the body of a successful response to this file."},
	{Name: "create_dirs", Type: decl.Bool, Description: "Make the missing folders of save_to."},
	payload.MaxOutput,
}

// Actions returns the http.* actions, which share connections and circuit breakers.
func Actions() []action.Action { return newClient(httpx.NewTransport).actions() }

type client struct {
	verifying, trusting http.RoundTripper

	mu       sync.Mutex
	breakers map[string]*policy.Breaker // by host and port
}

func newClient(transport func(skipVerify bool) http.RoundTripper) *client {
	return &client{verifying: transport(false), trusting: transport(true), breakers: map[string]*policy.Breaker{}}
}

func (c *client) actions() []action.Action {
	define := func(name, method, description string) action.Action {
		return params.Decoded(action.Action{
			Name: name, Description: description, Params: parameters,
			Output: []string{"status_code", "status", "headers", "body", "encoding", "content_type", "size", "duration_ms"},
		}, func(n *yamlnode.Node, problems *yamlnode.Problems) *request { return decode(n, method, problems) }, c.send)
	}
	return []action.Action{
		define("http.request", "", "Sends an HTTP request."),
		define("http.get", http.MethodGet, "Sends an HTTP GET request."),
		define("http.post", http.MethodPost, "Sends an HTTP POST request."),
	}
}

func (c *client) breaker(host string) *policy.Breaker {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := c.breakers[host]
	if b != nil {
		return b
	}
	if len(c.breakers) >= maxBreakers {
		for other, b := range c.breakers {
			if b.State() != policy.Open {
				delete(c.breakers, other)
			}
		}
	}
	b = policy.NewBreaker(breakerFailures, breakerCooldown, policy.FailsOn(blamesHost))
	c.breakers[host] = b
	return b
}
