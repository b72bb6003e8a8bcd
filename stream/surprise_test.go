package stream_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

func mentions(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("got %v, want %q in it", got, part)
		}
	}
}

func keepUnderBudget[S any](t *testing.T, state S) error {
	set := func(context.Context, S, int) (S, int, error) { return state, 0, nil }
	keyed := stream.MapKeyed(of(1, 1), func(n int) int { return n }, set, stream.MemoryBudget(1<<20))
	_, err := keyed.Count(t.Context(), stream.StateDir(t.TempDir()))
	return err
}

func TestABudgetRefusesAStateThatItWouldChange(t *testing.T) {
	type visit struct{ Times []time.Time }
	noon := time.Date(2026, 3, 7, 12, 0, 0, 0, check.Must(time.LoadLocation("America/New_York")))
	mentions(t, keepUnderBudget(t, visit{[]time.Time{noon}}), "America/New_York", "keep it in UTC")
	check.OK(t, keepUnderBudget(t, visit{[]time.Time{noon.UTC(), noon.Local(), noon.In(time.FixedZone("", 3600))}}))
	mentions(t, keepUnderBudget(t, struct {
		Seen map[int]int `json:",omitempty"`
	}{}), "omitempty")
	if err := keepUnderBudget(t, struct{ A, b int }{}); err == nil || strings.Contains(err.Error(), `json:"-"`) {
		t.Errorf("got %v, want a refusal that does not advise another", err)
	}
}

func TestTakeUntilStopsAtAClosedChannelAndRefusesItsOwnSource(t *testing.T) {
	done := make(chan struct{})
	close(done)
	endless := stream.FromChan(make(chan int))
	check.Must(stream.TakeUntil(endless, stream.Materialize(stream.FromChan(done))).Count(t.Context()))
	_, err := stream.TakeUntil(endless, endless.Drop(3)).Count(t.Context())
	mentions(t, err, "TakeWhile")
}

func TestACaughtFailureStaysVisible(t *testing.T) {
	failing := func(why string) stream.Stream[int] {
		return stream.Generate(func(context.Context, func(int) bool) error { return errors.New(why) })
	}
	report, err := failing("today").Catch(of(1)).ForEach(func(context.Context, int) error { return nil }).Run(t.Context())
	check.OK(t, err)
	mentions(t, report.Caught, "today")
	_, err = failing("today").Catch(failing("yesterday")).Count(t.Context())
	mentions(t, err, "today", "yesterday")
	mentions(t, string(check.Must(json.Marshal(check.Must(stream.Materialize(failing("today")).Collect(t.Context()))))), "today")
}
