package web

import (
	"net/http"
	"net/url"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// Endpoint reads the url, method, query, headers and auth of the http
// connector, which are written as for the actions.
func Endpoint(
	n *yamlnode.Node, defaultMethod string, problems *yamlnode.Problems,
) (method string, target *url.URL, header http.Header) {
	r := decode(n, defaultMethod, problems)
	return r.method, r.url, r.header
}
