// Package http declares the connector for web APIs.
package http

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/connect/web"
	"github.com/millrace/millrace/internal/base/httpx"
	"github.com/millrace/millrace/internal/data/incremental"
	"github.com/millrace/millrace/internal/data/pipeline"
	webaction "github.com/millrace/millrace/internal/spec/action/web"
	"github.com/millrace/millrace/internal/spec/connector/message"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/oauth"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/stream"
)

var endpointKeys = []decl.Key{
	{Name: "url", Type: decl.URL, Required: true, Description: "Where to send requests."},
	{Name: "query", Type: decl.Map, Description: "Added to the URL. A list repeats its key."},
	{Name: "headers", Type: decl.Map, Description: "Request headers."},
	{Name: "auth", Type: decl.Map, Description: "As for the HTTP actions."},
	decl.Retry,
	{Name: "timeout", Type: decl.Duration, Description: "For one exchange."},
	{Name: "tls_skip_verify", Type: decl.Bool, Description: "Accept any certificate."},
}

// Connector reads the pages of a web API, and sends rows to one.
var Connector = step.Connector{
	Name: "http", Description: "A web API.", Short: "url", SendsKeys: true,
	SourceKeys: slices.Concat(endpointKeys, []decl.Key{
		{Name: "items", Type: decl.Code, Description: "CEL over response that gives a page's rows."},
		{Name: "next", Type: decl.Code, Description: "CEL over response that gives the next page's URL or query, or null."},
		step.CursorKey,
	}),
	Source: parseSource,
	SinkKeys: slices.Concat(endpointKeys, []decl.Key{
		{Name: "method", Type: decl.String, Description: "POST by default."},
		{Name: "batch", Type: decl.Int, Description: "Send up to this many rows as one JSON array."},
		{Name: "follow_redirects", Type: decl.Bool, Description: "True by default."},
	}),
	Sink: parseSink,
}

// An httpEndpoint is the decoded settings that an http source and an http sink share.
type httpEndpoint struct {
	method  string
	url     *url.URL
	client  *http.Client
	options []web.Option
}

func readEndpoint(p *step.Parser, n *yamlnode.Node, method string) httpEndpoint {
	e := httpEndpoint{client: &http.Client{
		Transport: httpx.NewTransport(p.Flag(n, "tls_skip_verify", false)),
		Timeout:   p.Duration(n.Get("timeout"), "timeout"),
	}}
	var header http.Header
	var grant *oauth.Grant
	e.method, e.url, header, grant = webaction.Endpoint(n, method, p.Problems)
	e.client.Transport = p.Tokens().Authorize(e.client.Transport, grant, e.url)
	for name, values := range header {
		for _, value := range values {
			e.options = append(e.options, web.Header(name, value))
		}
	}
	if retry := n.Get("retry"); !retry.Absent() {
		e.options = append(e.options, web.Retry(decl.ReadRetry(retry, p.Problems)))
	}
	return e
}

func warningsTo(j *pipeline.Job) web.Option {
	return web.OnWarning(func(text string) { j.Say(text, true) })
}

