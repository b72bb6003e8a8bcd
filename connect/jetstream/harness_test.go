package jetstream_test

import (
	"context"
	"slices"
	"strconv"
	"testing"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/millrace/millrace/connect/jetstream"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/stream"
)

func wantBodies(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %d messages %q, want %d %q", len(got), got[:min(len(got), 40)], len(want), want[:min(len(want), 40)])
	}
}

func bodies(from, to int) (list []string) {
	for n := from; n < to; n++ {
		list = append(list, strconv.Itoa(n))
	}
	return list
}

// streamOf returns a stream that has the bodies from 0 up to count, on the subject Name.a.
func streamOf(t *testing.T, count int) *testserver.Stream {
	s := testserver.NewStream(t, testserver.NATS(t))
	s.Publish("a", bodies(0, count)...)
	return s
}

func createConsumer(t *testing.T, s *testserver.Stream, config natsjs.ConsumerConfig) {
	config.Durable = "c"
	_, err := s.CreateConsumer(t.Context(), config)
	check.OK(t, err)
}

func consumerInfo(t *testing.T, s *testserver.Stream) *natsjs.ConsumerInfo {
	consumer, err := s.Consumer(t.Context(), "c")
	check.OK(t, err)
	return consumer.CachedInfo()
}

func texts(source stream.Source[jetstream.Message]) stream.Stream[string] {
	return stream.Map(stream.From(source), func(_ context.Context, m jetstream.Message) (string, error) { return string(m.Data), nil })
}

func asText(body string) (jetstream.Message, error) {
	return jetstream.Message{Data: []byte(body)}, nil
}

func readAll(t *testing.T, s *testserver.Stream, opts ...jetstream.SourceOption) []string {
	t.Helper()
	got, err := texts(jetstream.Ordered(s.JS, s.Name, append(opts, jetstream.StopAtEnd())...)).Collect(t.Context())
	check.OK(t, err)
	return got
}
