package schedule

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

func (s *server) edit(change Spec) Schedule {
	s.Helper()
	edited, err := s.Edit(s.Context(), "job", change)
	check.OK(s.T, err)
	return edited
}

func TestNewTimesBeginWithTheEdit(t *testing.T) {
	onEachStore(t, func(w *world) {
		s := w.newServer()
		s.hourly(catchUpAll, overlapQueue)
		s.tick("01:00")
		s.setClock("03:40") // no server has taken up 02:00 and 03:00
		s.edit(Spec{Cron: "*/30 * * * *"})
		s.drain()
		s.setClock("04:30")
		s.drain()
		s.ran("01:00", "02:00", "03:00", "04:00", "04:30")
	})
}

func TestAnEditAtASlotNeitherLosesNorDoublesIt(t *testing.T) {
	s := inMemory(t).newServer()
	s.hourly(catchUpNone, overlapSkip)
	s.setClock("01:00")
	s.edit(Spec{Cron: "*/30 * * * *"})
	s.drain()
	s.edit(Spec{Cron: "*/20 * * * *"})
	s.drain()
	s.ran("01:00")
}

func TestARefusedEditChangesNothing(t *testing.T) {
	s := inMemory(t).newServer()
	s.hourly(catchUpNone, overlapSkip)
	s.pause(true)
	for want, change := range map[string]Spec{
		"never fires": {Cron: "0 0 30 2 *"}, "not known": {TZ: "Berlin", Cron: "@daily"},
		"the inputs": {Inputs: []byte(`{"N": "many"}`)}, "not found": {Workflow: "other"},
	} {
		_, err := s.Edit(s.Context(), "job", change)
		check.Error(t, err, want)
	}
	if got := s.edit(Spec{Overlap: overlapQueue}); !got.Paused || got.Cron != "@hourly" || got.Overlap != overlapQueue {
		t.Errorf("got %+v", got)
	}
}

func TestARenamedScheduleWaitsForItsEarlierRun(t *testing.T) {
	onEachStore(t, func(w *world) {
		s := w.newServer()
		s.hourly(catchUpAll, overlapQueue)
		s.tick("01:00", "02:00")
		s.edit(Spec{Name: "other"})
		s.tick("03:00")
		s.drain()
		s.ran("01:00", "02:00", "03:00")
		if list := s.list(); len(list) != 1 || list[0].LastRun != "other-20260101T030000Z" {
			t.Errorf("got %+v", list)
		}
		s.hourly(catchUpNone, overlapSkip)
		if _, err := s.Edit(s.Context(), "job", Spec{Name: "other"}); !errors.Is(err, ErrTaken) || s.list()[0].Paused {
			t.Errorf("a name that is taken gave %v and %+v", err, s.list())
		}
	})
}

func TestTheListHasTheLastResult(t *testing.T) {
	s := inMemory(t).newServer()
	file := s.file("steps: [{ id: load, action: workflow.fail, params: { reason: no rows } }]")
	check.Must(s.addFile(Spec{Cron: "@hourly", TZ: "UTC"}, file))
	s.tick("01:00")
	check.Error(t, s.engine.Run(s.list()[0].LastRun).Wait(s.Context()))
	if got := s.list()[0]; got.LastStatus != workflow.Failed || !strings.Contains(got.LastError, `step "load": no rows`) {
		t.Errorf("got %+v", got)
	}
	check.Must(s.engine.Prune(s.Context(), time.Now().Add(time.Hour)))
	if got := s.list()[0]; got.LastStatus != "" || got.LastRun == "" {
		t.Errorf("after pruning, got %+v", got)
	}
}
