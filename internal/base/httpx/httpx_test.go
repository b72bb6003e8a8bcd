package httpx

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace/millrace/policy"
)

// inMemory is a transport that hands every request, for any host, to a handler.
type inMemory http.HandlerFunc

func (f inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	f(w, r)
	answer := w.Result()
	answer.Request = r
	return answer, nil
}

type outcome struct {
	body     string
	warnings []string
	err      error
}

func exchange(t *testing.T, transport http.RoundTripper, address string, r Request) (o outcome) {
	t.Helper()
	if r.URL, o.err = url.Parse(address); o.err != nil {
		t.Fatal(o.err)
	}
	client := Client{HTTP: http.Client{Transport: transport}, Home: r.URL}
	client.Warn = func(text string) { o.warnings = append(o.warnings, text) }
	answer, err := client.Do(t.Context(), r)
	if o.err = err; err != nil {
		return o
	}
	defer answer.Body.Close()
	if answer.StatusCode >= 300 {
		o.err = answer.Refusal()
		return o
	}
	body, err := io.ReadAll(answer.Body)
	o.body, o.err = string(body), err
	return o
}

// redirecting answers with each of the hops, such as "301 /new", and then with what it was sent.
func redirecting(hops ...string) inMemory {
	return func(w http.ResponseWriter, r *http.Request) {
		if len(hops) > 0 {
			var status int
			var to string
			_, _ = fmt.Sscan(hops[0], &status, &to)
			hops = hops[1:]
			w.Header().Set("Location", to)
			w.WriteHeader(status)
			return
		}
		var body []byte
		if r.Body != nil {
			body, _ = io.ReadAll(r.Body)
		}
		fmt.Fprintf(w, "%s|%s|%s|%s", r.Method, r.Header.Get("Content-Type"), r.Header.Get("Authorization"), body)
	}
}

func TestRedirects(t *testing.T) {
	const delivered, fetched = "POST|a/b|key|order", "GET||key|"
	for _, c := range []struct {
		method, from, hops, want string
		warnings                 int
	}{
		{"POST", "http://a.test", "301 /new", delivered, 0},
		{"POST", "http://a.test", "301 /b, 308 /c, 301 /d, 307 /e", delivered, 0},
		{"POST", "http://a.test:80", "301 https://a.test", delivered, 0},
		{"POST", "https://a.test", "301 https://a.test:443/new", delivered, 0},
		{"POST", "http://a.test", "307 http://a.test:80/new", delivered, 0},
		{"DELETE", "http://a.test", "301 /new", "DELETE|a/b|key|order", 0},
		{"GET", "http://a.test", "302 /new", "GET|a/b|key|order", 0},
		{"POST", "http://a.test", "307 http://a.test:443", "POST|a/b||order", 0},
		{"POST", "http://a.test", "308 http://b.test", "POST|a/b||order", 0},
		{"POST", "http://a.test", "303 /done", fetched, 0},
		{"POST", "http://a.test", "303 /b, 302 /c, 301 /d, 307 /e", fetched, 0},
		{"POST", "http://a.test", "302 /done", fetched, 1},
		{"PUT", "http://a.test", "301 /b, 302 /done", fetched, 1},
		{"POST", "http://a.test", "301 http://b.test/new", "", 0},
		{"POST", "https://a.test", "301 http://a.test/new", "", 0},
	} {
		got := exchange(t, redirecting(strings.Split(c.hops, ", ")...), c.from, Request{
			Method: c.method, Body: []byte("order"), Header: http.Header{"Content-Type": {"a/b"}, "Authorization": {"key"}},
		})
		refused := policy.IsPermanent(got.err) && strings.Contains(got.err.Error(), ".test/new")
		if got.body != c.want || len(got.warnings) != c.warnings || refused != (c.want == "") {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestWhatIsWorthAnotherAttempt(t *testing.T) {
	for _, c := range []struct {
		status           int
		after, key, body string
		repeated, again  bool
	}{
		{status: 403},
		{status: 403, after: "1", again: true},
		{status: 404, after: "1"},
		{status: 409, key: "k"},
		{status: 409, repeated: true},
		{status: 409, key: "k", repeated: true, again: true},
		{status: 409, key: "k", after: "1", again: true},
		{status: 409, key: "k", body: `{"code": "idempotency_key_in_use"}`, again: true},
	} {
		server := inMemory(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", c.after)
			http.Error(w, c.body, c.status)
		})
		got := exchange(t, server, "http://a.test", Request{Method: "POST", Header: http.Header{"Idempotency-Key": {c.key}}, Repeated: c.repeated})
		if got.err == nil || policy.IsPermanent(got.err) == c.again {
			t.Errorf("%+v: got %v", c, got.err)
		}
	}
}

func TestAConflictWithTheTransportsOwnRepeatIsRetried(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		switch requests.Add(1) {
		case 1: // leaves a connection to be used again
		case 2:
			panic(http.ErrAbortHandler)
		default:
			w.WriteHeader(http.StatusConflict)
		}
	}))
	defer server.Close()
	request := Request{Method: "POST", Header: http.Header{"Idempotency-Key": {"k"}}, Body: []byte("order")}
	exchange(t, server.Client().Transport, server.URL, request)
	if got := exchange(t, server.Client().Transport, server.URL, request); got.err == nil || policy.IsPermanent(got.err) {
		t.Errorf("got %+v", got)
	}
}

