package connecttest

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/millrace/millrace/stream"
)

// Sink describes a [stream.Sink] to be tested. If the sink is also a
// [stream.Store], it keeps the checkpoints of the jobs that write to it.
type Sink[T any] struct {
	// New returns a sink with an empty destination, and a function that returns
	// what others can see there, in any order. It is called for each subtest.
	New func(t *testing.T) (sink stream.Sink[T], published func() []T)
	// Items are ten or more different items to write.
	Items []T
	// Equal compares items. The default is reflect.DeepEqual.
	Equal func(a, b T) bool
	// AtLeastOnce says that items may show before their Commit, and again after a crash.
	AtLeastOnce bool
}

// Test runs jobs into the sink: with and without checkpoints, with no items,
// and crashing after each kind of call at the first, a later and the last checkpoint.
func (s Sink[T]) Test(t *testing.T) {
	t.Helper()
	needItems(t, len(s.Items))
	for name, items := range map[string][]T{"items": s.Items, "nothing": nil} {
		check(t, "writes "+name+" without checkpoints", func(ctx context.Context, t *testing.T) error {
			sink, published := s.New(t)
			if _, err := stream.FromSlice(items).To(sink).Run(ctx); err != nil {
				return err
			}
			return equality[T](s.Equal).compare(published(), items, false)
		})
	}
	for _, at := range moments() {
		name := fmt.Sprintf("crashes after %s of checkpoint %d", at.call, at.round+1)
		check(t, name, func(ctx context.Context, t *testing.T) error {
			sink, published := s.New(t)
			return s.survives(ctx, sink, published, stream.Dir(t.TempDir()), at)
		})
	}
}

func (s Sink[T]) survives(
	ctx context.Context, sink stream.Sink[T], published func() []T, store stream.Store, at moment,
) error {
	equal, job := equality[T](s.Equal), &crashJob[T]{items: s.Items, sink: sink, store: store, crashAt: at}
	if err := job.run(ctx); !errors.Is(err, errCrash) {
		return errors.Join(errors.New("the job did not get as far as the crash"), err)
	}
	if early := equal.without(published(), s.Items[:job.stored]); len(early) > 0 && !s.AtLeastOnce {
		return fmt.Errorf("%d items that no checkpoint covers are published, among them %+v", len(early), early[0])
	}
	job.crashAt = moment{}
	if err := job.run(ctx); err != nil {
		return fmt.Errorf("resuming: %w", err)
	}
	if err := equal.compare(published(), s.Items, s.AtLeastOnce); err != nil {
		return fmt.Errorf("after a resume: %w", err)
	}
	return nil
}
