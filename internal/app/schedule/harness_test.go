package schedule

import (
	"bytes"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/app/schedule/catalog"
	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/sqlite"
)

var epoch = at("2026-01-01T00:10:00Z")

// A world is a database and a clock that servers share.
type world struct {
	*testing.T
	backend *workflow.Backend
	now     time.Time
}

func inMemory(t *testing.T) *world { return &world{t, workflow.Memory(), epoch} }

func onEachStore(t *testing.T, test func(*world)) {
	t.Run("memory", func(t *testing.T) { test(inMemory(t)) })
	t.Run("sqlite", func(t *testing.T) {
		backend, err := sqlite.Open(filepath.Join(t.TempDir(), "test.db"))
		check.OK(t, err)
		test(&world{t, backend, epoch})
	})
}

// setClock takes a time of the epoch's day.
func (w *world) setClock(clock string) { w.now = at("2026-01-01T" + clock + ":00Z") }

// A server fires schedules only when it is told to.
type server struct {
	*world
	*loop
	engine  *workflow.Engine
	service *service.Service
	log     bytes.Buffer
}

// newServer has a workflow "job", whose runs go on until they get the signal "end".
func (w *world) newServer(opts ...workflow.EngineOption) *server {
	job := workflow.New[struct{ N int64 }]("job")
	workflow.Await[bool](job, "end")
	s := &server{world: w}
	loader, err := compile.New(compile.Config{})
	check.OK(w.T, err)
	opts = append(opts, loader.Configure, workflow.Register(job), workflow.Logger(slog.New(slog.NewTextHandler(&s.log, nil))))
	s.engine, err = workflow.Open(w.Context(), w.backend, opts...)
	check.OK(w.T, err)
	s.service = &service.Service{Engine: s.engine, Loader: loader, Dir: w.TempDir()}
	s.loop = newLoop(New(s.engine, catalog.Of(s.service)))
	s.loop.now = func() time.Time { return w.now }
	w.Cleanup(func() {
		s.watchers.Wait()
		s.engine.Close()
		loader.Close()
	})
	return s
}

func (s *server) hourly(catchUp, overlap string) {
	_, err := s.Add(s.Context(), Spec{Workflow: "job", Cron: "@hourly", TZ: "UTC", CatchUp: catchUp, Overlap: overlap})
	check.OK(s.T, err)
}

func (s *server) tick(clocks ...string) {
	for _, clock := range clocks {
		s.setClock(clock)
		s.pass(s.Context())
	}
}

func (s *server) runs() []workflow.RunInfo {
	runs, err := s.engine.Runs(s.Context(), workflow.Filter{})
	check.OK(s.T, err)
	slices.Reverse(runs)
	return runs
}

// finish ends the run that is under way, if there is one. Two are a failure.
func (s *server) finish() bool {
	s.Helper()
	runs := slices.DeleteFunc(s.runs(), func(r workflow.RunInfo) bool { return r.State.Finished() })
	if len(runs) > 1 {
		s.Fatalf("runs overlap: %v", runs)
	}
	for _, info := range runs {
		run := s.engine.Run(info.ID)
		if info.Workflow == "job" {
			check.OK(s.T, run.Signal(s.Context(), "end", true))
		}
		check.OK(s.T, run.Wait(s.Context()))
	}
	return len(runs) > 0
}

// drain runs all that is due or waiting.
func (s *server) drain() {
	s.Helper()
	for s.pass(s.Context()); s.finish(); {
		s.pass(s.Context())
	}
}

// ran checks the slots of all runs, oldest first.
func (s *server) ran(clocks ...string) {
	s.Helper()
	var got []string
	for _, run := range s.runs() {
		got = append(got, at(run.Labels[compile.TimeLabel]).Format("15:04"))
	}
	if !slices.Equal(got, clocks) {
		s.Fatalf("ran %v, want %v\n%s", got, clocks, &s.log)
	}
}

func (s *server) list() []Schedule {
	list, err := s.List(s.Context())
	check.OK(s.T, err)
	return list
}

// problem checks that of the first schedule.
func (s *server) problem(want string) {
	s.Helper()
	if got := s.list()[0].Problem; !strings.Contains(got, want) || want == "" && got != "" {
		s.Errorf("the problem is %q, want %q", got, want)
	}
}

func (s *server) pause(paused bool) {
	_, err := s.SetPaused(s.Context(), "job", paused)
	check.OK(s.T, err)
}

func (s *server) addFile(spec Spec, file *compile.Workflow) (Schedule, error) {
	return s.AddFile(s.Context(), spec, file.Public(), catalog.FileCheck(s.Context(), file))
}

func (s *server) file(text string) *compile.Workflow {
	file, err := s.service.Loader.Parse(filepath.Join(s.service.Dir, "report.yaml"), []byte(text))
	check.OK(s.T, err)
	return file
}
