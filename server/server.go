// Package server turns an engine into a small service: a JSON API, MCP for
// agents, schedules and web pages, as one [http.Handler].
//
//	loader, err := spec.NewLoader()
//	engine, err := workflow.Open(ctx, backend, loader.EngineOption())
//	srv, err := server.New(engine, loader, token)
//	defer srv.Close()
//	http.Handle("/jobs/", http.StripPrefix("/jobs", srv))
//
// Whoever has the token can define workflow files, and so run commands with the
// rights of the process, unless the loader forbids that. Programs send it as
// "Authorization: Bearer TOKEN", and a browser signs in at "/?token=TOKEN".
// The API describes itself at /api/v1/openapi.json.
package server

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"sync"

	"github.com/millrace/millrace/internal/app/mcp"
	"github.com/millrace/millrace/internal/app/schedule"
	"github.com/millrace/millrace/internal/app/schedule/catalog"
	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/spec"
)

// A Server serves one engine. It is safe for concurrent use.
type Server struct {
	settings
	guard     *guard
	service   *service.Service
	scheduler *schedule.Scheduler
	mcp       *mcp.Server
	mux       *http.ServeMux
	jobs      jobList
	followers chan struct{} // a place for each open event stream

	life       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
}

// New returns a server for an engine that was opened with the loader's
// EngineOption. The token needs 16 characters or more; [crypto/rand.Text] makes one.
//
// Until it is closed, the server fires the schedules, sends the notifications of the loader's
// settings, and resumes every unfinished run of a file or a registered workflow that no process owns.
func New(engine *workflow.Engine, loader *spec.Loader, token string, opts ...Option) (*Server, error) {
	if engine == nil || loader == nil || (*backend.Engine)(engine).Config().Load == nil {
		return nil, errors.New("the server needs a loader, and an engine that was opened with that loader's EngineOption")
	}
	s := &Server{followers: make(chan struct{}, maxFollowers)}
	for _, opt := range opts {
		opt(&s.settings)
	}
	dir, err := filepath.Abs(s.dir)
	if err != nil {
		return nil, err
	}
	s.guard, err = newGuard(token, s.hosts)
	if err != nil {
		return nil, err
	}
	s.service = &service.Service{Engine: engine, Loader: (*compile.Loader)(loader), Dir: dir}
	s.mcp, err = mcp.New(s.service, s.toolPrefix)
	if err != nil {
		return nil, err
	}
	s.scheduler, s.mux = schedule.New(s.service.Engine, catalog.Of(s.service)), s.newMux()
	s.life, s.stop = context.WithCancel(context.Background())
	s.startNotifying()
	s.background.Go(func() { s.service.Adopt(s.life) })
	s.background.Go(func() { s.scheduler.Run(s.life) })
	return s, nil
}

// startNotifying leaves a notifier that the command line has started to that, which stops it after the engine.
func (s *Server) startNotifying() {
	notifier := s.service.Loader.Notifier(s.service.Engine)
	if !notifier.Start(s.service.Engine, func(run string) string { return "millrace show " + run }) {
		return
	}
	notifier.CatchUp()
	s.background.Go(func() {
		<-s.life.Done()
		_ = notifier.Stop(nil) // only closing an engine can fail
	})
}

// Close stops the schedules and ends the requests that are waiting or streaming,
// so call it before [http.Server.Shutdown]. The engine and its runs go on.
func (s *Server) Close() error {
	s.stop()
	s.mcp.Close()
	s.background.Wait()
	return nil
}

// ServeHTTP answers a request. The routes begin at "/"; to mount them elsewhere,
// use [http.StripPrefix].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	paced := pace(w)
	defer paced.finish()
	if !s.guard.admit(paced, r) {
		return
	}
	if s.life.Err() != nil {
		fail(paced, errClosing)
		return
	}
	if err := paced.takeBody(r); err != nil {
		fail(paced, err)
		return
	}
	s.mux.ServeHTTP(paced, r)
}

// whileOpen returns a request's context, which also ends when the server closes.
func (s *Server) whileOpen(r *http.Request) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(r.Context())
	release := context.AfterFunc(s.life, cancel)
	return ctx, func() {
		release()
		cancel()
	}
}
