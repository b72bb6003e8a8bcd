// Package httpx is the one client behind the HTTP actions, source and sink. It
// decides how redirects are followed, where credentials may go, how an answer
// is decoded and what is worth another attempt.
package httpx

import (
	"bytes"
	"context"
	"crypto/tls"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/policy"
)

// DefaultRedirects is how many redirects are followed unless the user says otherwise.
const DefaultRedirects = 10

// NewTransport returns a pool of connections.
func NewTransport(skipVerify bool) http.RoundTripper {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSClientConfig:     &tls.Config{InsecureSkipVerify: skipVerify},
		ForceAttemptHTTP2:   true,
		MaxIdleConns:        1024,
		MaxIdleConnsPerHost: 256, // the default of 2 would make concurrent steps reconnect
		IdleConnTimeout:     90 * time.Second,
	}
}

// A Client makes single attempts. Repeating one is up to its caller.
type Client struct {
	// HTTP sends the requests. Its CheckRedirect decides whether and how often
	// to follow; nil allows DefaultRedirects.
	HTTP http.Client
	// Home is the URL that the user named. Credentials go only to its host.
	Home *url.URL
	// Warn is told when a request may not have been delivered.
	Warn func(text string)
}

// A Request is what to send.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	Body   []byte
	// Repeated says that the server may have seen this request before.
	Repeated bool
	// KeepCompressed leaves the answer's body as the server sent it.
	KeepCompressed bool
}

// A Response is an answer of any status.
type Response struct {
	*http.Response
	// keyed says that the request had an idempotency key, and repeated that it may not have been the first.
	keyed, repeated bool
}

// Do sends a request and follows its redirects. The caller closes the body.
func (c *Client) Do(ctx context.Context, r Request) (*Response, error) {
	keyed := r.Header.Get("Idempotency-Key") != "" || r.Header.Get("X-Idempotency-Key") != ""
	var sent atomic.Int32
	traced := ctx
	if keyed { // the transport itself sends such a request again if a used connection breaks
		traced = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Add(1) }})
	}
	request, err := http.NewRequestWithContext(traced, r.Method, r.URL.String(), bytes.NewReader(r.Body))
	if err != nil {
		return nil, policy.Permanent(Classify(ctx, err))
	}
	request.Header = r.Header.Clone()
	keepCredentials(request, c.Home)
	request.Host = request.Header.Get("Host")

	var redirects int32
	sender := c.HTTP
	sender.CheckRedirect = func(next *http.Request, before []*http.Request) error {
		redirects++
		return c.redirect(next, before)
	}
	answer, err := sender.Do(request) //nolint:bodyclose // the caller does
	if err != nil {
		return nil, Classify(ctx, err)
	}
	if !r.KeepCompressed {
		decompress(answer, r.Header)
	}
	applyFilter(answer)
	return &Response{Response: answer, keyed: keyed, repeated: r.Repeated || sent.Load() > 1+redirects}, nil
}
