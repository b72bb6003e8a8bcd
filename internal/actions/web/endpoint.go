package web

import (
	"net/http"
	"net/url"

	"github.com/millrace/millrace/internal/doc"
)

// Endpoint reads the url, method, query, headers and auth of the http
// connector, which are written as for the actions.
func Endpoint(n *doc.Node, defaultMethod string, problems *doc.Problems) (method string, target *url.URL, header http.Header) {
	r := decode(n, defaultMethod, problems)
	return r.method, r.url, r.header
}
