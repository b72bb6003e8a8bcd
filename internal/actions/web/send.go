package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/action"
	"github.com/millrace/millrace/internal/httpx"
	"github.com/millrace/millrace/policy"
)

// silenceLimit ends an exchange that nothing else would: one with no timeout.
const silenceLimit = 2 * time.Minute

var errSilence = fmt.Errorf("the server sent nothing for %v; set timeout to wait longer", silenceLimit)

func (c *client) send(ctx context.Context, call *action.Call, r *request) (any, error) {
	if _, err := savePath(call); err != nil { // before the request has had its effect
		return nil, err
	}
	permit, err := c.breaker(strings.ToLower(r.url.Host)).Allow()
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
	ctx, heard, stop := limitTime(ctx, r.timeout)
	defer stop()
	req, err := http.NewRequestWithContext(ctx, r.method, r.url.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, policy.Permanent(err)
	}
	req.Header, req.Host = r.header, r.header.Get("Host")
	sender := http.Client{Transport: c.verifying, CheckRedirect: r.redirects(call.Bool("follow_redirects", true))}
	if call.Bool("tls_skip_verify", false) {
		sender.Transport = c.trusting
	}
	began := time.Now()
	resp, err := sender.Do(req)
	if err != nil {
		return nil, httpx.Classify(ctx, err)
	}
	defer resp.Body.Close()
	out, err := receive(call, resp, attentive{resp.Body, heard}, r.limit)
	if err != nil {
		return nil, httpx.Classify(ctx, err)
	}
	out.DurationMS = time.Since(began).Milliseconds()
	return out, nil
}

// limitTime applies timeout, or if there is no deadline at all, the limit on
// silence, which each call of heard starts anew.
func limitTime(ctx context.Context, timeout time.Duration) (_ context.Context, heard, stop func()) {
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

type attentive struct {
	io.Reader
	heard func()
}

func (a attentive) Read(p []byte) (int, error) {
	a.heard()
	return a.Reader.Read(p)
}

func (r *request) redirects(follow bool) func(*http.Request, []*http.Request) error {
	return func(next *http.Request, before []*http.Request) error {
		if !follow {
			return http.ErrUseLastResponse
		}
		if len(before) > r.maxRedirects {
			return policy.Permanent(fmt.Errorf("redirected more than %d times; check the url, or raise max_redirects", r.maxRedirects))
		}
		httpx.KeepCredentials(next, r.url)
		return nil
	}
}
