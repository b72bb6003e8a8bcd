package schedule

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/app/schedule/catalog"
	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

func TestAddRefuses(t *testing.T) {
	s := inMemory(t).newServer()
	for want, spec := range map[string]Spec{
		`needs a "workflow"`:          {Cron: "@daily"},
		`did you mean "job"`:          {Workflow: "jbo", Cron: "@daily"},
		"never fires":                 {Workflow: "job", Cron: "0 0 30 2 *"},
		`"Mars/Base" is not known`:    {Workflow: "job", Cron: "@daily", TZ: "Mars/Base"},
		"none, last or all":           {Workflow: "job", Cron: "@daily", CatchUp: "some"},
		"skip or queue":               {Workflow: "job", Cron: "@daily", Overlap: "allow"},
		"cannot be a schedule's name": {Workflow: "job", Cron: "@daily", Name: "a~b"},
		"not JSON":                    {Workflow: "job", Cron: "@daily", Inputs: []byte("{")},
		`inputs of workflow "job"`:    {Workflow: "job", Cron: "@daily", Inputs: []byte(`{"N": "one"}`)},
	} {
		_, err := s.Add(t.Context(), spec)
		check.Error(t, err, want)
	}
	if list := s.list(); len(list) > 0 {
		t.Errorf("stored %v", list)
	}
}

func TestAddingAgain(t *testing.T) {
	onEachStore(t, func(w *world) {
		s := w.newServer()
		s.hourly("", "")
		s.tick("01:00")
		s.pause(true)
		same := Spec{Name: "job", Workflow: "job", Cron: " @hourly", TZ: "UTC", CatchUp: "none", Overlap: "skip", Inputs: []byte("null")}
		got, err := s.Add(w.Context(), same)
		if err != nil || !got.Paused || got.LastRun != "job-20260101T010000Z" {
			w.Errorf("got %+v, %v", got, err)
		}
		if _, err := w.newServer().Add(w.Context(), same); !errors.Is(err, ErrTaken) {
			w.Errorf("in another directory: %v", err)
		}
		same.Cron = "@daily"
		if _, err := s.Add(w.Context(), same); !errors.Is(err, ErrTaken) {
			w.Errorf("at other times: %v", err)
		}
		check.OK(w.T, s.Remove(w.Context(), "job"))
		_, err = s.SetPaused(w.Context(), "job", true)
		if !errors.Is(err, workflow.ErrNotFound) || !errors.Is(s.Remove(w.Context(), "job"), workflow.ErrNotFound) {
			w.Errorf("after removal: %v", err)
		}

		s.finish()
		s.setClock("00:30")
		s.hourly("", "")
		s.tick("01:00", "02:00")
		s.ran("01:00", "02:00")
	})
}

func TestStoredFormats(t *testing.T) {
	first, err := os.ReadFile("testdata/format1.json")
	check.OK(t, err)
	e, err := decode(journal.Schedule{Name: "old", Data: first})
	check.OK(t, err)
	if again, _ := e.encode(); !bytes.Equal(again.Data, bytes.TrimSpace(first)) {
		t.Errorf("format 1 has become %s", again.Data)
	}
	onEachStore(t, func(w *world) {
		s := w.newServer()
		for name, data := range map[string]string{"damaged": `{"format":1`, "newer": `{"format":3,"cron":[]}`, "old": string(first)} {
			_, err := s.timetable.SaveSchedule(w.Context(), journal.Schedule{Name: name, Data: []byte(data)})
			check.OK(w.T, err)
		}
		s.drain()
		s.ran("08:00", "09:00")
		status, err := s.engine.Run("old-20251231T230000Z").Status(w.Context())
		if check.OK(w.T, err); !bytes.Contains(status.Input, []byte("9007199254740993")) {
			w.Errorf("the input is %s", status.Input)
		}
		list := s.list()
		if !strings.Contains(list[0].Problem, "cannot be read") || !strings.Contains(list[1].Problem, "newer Millrace") || list[2].Problem != "" {
			w.Errorf("got %+v", list)
		}
		if n := strings.Count(s.log.String(), "cannot fire"); n != 2 {
			w.Errorf("logged %s", &s.log)
		}
		if _, err := s.SetPaused(w.Context(), "newer", true); !errors.Is(err, workflow.ErrNewer) {
			w.Errorf("got %v", err)
		}
		check.OK(w.T, s.Remove(w.Context(), "damaged"))
	})
}

func TestABackEndWithoutSchedules(t *testing.T) {
	plain := backend.NewEngine(struct{ backend.Driver }{}, &backend.Config{})
	s := New((*workflow.Engine)(plain), catalog.Of(&service.Service{}))
	s.Run(t.Context())
	_, err := s.Add(t.Context(), Spec{Workflow: "job", Cron: "@daily"})
	check.Error(t, err, "keeps no schedules")
	check.Error(t, s.Remove(t.Context(), "job"), "not found")
	if list, err := s.List(t.Context()); list == nil || len(list) > 0 || err != nil {
		t.Errorf("got %v, %v", list, err)
	}
}
