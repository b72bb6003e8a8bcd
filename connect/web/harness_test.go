package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/connect/web"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

var thrice = web.Retry(policy.Retry{Attempts: 3, Backoff: policy.None})

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got the error %v, want one with %q and no password", err, part)
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// answering serves one body, with this Link header.
func answering(t *testing.T, body, link string) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", link)
		fmt.Fprint(w, body)
	})
}

func withPassword(url string) string {
	return strings.Replace(url, "//", "//me:hunter2@", 1) + "/?key=hunter2"
}

func numbers(from, to int) []int {
	list := []int{}
	for n := from; n < to; n++ {
		list = append(list, n)
	}
	return list
}

func asJSON(list []int) []byte {
	data, _ := json.Marshal(list)
	return data
}

func read(t *testing.T, url string, opts ...web.Option) ([]int, error) {
	return stream.From(web.Pages[int](nil, url, opts...)).Collect(t.Context())
}

func wantItems(t *testing.T, want []int, url string, opts ...web.Option) {
	t.Helper()
	if got, err := read(t, url, opts...); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}
