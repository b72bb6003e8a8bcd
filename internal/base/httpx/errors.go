package httpx

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/policy"
)

// A StatusError is an answer whose status is no success.
type StatusError struct {
	Code    int
	message string
}

func (e *StatusError) Error() string { return e.message }

// Refusal is the error for a status that is no success, marked for package policy. It reads the body.
func (r *Response) Refusal() error {
	// Reading to the end, within reason, lets the connection be used again.
	body, _ := io.ReadAll(io.LimitReader(r.Body, 64<<10))
	err := &StatusError{r.StatusCode, "the server answered " + r.Status}
	if start := suggest.FirstOf(UTF8(r.Header.Get("Content-Type"), body)); start != "" {
		err.message += ": " + start
	}
	if !r.mayPass(body) {
		return policy.Permanent(err)
	}
	asked := r.Header.Get("Retry-After")
	if seconds, bad := strconv.ParseUint(asked, 10, 32); bad == nil {
		return policy.After(err, time.Duration(seconds)*time.Second)
	}
	if at, bad := http.ParseTime(asked); bad == nil {
		return policy.After(err, time.Until(at))
	}
	return err
}

// mayPass reports whether the same request may fare better later.
func (r *Response) mayPass(body []byte) bool {
	invited := r.Header.Get("Retry-After") != ""
	switch r.StatusCode {
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	case http.StatusForbidden: // how GitHub and others limit the rate
		return invited
	case http.StatusConflict:
		// The server is still at work on the first request with this key. When a
		// step starts again after a crash, only the server may know that there was one.
		blamesKey := bytes.Contains(bytes.ToLower(body), []byte("idempoten"))
		return r.keyed && (r.repeated || invited || blamesKey)
	}
	return r.StatusCode >= 500
}

// Classify marks the failures that trying again will not cure. It never wraps
// io.EOF, which a stream would take for the end of its input.
func Classify(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // without the whole URL
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return policy.Permanent(fmt.Errorf("%w; trust its issuer through SSL_CERT_FILE, or set tls_skip_verify", err))
	}
	if errors.Is(err, io.EOF) {
		return errors.New("the server closed the connection without an answer")
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return policy.Permanent(err)
	}
	return err
}

// Show leaves out the query and the user, since they often hold credentials.
func Show(u *url.URL) string { return u.Scheme + "://" + u.Host + u.EscapedPath() }

// ShowText is Show for text that may be no URL.
func ShowText(text string) string {
	if at := strings.LastIndexByte(text, '@'); at >= 0 {
		text = "…" + text[at:]
	}
	text, _, _ = strings.Cut(text, "?")
	return text
}