func pack[W io.WriteCloser](newWriter func(io.Writer) W, text string) string {
	var packed bytes.Buffer
	w := newWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func TestCompression(t *testing.T) {
	newZstd := func(w io.Writer) *zstd.Encoder {
		encoder, _ := zstd.NewWriter(w)
		return encoder
	}
	zipped := pack(gzip.NewWriter, "text")
	for _, c := range []struct{ coding, body, want, wantErr string }{
		{"GZip", zipped, "text", ""},
		{"deflate", pack(zlib.NewWriter, "text"), "text", ""},
		{"br", pack(brotli.NewWriter, "text"), "text", ""},
		{"zstd", pack(newZstd, "text"), "text", ""},
		{"gzip, br", pack(brotli.NewWriter, zipped), "text", ""},
		{"gzip", "", "", ""},
		{"UTF-8", "text", "text", ""},
		{"gzip", zipped[:len(zipped)-4], "text", "unexpected EOF"},
		{"gzip", "this is plain text", "", "Content-Encoding"},
		{"compress", "?", "", "Accept-Encoding"},
	} {
		server := inMemory(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", c.coding)
			fmt.Fprint(w, c.body)
		})
		got := exchange(t, server, "http://a.test", Request{Method: "GET", Header: http.Header{"Accept-Encoding": {"gzip, compress;q=0.1"}}})
		if got.body != c.want || (got.err == nil) != (c.wantErr == "") || !strings.Contains(fmt.Sprint(got.err), c.wantErr) {
			t.Errorf("%s: got %+v", c.coding, got)
		}
	}
}

func TestCharsets(t *testing.T) {
	for _, c := range []struct{ charset, body, want string }{
		{"ISO-8859-1", "M\xfcller", "Müller"},
		{`"windows-1251"`, "\xe4\xe0", "да"},
		{"Shift_JIS", "\x93\xfa", "日"},
		{"utf-16", "\xfe\xff\x00\xfc", "ü"},
		{"utf-16", "\xff\xfe\xfc\x00", "ü"},
		{"utf8", "\xff", "\xff"},
		{"binary", "\xff", "\xff"},
	} {
		if got := string(UTF8("text/plain; charset="+c.charset, []byte(c.body))); got != c.want {
			t.Errorf("%s: got %q, want %q", c.charset, got, c.want)
		}
	}
}
