package web

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/base/charset"
	"github.com/millrace/millrace/internal/base/httpx"
	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/policy"
)

const (
	defaultTimeout = 2 * time.Minute
	mostPageBytes  = 256 << 20
)

// An endpoint is a checked URL, and how to send requests there.
type endpoint struct {
	settings
	client httpx.Client
	url    *url.URL // without its user, who is in the header
	// resumed says that requests may have been sent before a crash.
	resumed bool
}

func newEndpoint(function string, client *http.Client, address string, opts []Option) (*endpoint, error) {
	s, err := settingsFor(function, opts)
	if err != nil {
		return nil, policy.Permanent(err)
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, policy.Permanent(fmt.Errorf("the URL must be like https://host/path, not %q", httpx.ShowText(address)))
	}
	if password, _ := u.User.Password(); u.User != nil && s.header.Get("Authorization") == "" {
		(&http.Request{Header: s.header}).SetBasicAuth(u.User.Username(), password)
	}
	u.User = nil
	e := &endpoint{settings: s, url: u}
	var warned sync.Once // each request might word the same warning anew
	e.client = httpx.Client{HTTP: *cmp.Or(client, http.DefaultClient), Home: u, Warn: func(text string) {
		warned.Do(func() { s.warn(text) })
	}}
	e.client.HTTP.Transport = confineToken(e.client.HTTP.Transport, u)
	e.client.HTTP.Timeout = cmp.Or(e.client.HTTP.Timeout, defaultTimeout)
	return e, nil
}

func (e *endpoint) defaultHeader(name, value string) {
	if e.header[name] == nil {
		e.header.Set(name, value)
	}
}

// exchange sends a request until it succeeds or the attempts are used up.
func (e *endpoint) exchange(ctx context.Context, method string, target *url.URL, body []byte) (*Page, error) {
	for attempt := 1; ; attempt++ {
		page, err := e.attempt(ctx, httpx.Request{
			Method: method, URL: target, Header: e.header, Body: body, Repeated: attempt > 1 || e.resumed,
		})
		if err == nil {
			return page, nil
		}
		delay, again := e.retry.Next(attempt, err, rand.Uint64())
		if !again || ctx.Err() != nil {
			if attempt > 1 {
				err = fmt.Errorf("after %d attempts: %w", attempt, err)
			}
			return nil, fmt.Errorf("%s %s: %w", method, httpx.Show(target), err)
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (e *endpoint) attempt(ctx context.Context, request httpx.Request) (*Page, error) {
	response, err := e.client.Do(ctx, request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= 300 {
		return nil, response.Refusal()
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, mostPageBytes+1))
	switch {
	case err != nil:
		return nil, httpx.Classify(ctx, err)
	case len(data) > mostPageBytes:
		return nil, policy.Permanent(fmt.Errorf("the answer is longer than %d MB; ask for smaller pages",
			mostPageBytes>>20))
	}
	data = charset.TrimMark(httpx.UTF8(response.Header.Get("Content-Type"), data))
	return &Page{URL: response.Request.URL, StatusCode: response.StatusCode, Header: response.Header, Body: data}, nil
}

func (p *Page) excerpt() string { return cmp.Or(suggest.FirstOf(p.Body), "empty") }
