package httpx

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/millrace/millrace/policy"
)

// redirect corrects the request that net/http is about to send, which after a
// 301 is a GET with no body.
func (c *Client) redirect(next *http.Request, before []*http.Request) error {
	last, status := before[len(before)-1], next.Response.StatusCode
	changes := !OnlyReads(last.Method)
	// After these the server may have acted already, and must not be made to act twice.
	mayBeDone := status == http.StatusSeeOther || status == http.StatusFound && changes
	leaves := !SameHost(next.URL, last.URL)
	toldToRepeat := status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
	// A body can hold credentials too, so it goes to another host only where HTTP says so.
	if toldToRepeat || !mayBeDone && !leaves {
		if err := repeat(next, last); err != nil {
			return err
		}
	}
	keepCredentials(next, c.Home)
	if err := c.mayFollow(next, before); err != nil {
		return err
	}
	switch {
	case status == http.StatusMovedPermanently && leaves && (changes || last.ContentLength > 0):
		return policy.Permanent(fmt.Errorf("not delivered, since it has moved to %s, which is another host or not secure; "+
			"if you trust that, give it as the url", Show(next.URL)))
	case status == http.StatusFound && changes:
		c.Warn(fmt.Sprintf("%s %s was redirected (302) to %s, "+
			"which got a GET with no body, so the server may not have taken it; "+
			"if it did not, correct url, or stop at a redirect with follow_redirects: false "+
			"(in Go, the client's CheckRedirect)",
			last.Method, Show(last.URL), Show(next.URL)))
	}
	return nil
}

func (c *Client) mayFollow(next *http.Request, before []*http.Request) error {
	switch {
	case c.HTTP.CheckRedirect != nil:
		return c.HTTP.CheckRedirect(next, before)
	case len(before) > DefaultRedirects:
		return policy.Permanent(fmt.Errorf("redirected more than %d times; check the URL", DefaultRedirects))
	}
	return nil
}

// OnlyReads reports whether a method asks the server to change nothing.
func OnlyReads(method string) bool { return method == http.MethodGet || method == http.MethodHead }

// repeat gives next the method and the body of last.
func repeat(next, last *http.Request) (err error) {
	next.Method = last.Method
	if last.GetBody == nil {
		return nil
	}
	for _, name := range []string{"Content-Encoding", "Content-Language", "Content-Location", "Content-Type"} {
		if values := last.Header[name]; values != nil {
			next.Header[name] = values
		}
	}
	next.GetBody, next.ContentLength = last.GetBody, last.ContentLength
	next.Body, err = last.GetBody()
	return err
}

// portable holds the headers that may go to another host. Any other might be a credential.
var portable = map[string]bool{
	"Accept": true, "Accept-Encoding": true, "Accept-Language": true, "Content-Encoding": true, "Content-Type": true,
	"Range": true, "User-Agent": true,
}

// keepCredentials takes them out of a request that leaves home.
func keepCredentials(next *http.Request, home *url.URL) {
	if SameHost(next.URL, home) {
		return
	}
	for name := range next.Header {
		if !portable[name] {
			delete(next.Header, name)
		}
	}
}

// SameHost reports whether to is the host of from, and no less secure.
func SameHost(to, from *url.URL) bool {
	downgraded := from.Scheme == "https" && to.Scheme != "https"
	return !downgraded && Host(to) == Host(from)
}

// Host gives the one spelling of a URL's host: in lower case, and with a port only if that is not the scheme's own.
func Host(u *url.URL) string {
	usualPort := ":80"
	if u.Scheme == "https" {
		usualPort = ":443"
	}
	return strings.TrimSuffix(strings.ToLower(u.Host), usualPort)
}
