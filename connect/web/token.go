package web

import (
	"cmp"
	"net/http"
	"net/url"

	"golang.org/x/oauth2"

	"github.com/millrace/millrace/internal/base/httpx"
)

// confineToken keeps an OAuth2 transport from adding its token to requests for other hosts than home's, as it otherwise would.
func confineToken(transport http.RoundTripper, home *url.URL) http.RoundTripper {
	if signing, ok := transport.(*oauth2.Transport); ok {
		return confinedTransport{signing, home}
	}
	return transport
}

type confinedTransport struct {
	signing *oauth2.Transport
	home    *url.URL
}

func (t confinedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if httpx.SameHost(request.URL, t.home) {
		return t.signing.RoundTrip(request)
	}
	return cmp.Or(t.signing.Base, http.DefaultTransport).RoundTrip(request)
}
