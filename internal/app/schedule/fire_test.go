package schedule

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

func TestFiveMissedSlots(t *testing.T) {
	for catchUp, want := range map[string][]string{
		"none": nil, "last": {"05:00"}, "all": {"01:00", "02:00", "03:00", "04:00", "05:00"},
	} {
		for _, overlap := range []string{"skip", "queue"} {
			t.Run(catchUp+"-"+overlap, func(t *testing.T) {
				onEachStore(t, func(w *world) {
					s := w.newServer()
					s.hourly(catchUp, overlap)
					s.setClock("05:30")
					s.problem("no server has taken up the slot of 2026-01-01T01:00:00Z")
					s.drain()
					s.ran(want...)
					if logged := strings.Contains(s.log.String(), "were missed"); logged == (catchUp == "all") {
						w.Errorf("the log is %q", &s.log)
					}
					s.tick("06:00")
					s.ran(append(want, "06:00")...)
					s.problem("")
				})
			})
		}
	}
}

func TestOneRunOnDaysWhenClocksChange(t *testing.T) {
	for cron, slot := range map[string]string{"30 2 * * *": "2026-03-08T03:00:00-04:00", "30 1 * * *": "2026-11-01T01:30:00-04:00"} {
		w := inMemory(t)
		w.now = at(slot).Add(-3 * time.Hour)
		s := w.newServer()
		_, err := s.Add(t.Context(), Spec{Workflow: "job", Cron: cron, TZ: "America/New_York"})
		check.OK(t, err)
		for range 24 * 60 {
			w.now = w.now.Add(time.Minute)
			s.drain()
		}
		if runs := s.runs(); len(runs) != 1 || runs[0].Labels[compile.TimeLabel] != slot {
			t.Errorf("%s: got %v, want one run for %s", cron, runs, slot)
		}
	}
}

func TestOverlap(t *testing.T) {
	for overlap, want := range map[string][]string{"skip": {"01:00"}, "queue": {"01:00", "02:00", "03:00"}} {
		onEachStore(t, func(w *world) {
			a, b := w.newServer(), w.newServer()
			a.hourly("all", overlap)
			a.tick("01:00")
			b.tick("01:00", "02:00")
			a.tick("02:00", "03:00")
			a.ran("01:00")
			if overlap == "skip" {
				b.problem("03:00:00Z was skipped, as run job-20260101T010000Z had not finished")
			}
			a.finish()
			b.drain()
			b.ran(want...)
		})
	}
}

func TestCatchingUpLosesNoNewSlotAndComesToAnEnd(t *testing.T) {
	s := inMemory(t).newServer()
	s.hourly("all", "skip")
	s.tick("02:30", "03:00", "04:00")
	for range 2 {
		s.finish()
		s.tick("04:10")
	}
	s.tick("05:00") // the run of 03:00 is under way, and was not a missed one
	s.drain()
	s.ran("01:00", "02:00", "03:00", "04:00")
}

func TestALongOutageIsBounded(t *testing.T) {
	s := inMemory(t).newServer()
	_, err := s.Add(t.Context(), Spec{Workflow: "job", Cron: "* * * * * *", TZ: "UTC", CatchUp: "all"})
	check.OK(t, err)
	s.now = epoch.AddDate(30, 0, 0)
	s.pass(t.Context())
	e, err := s.find(t.Context(), "job")
	check.OK(t, err)
	if len(e.Waiting) != maxWaiting-1 || s.now.Sub(e.LastAt) != (maxWaiting-1)*time.Second {
		t.Errorf("%d slots wait behind %v", len(e.Waiting), e.LastAt)
	}
	s.problem("at most 1000 can wait")
}

func TestAPauseIsNotCaughtUp(t *testing.T) {
	onEachStore(t, func(w *world) {
		s := w.newServer()
		s.hourly("all", "queue")
		s.setClock("01:30")
		s.pause(false) // changes nothing
		s.pause(true)
		s.tick("02:00", "03:00")
		s.ran()
		if got := s.list()[0]; !got.Paused || !got.NextAt.IsZero() {
			w.Errorf("got %+v", got)
		}
		s.setClock("04:30")
		s.pause(false)
		s.drain()
		s.tick("05:00")
		s.ran("01:00", "05:00")
	})
}

