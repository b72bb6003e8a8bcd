package brokers_test

import (
	"context"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/connect/kafka"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/stream"
)

func BenchmarkKafka(b *testing.B) {
	const partitions = 4
	topic, bodies := testserver.NewTopic(b, testserver.Kafka(b), partitions), backlog(3_000_000)
	for some := range slices.Chunk(bodies, 10_000) {
		records := make([]*kgo.Record, len(some))
		for i, body := range some {
			records[i] = &kgo.Record{Partition: int32(i % partitions), Value: []byte(body)}
		}
		topic.Produce(records...)
	}
	value := func(m kafka.Message) []byte { return m.Value }
	loop := func(ctx context.Context, got *total, opts ...kgo.Opt) error {
		client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(topic.Broker), kgo.ConsumeTopics(topic.Name), kgo.FetchIsolationLevel(kgo.ReadCommitted()))...)
		if err != nil {
			return err
		}
		defer client.Close()
		for got.count < len(bodies) {
			fetches := client.PollFetches(ctx)
			if err := fetches.Err(); err != nil {
				return err
			}
			fetches.EachRecord(func(r *kgo.Record) { got.add(r.Value) })
		}
		if client.OptValue(kgo.ConsumerGroup) == "" {
			return nil
		}
		return client.CommitUncommittedOffsets(ctx)
	}
	compare(b, "Partitions", bodies,
		checkpointed(func() stream.Source[kafka.Message] {
			return kafka.Partitions(topic.Client, topic.Name, kafka.StopAtEnd())
		}, value),
		func(ctx context.Context, _ *testing.B, got *total) error { return loop(ctx, got) })
	compare(b, "Group", bodies,
		checkpointed(func() stream.Source[kafka.Message] {
			return kafka.Group(topic.Client, topic.Name, testserver.Name(), kafka.StopAtEnd())
		}, value),
		func(ctx context.Context, _ *testing.B, got *total) error {
			return loop(ctx, got, kgo.ConsumerGroup(testserver.Name()))
		})
}
