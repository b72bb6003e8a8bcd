package temporal

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"
	_ "unsafe" // for go:linkname

	"go.temporal.io/sdk/client"

	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/workflow"
)

// The SDK bears refusals for two minutes, and has only this unexported way to shorten that.
//
//go:linkname setRefusalPatience go.temporal.io/sdk/internal.SetRetryLongPollGracePeriod
func setRefusalPatience(time.Duration)

func init() { setRefusalPatience(0) }

func TestAWorkerThatStopsForGoodEndsItsEngine(t *testing.T) {
	t.Parallel()
	l := newLab(t, nil)
	address, turn := testserver.FickleTemporal(t)
	fickle, err := client.DialContext(l.ctx, client.Options{HostPort: address, Logger: silent})
	l.ok(err)
	l.Cleanup(fickle.Close)
	stopped, began, ended := make(chan error, 1), make(chan none), make(chan none)
	backend, err := Connect(fickle, l.queue, OnWorkerStopped(func(err error) { stopped <- err }))
	l.ok(err)
	w := workflow.New[none]("endless")
	workflow.Step(w, "wait", func(ctx context.Context, _ none) (none, error) {
		close(began)
		<-ctx.Done()
		close(ended)
		return none{}, ctx.Err()
	})
	run := l.start(l.open(backend), w)
	<-began
	turn()

	// A task ends a poll that was under way, and the next one is refused.
	other := workflow.New[none]("other")
	workflow.Step(other, "nothing", func(context.Context, none) (none, error) { return none{}, nil })
	_, err = other.Start(l.ctx, l.open(l.backend(ClientOnly())), none{})
	l.ok(err)

	if err := run.Wait(l.ctx); !errors.Is(err, workflow.ErrClosed) || !strings.Contains(err.Error(), "no more polls") {
		t.Fatalf("Wait gave %v", err)
	}
	if err := <-stopped; !strings.Contains(err.Error(), "no more polls") {
		t.Errorf("got %v", err)
	}
	<-ended
}