func TestAServerThatFellBehindStartsNothing(t *testing.T) {
	for name, meanwhile := range map[string]func(*server){
		"run and pruned": func(s *server) {
			s.drain()
			s.ran("01:00")
			_, err := s.engine.Prune(s.Context(), time.Now().Add(time.Hour))
			check.OK(s.T, err)
		},
		"paused":  func(s *server) { s.pause(true) },
		"removed": func(s *server) { check.OK(s.T, s.Remove(s.Context(), "job")) },
	} {
		t.Run(name, func(t *testing.T) {
			onEachStore(t, func(w *world) {
				slow, quick := w.newServer(), w.newServer()
				slow.hourly("none", "queue")
				w.setClock("01:00")
				stale, err := slow.find(w.Context(), "job")
				check.OK(w.T, err)
				meanwhile(quick)
				if err := slow.advance(w.Context(), stale); !errors.Is(err, journal.ErrChanged) {
					w.Errorf("got %v", err)
				}
				slow.tick("01:00")
				slow.ran()
			})
		})
	}
}

// readOnly is the timetable of a server that is killed before any write of its own.
type readOnly struct{ journal.Timetable }

func (readOnly) SaveSchedule(context.Context, journal.Schedule) (int64, error) {
	return 0, workflow.ErrClosed
}

func TestNoSlotRunsTwiceAfterAKillPruningAndAClockThatStepsBack(t *testing.T) {
	onEachStore(t, func(w *world) {
		killed := w.newServer()
		killed.hourly("all", "queue")
		killed.timetable = readOnly{killed.timetable}
		killed.tick("01:00")
		killed.ran("01:00")
		killed.finish()
		check.OK(w.T, killed.engine.Close())

		s := w.newServer()
		_, err := s.engine.Prune(w.Context(), time.Now().Add(time.Hour))
		check.OK(w.T, err)
		s.tick("01:00", "00:20")
		s.pause(true)
		s.pause(false)
		s.tick("01:00", "02:00")
		s.ran("02:00")
	})
}

func TestRacingServersStartEachSlotOnce(t *testing.T) {
	onEachStore(t, func(w *world) {
		servers := []*server{w.newServer(), w.newServer(), w.newServer()}
		servers[0].hourly("all", "skip")
		w.setClock("06:00")
		for range 7 {
			var racing sync.WaitGroup
			for _, s := range servers {
				racing.Go(func() { s.pass(w.Context()) })
			}
			racing.Wait()
			servers[0].finish()
		}
		servers[0].ran("01:00", "02:00", "03:00", "04:00", "05:00", "06:00")
		servers[0].problem("")
	})
}

func TestASlotThatCannotStartIsReportedAndStaysDue(t *testing.T) {
	const steps = "steps: [{id: a, action: expr.eval, params: {expression: '1'}}]\n"
	s := inMemory(t).newServer()
	_, err := s.addFile(Spec{Cron: "@hourly", TZ: "UTC", CatchUp: "last"}, s.file(steps))
	check.OK(t, err)
	_, err = s.engine.Define(t.Context(), s.file(steps+"inputs: {region: {type: string}}").Public())
	check.OK(t, err)
	s.tick("01:00", "01:01", "01:02")
	s.problem("region")
	if n := strings.Count(s.log.String(), "01:00:00Z could not start"); n != 1 {
		t.Errorf("logged %d times: %s", n, &s.log)
	}
	_, err = s.engine.Define(t.Context(), s.file(steps).Public())
	check.OK(t, err)
	check.OK(t, os.Remove(s.service.Dir))
	s.tick("01:03")
	s.problem("restore the directory")
	check.OK(t, os.Mkdir(s.service.Dir, 0o777))
	s.tick("01:04")
	s.ran("01:00")
	s.problem("")
}

func TestRunFollowsTheClockAndOtherProcesses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := inMemory(t)
		quick := workflow.New[struct{}]("quick")
		workflow.Sleep(quick, "nap", time.Millisecond)
		s, other := w.newServer(workflow.Register(quick)), w.newServer(workflow.Register(quick))
		s.loop.now, other.loop.now = time.Now, time.Now
		add := func(name, cron string) {
			_, err := other.Add(t.Context(), Spec{Name: name, Workflow: "quick", Cron: cron, TZ: "UTC", CatchUp: "all"})
			check.OK(t, err)
		}
		add("missed", "1-3 0 * * *")
		time.Sleep(10 * time.Minute)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go s.loop.Run(ctx)
		time.Sleep(100 * time.Millisecond)
		s.ran("00:01", "00:02", "00:03")
		add("new", "@every 1m")
		time.Sleep(2 * time.Minute)
		s.ran("00:01", "00:02", "00:03", "00:11", "00:12")
	})
}
