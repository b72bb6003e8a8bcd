package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/millrace/millrace/internal/base/httpx"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/policy"
)

// silenceLimit ends an exchange that nothing else would: one with no timeout.
const silenceLimit = 2 * time.Minute

var errSilence = fmt.Errorf("the server sent nothing for %v; set timeout to wait longer", silenceLimit)

func (c *client) send(ctx context.Context, call *action.Call, r *request) (any, error) {
	if _, err := savePath(call); err != nil { // before the request has had its effect
		return nil, err
	}
	permit, err := c.breaker(httpx.Host(r.url)).Allow()
	var out *response
	if err == nil {
		out, err = c.exchange(ctx, call, r)
		if errors.Is(ctx.Err(), context.Canceled) {
			permit.Done(context.Canceled) // whatever its cause, it was not the host's doing
		} else {
			permit.Done(err)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", r.method, httpx.Show(r.url), err)
	}
	return out, nil
}

func (c *client) exchange(ctx context.Context, call *action.Call, r *request) (*response, error) {
	ctx, onRead, stop := limitTime(ctx, r.timeout)
	defer stop()
	sender := httpx.Client{
		HTTP: http.Client{Transport: c.verifying, CheckRedirect: r.redirects(call.Bool("follow_redirects", true))},
		Home: r.url, Warn: call.Warn,
	}
	if call.Bool("tls_skip_verify", false) {
		sender.HTTP.Transport = c.trusting
	}
	sender.HTTP.Transport = call.Tokens.Authorize(sender.HTTP.Transport, r.grant, r.url)
	began := time.Now()
	resp, err := sender.Do(ctx, httpx.Request{
		Method: r.method, URL: r.url, Header: r.header, Body: r.body,
		Repeated: call.Repeated, KeepCompressed: r.keepCompressed,
	})
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	resp.Body = notifyingBody{resp.Body, onRead}
	out, err := receive(call, resp, r.limit)
	if err != nil {
		return nil, httpx.Classify(ctx, err)
	}
	out.DurationMS = time.Since(began).Milliseconds()
	return out, nil
}

// limitTime applies timeout, or if there is no deadline at all, the limit on
// silence, which each call of onRead starts anew.
func limitTime(ctx context.Context, timeout time.Duration) (_ context.Context, onRead, stop func()) {
	if timeout > 0 {
		ctx, stop = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no full answer within the timeout of %v", timeout))
		return ctx, func() {}, stop
	}
	if _, limited := ctx.Deadline(); limited {
		return ctx, func() {}, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(silenceLimit, func() { cancel(errSilence) })
	return ctx, func() { timer.Reset(silenceLimit) }, func() { timer.Stop(); cancel(nil) }
}

// A notifyingBody calls onRead before each Read.
type notifyingBody struct {
	io.ReadCloser
	onRead func()
}

func (b notifyingBody) Read(p []byte) (int, error) {
	b.onRead()
	return b.ReadCloser.Read(p)
}

func (r *request) redirects(follow bool) func(*http.Request, []*http.Request) error {
	return func(_ *http.Request, before []*http.Request) error {
		if !follow {
			return http.ErrUseLastResponse
		}
		if len(before) > r.maxRedirects {
			return policy.Permanent(fmt.Errorf("redirected more than %d times; check the url, or raise max_redirects",
				r.maxRedirects))
		}
		return nil
	}
}
