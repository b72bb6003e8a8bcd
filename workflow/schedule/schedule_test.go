package schedule_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"

	timetable "github.com/millrace/millrace/internal/app/schedule"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/schedule"
	"github.com/millrace/millrace/workflow/sqlite"
)

// A site is a back end with a workflow whose input is its due time. Under synctest the clock begins at midnight, UTC.
type site struct {
	*testing.T
	backend *workflow.Backend
	job     *workflow.Workflow[string]
	takes   time.Duration

	mu       sync.Mutex
	finished []string
}

func inBubble(t *testing.T, test func(*site)) {
	synctest.Test(t, func(t *testing.T) {
		s := &site{T: t, backend: workflow.Memory(), job: workflow.New[string]("job")}
		workflow.Step(s.job, "note", func(ctx context.Context, due string) (bool, error) {
			select {
			case <-time.After(s.takes):
			case <-ctx.Done():
				return false, ctx.Err()
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			s.finished = append(s.finished, due)
			return true, nil
		})
		test(s)
	})
}

func clock(due time.Time) string { return due.Format("15:04") }

func (s *site) cron(expression string, opts ...schedule.Option) schedule.Schedule {
	return schedule.Cron(s.job, expression, clock, append([]schedule.Option{schedule.Zone("UTC")}, opts...)...)
}

func (s *site) open() *workflow.Engine {
	e, err := workflow.Open(s.Context(), s.backend, workflow.Register(s.job), workflow.Logger(slog.New(slog.DiscardHandler)))
	check.OK(s.T, err)
	s.Cleanup(func() { e.Close() })
	return e
}

// launch starts a program, and returns what ends it.
func (s *site) launch(schedules ...schedule.Schedule) (exit func()) {
	s.Helper()
	e := s.open()
	stop, err := schedule.Start(s.Context(), e, schedules...)
	check.OK(s.T, err)
	return func() {
		stop()
		check.OK(s.T, e.Close())
	}
}

func (s *site) ran(want ...string) {
	s.Helper()
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.finished, want) {
		s.Errorf("ran %v, want %v", s.finished, want)
	}
}

func TestSeveralProgramsRunEachTimeOnce(t *testing.T) {
	inBubble(t, func(s *site) {
		for range 3 {
			defer s.launch(s.cron("31-33 5 * * *", schedule.Zone("Asia/Kolkata")))()
		}
		time.Sleep(5 * time.Minute)
		s.ran("05:31", "05:32", "05:33")
	})
}

func TestARestartKeepsThePaceAndCatchesUp(t *testing.T) {
	for want, option := range map[string]schedule.Option{
		"00:05 00:20":             schedule.Name("none"),
		"00:05 00:15 00:20":       schedule.CatchUpLast(),
		"00:05 00:10 00:15 00:20": schedule.CatchUpAll(),
	} {
		inBubble(t, func(s *site) {
			every := schedule.Every(s.job, 5*time.Minute, clock, schedule.Zone("UTC"), option)
			exit := s.launch(every)
			time.Sleep(6 * time.Minute)
			exit()
			time.Sleep(11 * time.Minute)
			defer s.launch(every)()
			time.Sleep(4 * time.Minute)
			s.ran(strings.Fields(want)...)
		})
	}
}

func TestOverlaps(t *testing.T) {
	for want, opts := range map[string][]schedule.Option{"00:01 00:03": nil, "00:01 00:02 00:03": {schedule.QueueOverlaps()}} {
		inBubble(t, func(s *site) {
			s.takes = 90 * time.Second
			defer s.launch(s.cron("1-3 * * * *", opts...))()
			time.Sleep(10 * time.Minute)
			s.ran(strings.Fields(want)...)
		})
	}
}

func TestAChangedDeclarationTakesEffectInEveryProgram(t *testing.T) {
	inBubble(t, func(s *site) {
		defer s.launch(s.cron("*/2 * * * *", schedule.CatchUpAll()))()
		time.Sleep(4*time.Minute + time.Second)
		s.launch(s.cron("*/3 * * * *", schedule.CatchUpAll()))()
		time.Sleep(6 * time.Minute)
		s.ran("00:02", "00:04", "00:06", "00:09")
	})
}

func TestTheRunOfAProgramThatHasGoneIsTakenOver(t *testing.T) {
	inBubble(t, func(s *site) {
		s.takes = 30 * time.Second
		exit := s.launch(s.cron("* * * * *"))
		time.Sleep(70 * time.Second)
		defer s.launch(s.cron("* * * * *"))()
		exit()
		time.Sleep(100 * time.Second)
		s.ran("00:01", "00:02")
	})
}

func TestAPanicOfTheInputFunctionIsAProblemOfTheSchedule(t *testing.T) {
	inBubble(t, func(s *site) {
		defer s.launch(schedule.Every(s.job, time.Minute, func(time.Time) string { panic("no input") }))()
		time.Sleep(70 * time.Second)
		if got := check.Must(timetable.New(s.open(), nil).Get(s.Context(), "job")); !strings.Contains(got.Problem, "no input") {
			s.Errorf("got %+v", got)
		}
	})
}

func TestStartRefuses(t *testing.T) {
	inBubble(t, func(s *site) {
		e, good := s.open(), s.cron("@daily", schedule.Name("good"))
		for want, bad := range map[string]schedule.Schedule{
			"not a cron expression": s.cron("often"),
			"is not known":          s.cron("@daily", schedule.Zone("Berlin")),
			"whole seconds":         schedule.Every(s.job, time.Millisecond, nil),
			"workflow.Register":     schedule.Every(workflow.New[int]("other"), time.Hour, nil),
			"two schedules":         good,
			"is empty":              {},
		} {
			_, err := schedule.Start(s.Context(), e, good, bad)
			check.Error(s.T, err, want)
		}
		if stored := check.Must(timetable.New(e, nil).List(s.Context())); len(stored) > 0 {
			s.Errorf("stored %v", stored)
		}
		likeTemporal := backend.NewEngine(struct{ backend.Driver }{}, (*backend.Engine)(e).Config())
		_, err := schedule.Start(s.Context(), (*workflow.Engine)(likeTemporal), good)
		check.Error(s.T, err, "keeps no schedules")
	})
}

func TestTwoProgramsOnSQLite(t *testing.T) {
	t.Parallel()
	path, times := filepath.Join(t.TempDir(), "runs.db"), make(chan int64, 1000)
	job := workflow.New[int64]("job")
	workflow.Step(job, "note", func(_ context.Context, due int64) (bool, error) {
		times <- due
		return true, nil
	})
	for range 2 {
		e := check.Must(workflow.Open(t.Context(), check.Must(sqlite.Open(path)), workflow.Register(job)))
		defer e.Close()
		every := schedule.Every(job, time.Second, time.Time.Unix, schedule.CatchUpAll(), schedule.QueueOverlaps())
		defer check.Must(schedule.Start(t.Context(), e, every))()
	}
	if first, second := <-times, <-times; second != first+1 {
		t.Errorf("ran %d and then %d", first, second)
	}
}
