package web

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/base/httpx"
	"github.com/millrace/millrace/internal/spec/action/internal/params"
	"github.com/millrace/millrace/internal/spec/action/internal/payload"
	"github.com/millrace/millrace/internal/spec/oauth"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// request is the decoded parameters.
type request struct {
	method       string
	url          *url.URL
	header       http.Header
	grant        *oauth.Grant // or nil
	body         []byte
	timeout      time.Duration
	maxRedirects int
	limit        int64
	// keepCompressed is for a download, unless the user asked for compression on the way to a plain file.
	keepCompressed bool
}

var compressedName = regexp.MustCompile(`(?i)\.(gz|tgz|gzip|zst|zstd|br|zz)$`)

func decode(n *yamlnode.Node, method string, problems *yamlnode.Problems) *request {
	r := &request{
		method: method, header: http.Header{}, maxRedirects: httpx.DefaultRedirects,
		url:     decodeURL(n.Get("url"), "url", problems),
		timeout: problems.Duration(n.Get("timeout"), "timeout"),
		limit:   payload.Limit(n, problems),
	}
	if given := n.Get("method"); params.Known(given) {
		r.method = strings.ToUpper(given.Text)
		if !isToken(r.method) {
			problems.Add(given.Pos, "%s is not an HTTP method; use one such as GET or POST", given.Describe())
		}
	} else if method == "" && !n.Get("body").Absent() {
		r.method = http.MethodPost
	}
	r.method = cmp.Or(r.method, http.MethodGet)
	if given := n.Get("max_redirects"); params.Known(given) {
		r.maxRedirects = problems.Count(given, "max_redirects", 0)
	}
	if query := encodeForm(n.Get("query")); r.url.RawQuery == "" {
		r.url.RawQuery = query
	} else if query != "" {
		r.url.RawQuery += "&" + query
	}
	for _, f := range params.Fields(n.Get("headers")) {
		for _, value := range repeated(f.Value) {
			r.addHeader(f.Key, problems.String(value, "the header "+f.Key), value.Pos, problems)
		}
	}
	r.authorize(n.Get("auth"), problems)
	r.encodeBody(n.Get("body"), n.Get("body_encoding"), problems)
	r.defaultHeader("User-Agent", "millrace")
	if saveTo := n.Get("save_to"); !saveTo.Absent() {
		r.keepCompressed = r.header["Accept-Encoding"] == nil || compressedName.MatchString(saveTo.Text)
		r.defaultHeader("Accept-Encoding", "identity") // or a .gz file might be unpacked on the way
	}
	return r
}

func decodeURL(n *yamlnode.Node, what string, problems *yamlnode.Problems) *url.URL {
	if !params.Known(n) {
		return &url.URL{}
	}
	u, err := url.Parse(n.Text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		problems.Add(n.Pos, "%s must be like https://host/path, not %q", what, httpx.ShowText(n.Text))
		return &url.URL{}
	}
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	return u
}

// repeated returns the values that a key stands for: a list's items, or none for null.
func repeated(n *yamlnode.Node) []*yamlnode.Node {
	switch {
	case n.Absent():
		return nil
	case n.Kind == yamlnode.List:
		return n.Items
	}
	return []*yamlnode.Node{n}
}

// encodeForm keeps the order in which the keys were written.
func encodeForm(n *yamlnode.Node) string {
	var pairs []string
	for _, f := range params.Fields(n) {
		for _, value := range repeated(f.Value) {
			pairs = append(pairs, url.QueryEscape(f.Key)+"="+url.QueryEscape(string(payload.Bytes(value))))
		}
	}
	return strings.Join(pairs, "&")
}

func isToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}

func (r *request) addHeader(name, value string, at yamlnode.Pos, problems *yamlnode.Problems) {
	switch {
	case !isToken(name):
		problems.Add(at, "%q is not a header name; use letters, digits and hyphens", name)
	case strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }):
		problems.Add(at,
			"the header %s holds a newline or another control character; remove it, or send the value in the body", name)
	default:
		r.header.Add(name, value)
	}
}

func (r *request) defaultHeader(name, value string) {
	if r.header[name] == nil {
		r.header[name] = []string{value}
	}
}

func (r *request) authorize(auth *yamlnode.Node, problems *yamlnode.Problems) {
	if !auth.Is(yamlnode.Map) {
		return
	}
	need := func(key string) string { return problems.String(problems.Require(auth, "auth", key), key) }
	name, value := "Authorization", ""
	switch problems.Choice(problems.Require(auth, "auth", "type"), "auth type", "bearer", "basic", "api_key", "oauth2") {
	case "bearer":
		problems.Map(auth, "auth", "type", "token")
		value = "Bearer " + need("token")
	case "basic":
		problems.Map(auth, "auth", "type", "username", "password")
		pair := need("username") + ":" + problems.String(auth.Get("password"), "password")
		value = "Basic " + base64.StdEncoding.EncodeToString([]byte(pair))
	case "api_key":
		problems.Map(auth, "auth", "type", "header_name", "header_value")
		name = need("header_name")
		value = need("header_value")
		if !params.Known(auth.Get("header_name")) {
			return
		}
	case "oauth2":
		r.grant = decodeGrant(auth, problems)
		r.header.Del(name)
		return
	default:
		return
	}
	r.header.Del(name)
	r.addHeader(name, value, auth.Pos, problems)
}

func (r *request) encodeBody(body, encoding *yamlnode.Node, problems *yamlnode.Problems) {
	if !params.Known(body) {
		return
	}
	const jsonType, textType = "application/json", "text/plain; charset=utf-8"
	var contentType string
	r.body = payload.Bytes(body)
	switch problems.String(encoding, "body_encoding") {
	case "json":
		r.body = body.AppendJSON(nil)
		contentType = jsonType
	case "form":
		if problems.Map(body, "the body of a form") {
			r.body = []byte(encodeForm(body))
			contentType = "application/x-www-form-urlencoded"
		}
	case "text":
		contentType = textType
	case "raw":
		return
	default:
		contentType = jsonType
		if body.Kind == yamlnode.String && !isJSONDocument(body.Text) {
			contentType = textType
		}
	}
	r.defaultHeader("Content-Type", contentType)
}

func isJSONDocument(text string) bool {
	text = strings.TrimSpace(text)
	return text != "" && (text[0] == '{' || text[0] == '[') && json.Valid([]byte(text))
}
