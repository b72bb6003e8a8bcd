package jetstream_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/millrace/millrace/connect/jetstream"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/stream"
)

var never = stream.CheckpointEvery(time.Hour)

func TestABatchLargerThanMaxAckPendingDoesNotStall(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string][]stream.RunOption{
		"with checkpoints": {never, stream.Checkpoint(stream.Dir(t.TempDir()))},
		"without":          {never},
	} {
		t.Run(name, func(t *testing.T) {
			s := streamOf(t, 300)
			createConsumer(t, s, natsjs.ConsumerConfig{MaxAckPending: 10})
			var got []string
			_, err := stream.Batch(texts(jetstream.Shared(s.JS, s.Name, "c", jetstream.StopAtEnd())), 100).ForEach(func(_ context.Context, batch []string) error {
				got = append(got, batch...)
				return nil
			}).Run(t.Context(), opts...)
			check.OK(t, err)
			wantBodies(t, got, bodies(0, 300))
			testserver.Await(t, "the last acknowledgement", func() bool { return consumerInfo(t, s).NumAckPending == 0 })
		})
	}
}

func TestProcessesThatFillMaxAckPendingTogetherDoNotStall(t *testing.T) {
	t.Parallel()
	s := streamOf(t, 0)
	createConsumer(t, s, natsjs.ConsumerConfig{MaxAckPending: 10})
	var count atomic.Int32
	job := texts(jetstream.Shared(s.JS, s.Name, "c")).ForEach(func(context.Context, string) error {
		count.Add(1)
		return nil
	})
	for range 5 {
		handle, err := job.Start(t.Context(), never)
		check.OK(t, err)
		t.Cleanup(func() { <-handle.Done() })
	}
	testserver.Await(t, "five requests", func() bool { return consumerInfo(t, s).NumWaiting == 5 })
	s.Publish("a", bodies(0, 40)...)
	testserver.Await(t, "all messages", func() bool { return count.Load() == 40 })
}

func TestSlowMessagesAreKeptAliveAndNotAcknowledged(t *testing.T) {
	t.Parallel()
	const ackWait = time.Second
	s := streamOf(t, 3)
	createConsumer(t, s, natsjs.ConsumerConfig{AckWait: ackWait})
	_, err := texts(jetstream.Shared(s.JS, s.Name, "c", jetstream.StopAtEnd())).ForEach(func(_ context.Context, body string) error {
		if body == "0" {
			time.Sleep(5 * ackWait / 2)
			if info := consumerInfo(t, s); info.Delivered.Consumer != 3 || info.NumAckPending != 3 {
				t.Errorf("%d deliveries, %d unacknowledged", info.Delivered.Consumer, info.NumAckPending)
			}
		}
		return nil
	}).Run(t.Context(), stream.CheckpointEvery(time.Millisecond))
	check.OK(t, err)
}

func TestAFailedJobGivesItsMessagesBack(t *testing.T) {
	s := streamOf(t, 5)
	source, errFull := jetstream.Shared(s.JS, s.Name, "c", jetstream.StartAtLatest(), jetstream.StopAtEnd()), errors.New("disk full")
	if got, err := texts(source).Collect(t.Context()); got != nil || err != nil {
		t.Fatalf("got %q, %v", got, err)
	}
	s.Publish("a", "5")
	if _, err := texts(source).ForEach(func(context.Context, string) error { return errFull }).Run(t.Context()); !errors.Is(err, errFull) {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second) // less than the time-out of a message
	defer cancel()
	got, err := texts(source).Collect(ctx)
	check.OK(t, err)
	wantBodies(t, got, []string{"5"})
}

func TestAConsumerWithMaxDeliverIsRefusedBeforeItDelivers(t *testing.T) {
	s := streamOf(t, 100)
	createConsumer(t, s, natsjs.ConsumerConfig{MaxDeliver: 3})
	source := jetstream.Shared(s.JS, s.Name, "c", jetstream.StopAtEnd())
	_, err := texts(source).Collect(t.Context())
	check.Error(t, err, "set MaxDeliver to -1")
	info := consumerInfo(t, s)
	if info.Delivered.Consumer != 0 {
		t.Errorf("%d deliveries are spent", info.Delivered.Consumer)
	}

	info.Config.MaxDeliver = -1
	_, err = s.UpdateConsumer(t.Context(), info.Config)
	check.OK(t, err)
	for range 4 {
		_, err := texts(source).ForEach(func(context.Context, string) error { return errors.New("bad message") }).Run(t.Context())
		check.Error(t, err, "bad message")
	}
	got, err := texts(source).Collect(t.Context())
	check.OK(t, err)
	wantBodies(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(bodies(0, 100))))
}
