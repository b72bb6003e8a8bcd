package schedule

import (
	"bytes"
	"context"
	"os"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

// declare returns a program that has declared a schedule of the workflow "job".
func (w *world) declare(name string) (*server, error) {
	s := w.newServer()
	declared, err := Declare(w.Context(), s.engine, []Declaration{{
		Spec{Name: name, Workflow: "job", Cron: "@every 1h0m0s", TZ: "Asia/Tokyo", CatchUp: "all", Overlap: "queue"},
		func(ctx context.Context, _ time.Time, opts ...workflow.StartOption) (*workflow.Run, error) {
			return s.engine.Start(ctx, "job", []byte("{}"), opts...)
		},
	}})
	if err == nil {
		declared.now, s.Scheduler = s.loop.now, declared
	}
	return s, err
}

func TestServersAndProgramsFireOnlyTheirOwn(t *testing.T) {
	stored, err := os.ReadFile("testdata/format2.json")
	check.OK(t, err)
	stored = bytes.TrimSpace(stored)
	onEachStore(t, func(w *world) {
		s := w.newServer()
		check.Must(s.timetable.SaveSchedule(w.Context(), journal.Schedule{Name: "old", Data: stored}))
		s.drain()
		s.ran()
		s.problem("start the Go program")
		_, err := s.Edit(w.Context(), "old", Spec{Cron: "@daily"})
		check.Error(w.T, err, "declared by a Go program")
		_, err = s.Add(w.Context(), Spec{Name: "old", Workflow: "job", Cron: "@daily"})
		check.Error(w.T, err, "a Go program declares")
		program := check.Must(w.declare("old"))
		if now := check.Must(s.stored(w.Context()))[0].Data; !bytes.Equal(now, stored) || !s.list()[0].Declared {
			w.Errorf("the schedule has become %s", now)
		}

		s.hourly("all", "queue")
		_, err = w.declare("job")
		check.Error(w.T, err, "millrace schedule remove")
		w.setClock("01:00")
		program.drain()
		program.ran("08:00", "09:00", "10:00")

		check.Must(s.SetPaused(w.Context(), "old", true))
		program = check.Must(w.declare("old"))
		program.tick("02:00")
		program.ran("08:00", "09:00", "10:00")
	})
}
