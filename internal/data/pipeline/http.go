package pipeline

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
	webaction "github.com/millrace/millrace/internal/spec/action/web"
	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/stream"
)

var httpConnector = connector{source: parseHTTPSource, sink: parseHTTPSink}

type httpEndpoint struct {
	method  string
	url     *url.URL
	client  *http.Client
	options []web.Option
}

func (p *parser) httpEndpoint(n *yamlnode.Node, method string, otherKeys ...string) httpEndpoint {
	if n.Is(yamlnode.String) && !n.IsTemplate() {
		n = &yamlnode.Node{Kind: yamlnode.Map, Pos: n.Pos, Fields: []yamlnode.Field{{Key: "url", Pos: n.Pos, Value: n}}}
	}
	p.Map(n, "http", slices.Concat([]string{"url", "query", "headers", "auth", "retry", "timeout", "tls_skip_verify"}, otherKeys)...)
	p.Require(n, "http", "url")
	for _, key := range []string{"query", "headers", "auth"} {
		p.Map(n.Get(key), key)
	}
	e := httpEndpoint{client: &http.Client{
		Transport: httpx.NewTransport(p.flag(n, "tls_skip_verify", false)), Timeout: p.Duration(n.Get("timeout"), "timeout"),
	}}
	var header http.Header
	e.method, e.url, header = webaction.Endpoint(n, method, p.Problems)
	for name, values := range header {
		for _, value := range values {
			e.options = append(e.options, web.Header(name, value))
		}
	}
	if retry := n.Get("retry"); !retry.Absent() {
		e.options = append(e.options, web.Retry(p.retry(retry)))
	}
	return e
}

func warningsTo(j *job) web.Option { return web.OnWarning(func(text string) { j.say(text, true) }) }

func parseHTTPSink(p *parser, n *yamlnode.Node) sink {
	e := p.httpEndpoint(n, http.MethodPost, "method", "batch", "follow_redirects")
	if !p.flag(n, "follow_redirects", true) {
		e.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	options := append(e.options, web.Method(e.method))
	if batch := n.Get("batch"); !batch.Absent() {
		options = append(options, web.Batch(p.Count(batch, "batch", 1)))
	}
	return &messageSink{slow: true, connect: func(j *job) (stream.Sink[outgoing], func(), error) {
		options := append(slices.Clip(options), warningsTo(j))
		return web.Sink[outgoing](e.client, e.url.String(), options...), e.client.CloseIdleConnections, nil
	}}
}

type httpSource struct {
	httpEndpoint
	items, next *template.Expr
	// keys lead to the items, if items is a plain path. That keeps the order of their columns.
	keys []string
}

var bodyPath = regexp.MustCompile(`^response\.body(\.[A-Za-z_][\w-]*)*$`)

func parseHTTPSource(p *parser, n *yamlnode.Node) source {
	s := &httpSource{httpEndpoint: p.httpEndpoint(n, http.MethodGet, "items", "next"), next: p.overResponse(n, "next")}
	if path := strings.TrimSpace(p.text(n, "items")); bodyPath.MatchString(path) {
		s.keys = strings.Split(path, ".")[2:]
	} else {
		s.items = p.overResponse(n, "items")
	}
	return s
}

// overResponse returns nil for an option that is absent, wrong or a template.
func (p *parser) overResponse(n *yamlnode.Node, key string) *template.Expr {
	text := p.text(n, key)
	if text == "" {
		return nil
	}
	expr, err := template.CompileExpr(text, template.Only("response"))
	template.Report(p.Problems, n.Get(key).Pos, err)
	return expr
}

func (s *httpSource) open(ctx context.Context, j *job, _ int) (input, error) {
	if j.from == source(s) {
		j.workers = 1 // or they would fetch thousands of pages ahead of the checkpoints
	}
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
	return &messageInput[json.RawMessage]{
		source: web.Pages[json.RawMessage](s.client, s.url.String(), options...), hangUp: s.client.CloseIdleConnections,
		open:   func(item *json.RawMessage) ([]byte, int32, int64) { return *item, 0, 0 },
		origin: func(int32) string { return httpx.Show(s.url) },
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
		"status_code": json.Number(strconv.Itoa(page.StatusCode)), "headers": headers, "body": body, "query": query, "links": links,
	}})
}
