package testserver

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

// FickleTemporal returns the address of a proxy for the server of [Temporal]. Once
// turn is called, it refuses new polls for tasks with an error that the SDK takes as final.
func FickleTemporal(t testing.TB) (address string, turn func()) {
	t.Helper()
	protocols := new(http.Protocols)
	protocols.SetUnencryptedHTTP2(true)
	transport := &http.Transport{Protocols: protocols}
	t.Cleanup(transport.CloseIdleConnections)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: Temporal(t)})
	proxy.Transport = transport
	proxy.ErrorLog = log.New(io.Discard, "", 0)

	var turned atomic.Bool
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !turned.Load() || !strings.HasSuffix(r.URL.Path, "TaskQueue") {
			proxy.ServeHTTP(w, r)
			return
		}
		const invalidArgument = "3"
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set("Grpc-Status", invalidArgument)
		w.Header().Set("Grpc-Message", "no more polls")
	}))
	front.Config.Protocols = protocols
	front.Start()
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	return front.Listener.Addr().String(), func() { turned.Store(true) }
}