func parseSink(p *step.Parser, n *yamlnode.Node) pipeline.Sink {
	e := readEndpoint(p, n, http.MethodPost)
	if !p.Flag(n, "follow_redirects", true) {
		e.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	options := append(e.options, web.Method(e.method))
	if batch := n.Get("batch"); !batch.Absent() {
		options = append(options, web.Batch(p.Count(batch, "batch", 1)))
	}
	connect := func(_ context.Context, j *pipeline.Job) (stream.Sink[message.Outgoing], func(), error) {
		options := append(slices.Clip(options), warningsTo(j))
		return web.Sink[message.Outgoing](e.client, e.url.String(), options...), e.client.CloseIdleConnections, nil
	}
	return &message.Sink{Slow: true, Connect: connect}
}

type httpSource struct {
	httpEndpoint
	items, next *template.Expr
	// keys lead to the items, if items is a plain path. That keeps the order of their columns.
	keys []string
	// unordered is set if the source is incremental.
	unordered *incremental.Unordered
}

var bodyPath = regexp.MustCompile(`^response\.body(\.[A-Za-z_][\w-]*)*$`)

func parseSource(p *step.Parser, n *yamlnode.Node) pipeline.Source {
	s := &httpSource{httpEndpoint: readEndpoint(p, n, http.MethodGet), next: overResponse(p, n, "next")}
	if path := strings.TrimSpace(p.Text(n, "items")); bodyPath.MatchString(path) {
		s.keys = strings.Split(path, ".")[2:]
	} else {
		s.items = overResponse(p, n, "items")
	}
	s.readIncremental(p, n)
	return s
}

// overResponse returns nil for an option that is absent, wrong or a template.
func overResponse(p *step.Parser, n *yamlnode.Node, key string) *template.Expr {
	text := p.Text(n, key)
	if text == "" {
		return nil
	}
	expr, err := template.CompileExpr(text, template.Only("response"))
	if path := "response.body." + strings.TrimPrefix(text, "body."); err != nil && bodyPath.MatchString(path) &&
		!strings.HasPrefix(text, "response") {
		err = fmt.Errorf("%s can read only response; did you mean %s?", key, strings.TrimSuffix(path, ".body"))
	}
	template.Report(p.Problems, n.Get(key).Pos, err)
	return expr
}

func (s *httpSource) Open(ctx context.Context, j *pipeline.Job, use pipeline.Use) (pipeline.Input, error) {
	options := append(s.options, web.ItemsAt(s.keys...), warningsTo(j))
	if s.items != nil {
		options = append(options, web.Items(func(page *web.Page) ([]byte, error) {
			if !utf8.Valid(page.Body) { // the expression would see other characters
				return nil, errors.New("the answer is not UTF-8, and its Content-Type names no other known charset; " +
					"give items as a plain path, so that on_bad_row can set such items aside")
			}
			list, err := s.items.Eval(ctx, responseScope(page))
			if err != nil {
				return nil, fmt.Errorf("items: %w", err)
			}
			return yamlnode.EncodeJSON(list)
		}))
	}
	if s.next != nil {
		options = append(options, web.Next(func(page *web.Page) (string, error) { return s.nextPage(ctx, page) }))
	}
	pages := web.Pages[json.RawMessage](s.client, s.url.String(), options...)
	if s.unordered != nil {
		return s.newItems(j, pages), nil
	}
	return &message.Input[json.RawMessage]{
		Source: pages, HangUp: s.client.CloseIdleConnections,
		Unwrap: func(item *json.RawMessage) ([]byte, int32, int64) { return *item, 0, 0 },
		Origin: func(int32) string { return httpx.Show(s.url) },
	}, nil
}

func (s *httpSource) nextPage(ctx context.Context, page *web.Page) (string, error) {
	value, err := s.next.Eval(ctx, responseScope(page))
	if err != nil {
		return "", fmt.Errorf("next: %w; if the last page lacks a key, test it with has()", err)
	}
	switch value := value.(type) {
	case nil:
		return "", nil
	case string:
		return value, nil
	case map[string]any:
		query := map[string]string{}
		for name, v := range value {
			if v == nil || v == "" { // the last page's cursor
				return "", nil
			}
			query[name] = template.Text(v)
		}
		return page.With(query), nil
	}
	return "", fmt.Errorf("next must give a URL, a map of query parameters or null, not %s", template.Text(value))
}

func responseScope(page *web.Page) template.Scope {
	headers, query, links := map[string]any{}, map[string]any{}, map[string]any{"next": nil}
	for name, values := range page.Header {
		headers[name] = strings.Join(values, ", ")
	}
	for name, values := range page.URL.Query() {
		query[name] = values[0]
	}
	if next := page.Link("next"); next != "" {
		links["next"] = next
	}
	body, err := yamlnode.DecodeJSON(page.Body)
	if err != nil {
		body = string(page.Body)
	}
	return template.Values(map[string]any{"response": map[string]any{
		"status_code": json.Number(strconv.Itoa(page.StatusCode)),
		"headers":     headers,
		"body":        body,
		"query":       query,
		"links":       links,
	}})
}
