package kafka_test

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/connect/kafka"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/stream"
)

func wantNumbers(t *testing.T, got, want []int) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %d numbers %v, want %d %v", len(got), got[:min(len(got), 40)], len(want), want[:min(len(want), 40)])
	}
}

func fakeCluster(t *testing.T, opts ...kfake.Opt) *kfake.Cluster {
	cluster, err := kfake.NewCluster(append(opts, kfake.NumBrokers(1))...)
	check.OK(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

func fakeBroker(t *testing.T) string { return fakeCluster(t).ListenAddrs()[0] }

// onBoth runs a test against the fake, and against a real broker if there is one.
func onBoth(t *testing.T, test func(t *testing.T, broker string)) {
	t.Parallel()
	t.Run("fake", func(t *testing.T) { test(t, fakeBroker(t)) })
	t.Run("real", func(t *testing.T) { test(t, testserver.Kafka(t)) })
}

func newTopic(t *testing.T, broker string, partitions int32, opts ...kgo.Opt) *testserver.Topic {
	return testserver.NewTopic(t, broker, partitions, append(opts, kgo.HeartbeatInterval(100*time.Millisecond), kgo.FetchMaxWait(50*time.Millisecond))...)
}

func numbers(from, to int) (list []int) {
	for n := from; n < to; n++ {
		list = append(list, n)
	}
	return list
}

var epoch = time.Now().Add(-time.Hour)

// produce deals numbers to the partitions in turn, with timestamps in their order.
func produce(topic *testserver.Topic, partitions int, list []int) {
	var records []*kgo.Record
	for _, n := range list {
		records = append(records, &kgo.Record{
			Partition: int32(n % partitions), Value: []byte(strconv.Itoa(n)), Timestamp: epoch.Add(time.Duration(n) * time.Millisecond),
		})
	}
	topic.Produce(records...)
}

func readAll(t *testing.T, topic *testserver.Topic, opts ...kafka.SourceOption) []int {
	t.Helper()
	got, err := kafka.JSON[int](kafka.Partitions(topic.Client, topic.Name, append(opts, kafka.StopAtEnd())...)).Collect(t.Context())
	check.OK(t, err)
	return got
}

// A tally is the numbers that jobs have handled.
type tally struct {
	mu   sync.Mutex
	seen []int
}

func (y *tally) job(source stream.Source[kafka.Message]) stream.Job {
	return kafka.JSON[int](source).ForEach(func(_ context.Context, n int) error {
		y.mu.Lock()
		defer y.mu.Unlock()
		y.seen = append(y.seen, n)
		return nil
	})
}

func (y *tally) sorted() []int {
	y.mu.Lock()
	defer y.mu.Unlock()
	return slices.Sorted(slices.Values(y.seen))
}

func (y *tally) await(t *testing.T, count int) {
	t.Helper()
	testserver.Await(t, strconv.Itoa(count)+" numbers", func() bool { return len(slices.Compact(y.sorted())) >= count })
}

func start(t *testing.T, job stream.Job, opts ...stream.RunOption) *stream.Handle {
	t.Helper()
	handle, err := job.Start(t.Context(), opts...)
	check.OK(t, err)
	t.Cleanup(func() { <-handle.Done() })
	return handle
}

func drain(t *testing.T, handle *stream.Handle) {
	t.Helper()
	_, err := handle.Drain(t.Context())
	check.OK(t, err)
}
