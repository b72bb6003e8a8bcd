package web_test

import (
	"encoding/json"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/connect/connecttest"
	"github.com/millrace/millrace/connect/web"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

type request struct{ method, kind, key, body string }

// receiver answers the first requests with the statuses, and lists all that it has had.
func receiver(t *testing.T, statuses ...int) (url string, received func() []request) {
	var mu sync.Mutex
	var requests []request
	url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		if len(requests) < len(statuses) {
			w.Header().Set("Location", "/moved")
			w.WriteHeader(statuses[len(requests)])
		}
		requests = append(requests, request{r.Method, r.Header.Get("Content-Type"), r.Header.Get("Idempotency-Key"), string(body)})
	})
	return url, func() []request {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(requests)
	}
}

func TestSinkConforms(t *testing.T) {
	for name, opts := range map[string][]web.Option{"single": nil, "batched": {web.Batch(3)}} {
		t.Run(name, connecttest.Sink[int]{
			Items: numbers(0, total), AtLeastOnce: true,
			New: func(t *testing.T) (stream.Sink[int], func() []int) {
				url, received := receiver(t)
				return web.Sink[int](nil, url, opts...), func() (all []int) {
					for _, r := range received() {
						var list []int
						check.OK(t, json.Unmarshal([]byte("["+strings.Trim(r.body, "[]")+"]"), &list))
						all = append(all, list...)
					}
					return all
				}
			},
		}.Test)
	}
}

func TestARetryOrARedirectRepeatsTheRequest(t *testing.T) {
	url, received := receiver(t, http.StatusBadGateway, http.StatusTemporaryRedirect)
	_, err := stream.FromSlice([]string{"<a>\n"}).To(web.Sink[string](nil, url, thrice, web.Method("PUT"))).Run(t.Context())
	check.OK(t, err)
	got := received()
	if want := (request{"PUT", "application/json", got[0].key, `"<a>\n"`}); want.key == "" || !slices.Equal(got, []request{want, want, want}) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyTheSameRequestHasTheSameKey(t *testing.T) {
	url, received := receiver(t)
	send := func(job string, saved []byte, item string) (key string, token []byte) {
		writer, err := web.Sink[string](nil, url).Open(t.Context(), stream.Resume{Job: job, Saved: saved})
		check.OK(t, err)
		defer writer.Close()
		check.OK(t, writer.Write(t.Context(), item))
		token, err = writer.Prepare(t.Context(), false)
		check.OK(t, err)
		all := received()
		return all[len(all)-1].key, token
	}
	first, token := send("job", nil, "a")
	if again, _ := send("job", nil, "a"); again != first {
		t.Errorf("after a crash the key is %s, not %s", again, first)
	}
	nextItem, _ := send("job", token, "a")
	otherBody, _ := send("job", nil, "b")
	otherJob, _ := send("other", nil, "a")
	if others := []string{nextItem, otherBody, otherJob}; slices.Contains(others, first) {
		t.Errorf("the key %s is among %v", first, others)
	}
}

func TestAnItemThatDoesNotArriveFailsTheJob(t *testing.T) {
	for status, want := range map[int]string{http.StatusConflict: "409", http.StatusUnprocessableEntity: "422"} {
		url, received := receiver(t, status)
		_, err := stream.FromSlice([]int{1}).To(web.Sink[int](nil, withPassword(url), web.Batch(5))).Run(t.Context())
		if wantError(t, err, want); len(received()) != 1 {
			t.Errorf("got %q", received())
		}
	}
	url, _ := receiver(t)
	_, err := stream.FromSlice([]float64{1, math.NaN()}).To(web.Sink[float64](nil, url)).Run(t.Context())
	wantError(t, err, "encoding item 2")
}
