package web_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace/connect/connecttest"
	"github.com/millrace/millrace/connect/web"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

const total = 14

// paged serves the numbers below total, four to a page, and names the next page in each usual way.
func paged(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("key") != "hunter2" {
		http.Error(w, "the key is lost", http.StatusForbidden)
		return
	}
	page, _ := strconv.Atoi(r.FormValue("page"))
	items, next := asJSON(numbers(4*page, min(4*page+4, total))), "null"
	if 4*page+4 < total {
		next = strconv.Itoa(page + 1)
		w.Header().Set("Link", `<?key=hunter2>; rel="first", <?key=hunter2&page=`+next+`>; rel="next"`)
	}
	if r.URL.Path == "/bare" {
		fmt.Fprintf(w, "%s", items)
	} else {
		fmt.Fprintf(w, `{"result": {"items": %s}, "next": %s}`, items, next)
	}
}

func TestPagesConform(t *testing.T) {
	url, nested := serve(t, paged), web.ItemsAt("result", "items")
	for name, source := range map[string]stream.Source[int]{
		"link":   web.Pages[int](nil, url+"/bare?key=hunter2"),
		"cursor": web.Pages[int](nil, url+"?key=hunter2", nested, web.Cursor("page", "next")),
		"number": web.Pages[int](nil, url+"?key=hunter2", nested, web.Numbered("page", 0)),
	} {
		t.Run(name, connecttest.Source[int]{Items: numbers(0, total), New: func(*testing.T) stream.Source[int] { return source }}.Test)
	}
}

func TestHowPagesEnd(t *testing.T) {
	for name, c := range map[string]struct {
		pages map[string]string // by cursor; the others have no content
		want  []int
	}{
		"absent cursor":      {map[string]string{"": `{"l": [1]}`}, []int{1}},
		"empty cursor":       {map[string]string{"": `{"l": [1], "c": ""}`}, []int{1}},
		"null items":         {map[string]string{"": `{"l": null}`}, nil},
		"byte-order mark":    {map[string]string{"": "\ufeff" + `{"l": [1]}`}, []int{1}},
		"no content":         {map[string]string{"": `{"l": [1], "c": "x"}`}, []int{1}},
		"repeated cursor":    {map[string]string{"": `{"l": [1], "c": "x"}`, "x": `{"l": [], "c": "x"}`}, []int{1}},
		"empty page between": {map[string]string{"": `{"l": [], "c": "a+b&c=/"}`, "a+b&c=/": `{"l": [2]}`}, []int{2}},
		"long number":        {map[string]string{"": `{"l": [1], "c": 9007199254740993}`, "9007199254740993": `{"l": [2]}`}, []int{1, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			url := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if page, found := c.pages[r.FormValue("c")]; found {
					fmt.Fprint(w, page)
				} else {
					w.WriteHeader(http.StatusNoContent)
				}
			})
			wantItems(t, c.want, url, web.ItemsAt("l"), web.Cursor("c", "c"))
		})
	}
}

func TestLink(t *testing.T) {
	for header, want := range map[string]string{
		``:                                     "",
		`<a>; rel=next`:                        "a",
		`<a>; rel="prev", <b,c>; REL = "Next"`: "b,c",
		`<a>; rel="last next"`:                 "a",
		`<a>; rel="next-archive"`:              "",
		`<a>; title="x\", <b>; rel=next"; rel=prev, <c>; rel=next`: "c",
		`<a; rel=next`: "",
	} {
		if got := (&web.Page{Header: http.Header{"Link": {header}}}).Link("next"); got != want {
			t.Errorf("%s: got %q, want %q", header, got, want)
		}
	}
}

