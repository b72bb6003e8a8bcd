package web

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/internal/testutil/actiontest"
	"github.com/millrace/millrace/policy"
)

// inMemory is a transport with no network, for tests on a false clock.
type inMemory func(*http.Request) (status int)

func (f inMemory) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.WriteHeader(f(req))
	return w.Result(), req.Context().Err()
}

func (f inMemory) runner(t *testing.T) *actiontest.Runner {
	return actiontest.New(t, newClient(func(bool) http.RoundTripper { return f }).actions())
}

func TestAFailingHostOpensOnlyItsOwnBreaker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		status, calls := map[string]int{"down.test": 503, "up.test": 200, "busy.test": 429, "empty.test": 404}, map[string]int{}
		r := inMemory(func(req *http.Request) int {
			calls[req.URL.Host]++
			return status[req.URL.Host]
		}).runner(t)
		for range 3 * breakerFailures {
			for host := range status {
				_, _ = r.Try("http.get", "url: http://"+host)
			}
		}
		for host, n := range calls {
			if (host == "down.test") != (n == breakerFailures) || host != "down.test" && n != 3*breakerFailures {
				t.Errorf("%s had %d calls", host, n)
			}
		}
		err := r.Error("http.post", "url: http://down.test", "down.test: the circuit breaker is open")
		delay, _ := policy.RetryAfter(err)
		status["down.test"] = 200
		time.Sleep(delay)
		r.Want("http.get", "url: http://down.test", `{status_code: 200}`)
	})
}

func TestASilentServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := inMemory(func(req *http.Request) int {
			select {
			case <-req.Context().Done():
			case <-time.After(time.Hour):
			}
			return 200
		}).runner(t)
		for params, want := range map[string]string{"timeout: 3s": "timeout of 3s", "": "sent nothing for 2m"} {
			r.Fails("http.get", "url: http://slow.test\n"+params, want)
		}
		r.Want("http.get", "{url: http://slow.test, timeout: 2h}", `{duration_ms: 3600000}`)

		step, _ := r.Load("http.get", "url: http://slow.test")
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if _, err := step(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled call gave %v", err)
		}
	})
}
