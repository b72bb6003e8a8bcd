package main

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	"github.com/millrace/millrace/internal/testutil/check"
)

// through returns the address of a proxy whose requests go to handle, with the server behind it.
func (s portal) through(handle func(w http.ResponseWriter, r *http.Request, server http.Handler)) string {
	server := httputil.NewSingleHostReverseProxy(check.Must(url.Parse(s.server.URL)))
	server.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {} // the page has given the request up
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, server) }))
	s.t.Cleanup(proxy.Close)
	s.t.Cleanup(proxy.CloseClientConnections)
	return proxy.URL
}

func aLostAnswerIsNoRefusal(s portal) {
	s.define("name: lost\n" + oneStep)
	s.visit(s.through(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPost {
			w.WriteHeader(http.StatusGatewayTimeout)
			w = httptest.NewRecorder()
		}
		server.ServeHTTP(w, r)
	}) + "/#/workflows/lost")
	s.click("button", "Start run")
	s.see("[role=alert]", "may or may not have been done")
	s.await("runs?workflow=lost", "completed")
	s.leave()
	s.excuse("status of 504")
}

func aHungServerIsNoticed(s portal) {
	var isHung atomic.Bool
	recovered := make(chan struct{})
	s.visit(s.through(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if isHung.Load() {
			select {
			case <-r.Context().Done():
			case <-recovered:
			}
		}
		server.ServeHTTP(w, r)
	}) + "/#/define") // which asks nothing of the server by itself
	place := s.middleOf(control("definition"))
	isHung.Store(true)
	// The tab's clock runs ahead by this much, and then stands still.
	s.call("Emulation.setVirtualTimePolicy", object{"policy": "advance", "budget": 15_000})
	s.see("#connection", "Connection lost")
	if now := s.middleOf(control("definition")); now != place {
		s.t.Errorf("the notice has moved the page from %v to %v", place, now)
	}
	close(recovered)
	s.call("Emulation.setVirtualTimePolicy", object{"policy": "pauseIfNetworkFetchesPending", "budget": 15_000})
	s.count("#connection p", 0)
	s.leave()
}
