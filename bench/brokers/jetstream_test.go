package brokers_test

import (
	"context"
	"testing"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/millrace/millrace/connect/jetstream"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/stream"
)

func BenchmarkJetStream(b *testing.B) {
	s, bodies := testserver.NewStream(b, testserver.NATS(b)), backlog(300_000)
	s.Publish("a", bodies...)
	data := func(m jetstream.Message) []byte { return m.Data }
	compare(b, "Ordered", bodies,
		checkpointed(func() stream.Source[jetstream.Message] { return jetstream.Ordered(s.JS, s.Name, jetstream.StopAtEnd()) }, data),
		func(ctx context.Context, _ *testing.B, got *total) error {
			consumer, err := s.OrderedConsumer(ctx, natsjs.OrderedConsumerConfig{})
			if err != nil {
				return err
			}
			return consume(ctx, consumer, len(bodies), func(msg natsjs.Msg) error {
				got.add(msg.Data())
				return nil
			})
		})
	compare(b, "Shared", bodies,
		checkpointed(func() stream.Source[jetstream.Message] {
			return jetstream.Shared(s.JS, s.Name, testserver.Name(), jetstream.StopAtEnd())
		}, data),
		func(ctx context.Context, _ *testing.B, got *total) error {
			consumer, err := s.CreateConsumer(ctx, natsjs.ConsumerConfig{Durable: testserver.Name(), MaxAckPending: 1 << 16})
			if err != nil {
				return err
			}
			return consume(ctx, consumer, len(bodies), func(msg natsjs.Msg) error {
				if got.add(msg.Data()); got.count == len(bodies) {
					return msg.DoubleAck(ctx) // both sides end when the server has their acknowledgements
				}
				return msg.Ack()
			})
		})
}

func consume(ctx context.Context, consumer natsjs.Consumer, count int, handle func(natsjs.Msg) error) error {
	done := make(chan error, 1)
	consuming, err := consumer.Consume(func(msg natsjs.Msg) {
		if count == 0 {
			return
		}
		err := handle(msg)
		if count--; err != nil || count == 0 {
			count = 0
			done <- err
		}
	})
	if err != nil {
		return err
	}
	defer consuming.Stop()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
