package web

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"github.com/millrace/millrace/internal/excerpt"
	"github.com/millrace/millrace/internal/httpx"
	"github.com/millrace/millrace/policy"
)

const (
	defaultTimeout = 2 * time.Minute
	mostRedirects  = 10
	mostPageBytes  = 256 << 20
)

// An endpoint is a checked URL, and how to send requests there.
type endpoint struct {
	settings
	client http.Client
	url    *url.URL // without its user, who is in the header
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
	e := &endpoint{settings: s, client: *cmp.Or(client, http.DefaultClient), url: u}
	e.client.Timeout = cmp.Or(e.client.Timeout, defaultTimeout)
	callers := e.client.CheckRedirect
	e.client.CheckRedirect = func(next *http.Request, before []*http.Request) error {
		httpx.KeepCredentials(next, u)
		switch {
		case next.Method != before[0].Method:
			return policy.Permanent(fmt.Errorf("redirected to %s, which would drop the body; give that URL if it takes the items", httpx.Show(next.URL)))
		case callers != nil:
			return callers(next, before)
		case len(before) > mostRedirects:
			return policy.Permanent(fmt.Errorf("redirected more than %d times; check the URL", mostRedirects))
		}
		return nil
	}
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
		page, err := e.attempt(ctx, method, target, body)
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

func (e *endpoint) attempt(ctx context.Context, method string, target *url.URL, body []byte) (*Page, error) {
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, policy.Permanent(httpx.Classify(ctx, err))
	}
	request.Header = e.header.Clone()
	httpx.KeepCredentials(request, e.url)
	request.Host = request.Header.Get("Host")
	response, err := e.client.Do(request)
	if err != nil {
		return nil, httpx.Classify(ctx, err)
	}
	defer response.Body.Close()
	if response.StatusCode >= 300 {
		return nil, httpx.Refusal(response, response.Body)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, mostPageBytes+1))
	switch {
	case err != nil:
		return nil, httpx.Classify(ctx, err)
	case len(data) > mostPageBytes:
		return nil, policy.Permanent(fmt.Errorf("the answer is longer than %d MB; ask for smaller pages", mostPageBytes>>20))
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	return &Page{URL: response.Request.URL, StatusCode: response.StatusCode, Header: response.Header, Body: data}, nil
}

func (p *Page) excerpt() string { return cmp.Or(excerpt.Head(p.Body), "empty") }
