package web

import (
	"net/http"
	"net/url"

	"github.com/millrace/millrace/internal/spec/oauth"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// Endpoint reads the url, method, query, headers and auth of the http
// connector, which are written as for the actions. The grant is nil unless auth is oauth2.
func Endpoint(
	n *yamlnode.Node, defaultMethod string, problems *yamlnode.Problems,
) (method string, target *url.URL, header http.Header, grant *oauth.Grant) {
	r := decode(n, defaultMethod, problems)
	return r.method, r.url, r.header, r.grant
}