func TestMistakesAreExplained(t *testing.T) {
	list, object := answering(t, "[1]", ""), answering(t, `{"l": [1], "c": true}`, "")
	circle := serve(t, func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.FormValue("page"))
		w.Header().Set("Link", fmt.Sprintf("<?page=%d>; rel=next", page%2+1))
		fmt.Fprintf(w, "[%d]", page)
	})
	endless := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusFound) })
	for want, c := range map[string]struct {
		url  string
		opts []web.Option
	}{
		"lead in a circle":            {circle, nil},
		"check the name of the param": {list, []web.Option{web.Numbered("p", 1)}},
		"say where they are":          {object, nil},
		`has nothing at "data"`:       {object, []web.Option{web.ItemsAt("data")}},
		"must be text, a number":      {object, []web.Option{web.ItemsAt("l"), web.Cursor("c", "c")}},
		"which is <html>":             {answering(t, "<html>", ""), nil},
		"item 2: ":                    {answering(t, `[1, "x"]`, ""), nil},
		"an http or https URL":        {answering(t, "[1]", "<about:blank>; rel=next"), nil},
		"redirected more than":        {endless, nil},
		"404 Not Found":               {serve(t, http.NotFound), nil},
		"must be like https://":       {strings.Replace(list, "http", "htp", 1), nil},
		"is for web.Sink":             {list, []web.Option{web.Batch(2)}},
		": EOF":                       {list, []web.Option{web.Next(func(*web.Page) (string, error) { return "", io.EOF })}},
		"give only one of":            {list, []web.Option{web.Numbered("p", 1), web.Cursor("c", "c")}},
		"has a line break":            {list, []web.Option{web.Header("Authorization", "hunter2\n")}},
	} {
		_, err := read(t, withPassword(c.url), c.opts...)
		if wantError(t, err, want); !policy.IsPermanent(err) {
			t.Errorf("%v would be retried", err)
		}
	}
}

func TestWhatIsRetried(t *testing.T) {
	const cutOff = 200
	for status, want := range map[int]int32{cutOff: 3, 408: 3, 429: 3, 503: 3, 400: 1, 401: 1} {
		var requests atomic.Int32
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			if requests.Add(1) < 3 {
				w.Header().Set("Content-Length", "100")
				w.WriteHeader(status)
			}
			fmt.Fprint(w, "[1]")
		})
		if _, err := read(t, url, thrice); requests.Load() != want || (err == nil) != (want == 3) {
			t.Errorf("status %d: %d requests, and the error %v", status, requests.Load(), err)
		}
	}
}

func TestAServerThatHangsUpIsNotTheEndOfInput(t *testing.T) {
	_, err := read(t, withPassword(serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })), thrice)
	wantError(t, err, "after 3 attempts: the server closed the connection")
}

func TestRetryAfterIsWaitedFor(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var requests atomic.Int32
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		time.AfterFunc(200*time.Millisecond, cancel)
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	if _, err := stream.From(web.Pages[int](nil, url, thrice)).Count(ctx); !errors.Is(err, context.Canceled) || requests.Load() != 1 {
		t.Errorf("%d requests, and the error %v", requests.Load(), err)
	}
}

func TestCredentialsStayWithTheirHost(t *testing.T) {
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if got := fmt.Sprint(r.Header); strings.Contains(got, "hunter2") || strings.Contains(got, "Authorization") {
			t.Errorf("another host got %s", got)
		}
		fmt.Fprint(w, "[2]")
	})
	first := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" || r.Header.Get("X-Key") != "hunter2" {
			t.Errorf("the named host got %v", r.Header)
		}
		if r.FormValue("moved") != "" {
			http.Redirect(w, r, other, http.StatusFound)
			return
		}
		w.Header().Set("Link", "<"+other+">; rel=next")
		fmt.Fprint(w, "[1]")
	})
	wantItems(t, []int{1, 2}, withPassword(first), web.Header("X-Key", "hunter2"))
	wantItems(t, []int{2}, withPassword(first)+"&moved=1", web.Header("X-Key", "hunter2"))
}

func TestTheCallersClientIsUsed(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(paged))
	defer server.Close()
	count, err := stream.From(web.Pages[int](server.Client(), server.URL+"/bare?key=hunter2")).Count(t.Context())
	if err != nil || count != total || server.Client().Timeout != 0 {
		t.Errorf("got %d items, %v; the client's time-out is %v", count, err, server.Client().Timeout)
	}
}

func TestAPositionOfVersion1(t *testing.T) {
	saved, err := os.ReadFile("testdata/position-1")
	check.OK(t, err)
	source := web.Pages[int](nil, withPassword(serve(t, paged)), web.ItemsAt("result", "items"))
	reader, err := source.Open(t.Context(), stream.Resume{Saved: saved})
	check.OK(t, err)
	defer reader.Close()
	buf := make([]int, 1)
	if _, position, err := reader.Read(t.Context(), buf); err != nil || buf[0] != 9 || strings.Contains(string(position), "hunter2") {
		t.Errorf("got %v at %s, %v", buf, position, err)
	}
	for saved, want := range map[string]string{`{"v": 2}`: "upgrade", "\x01": "start afresh", `{"v": 1, "query": ["&gone"]}`: "start afresh"} {
		_, err := source.Open(t.Context(), stream.Resume{Saved: []byte(saved)})
		wantError(t, err, want)
	}
}
