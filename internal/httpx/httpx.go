// Package httpx has the rules that the HTTP actions and the HTTP connector
// share: what is retried, and where credentials may go.
package httpx

import (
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

	"github.com/millrace/millrace/internal/excerpt"
	"github.com/millrace/millrace/policy"
)

// A StatusError is an answer with a status of 400 or more.
type StatusError struct {
	Code    int
	message string
}

func (e *StatusError) Error() string { return e.message }

// Refusal is the error for a status of 400 or more, marked for package policy.
func Refusal(resp *http.Response, body io.Reader) error {
	// Reading to the end, within reason, lets the connection be used again.
	data, _ := io.ReadAll(io.LimitReader(body, 64<<10))
	err := &StatusError{resp.StatusCode, "the server answered " + resp.Status}
	if start := excerpt.Head(data); start != "" {
		err.message += ": " + start
	}
	if err.Code < 500 && err.Code != http.StatusRequestTimeout && err.Code != http.StatusTooManyRequests {
		return policy.Permanent(err)
	}
	asked := resp.Header.Get("Retry-After")
	if seconds, bad := strconv.ParseUint(asked, 10, 32); bad == nil {
		return policy.After(err, time.Duration(seconds)*time.Second)
	}
	if at, bad := http.ParseTime(asked); bad == nil {
		return policy.After(err, time.Until(at))
	}
	return err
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

// portable holds the headers that may go to another origin. Any
// other might be a credential.
var portable = map[string]bool{
	"Accept": true, "Accept-Encoding": true, "Accept-Language": true, "Content-Type": true, "Range": true, "User-Agent": true,
}

// KeepCredentials takes them out of a request that leaves the origin of first.
func KeepCredentials(next *http.Request, first *url.URL) {
	downgraded := first.Scheme == "https" && next.URL.Scheme != "https"
	if downgraded || !strings.EqualFold(next.URL.Host, first.Host) {
		for name := range next.Header {
			if !portable[name] {
				delete(next.Header, name)
			}
		}
	}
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
