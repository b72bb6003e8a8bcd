package testserver

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/internal/testutil/check"
)

// A Topic is a Kafka topic that belongs to one test.
type Topic struct {
	Broker, Name string
	Client       *kgo.Client // has the options given to NewTopic
	Admin        *kadm.Client

	t        testing.TB
	producer *kgo.Client
	configs  map[string]*string
}

// NewTopic creates a topic, which is deleted after the test.
func NewTopic(t testing.TB, broker string, partitions int32, opts ...kgo.Opt) *Topic {
	t.Helper()
	return NewTopicWith(t, broker, partitions, nil, opts...)
}

// NewTopicWith is NewTopic with settings such as "cleanup.policy".
func NewTopicWith(t testing.TB, broker string, partitions int32, configs map[string]string, opts ...kgo.Opt) *Topic {
	t.Helper()
	connect := func(more ...kgo.Opt) *kgo.Client {
		more = append(more, kgo.SeedBrokers(broker), kgo.MetadataMinAge(50*time.Millisecond))
		client, err := kgo.NewClient(append(more, opts...)...)
		check.OK(t, err)
		t.Cleanup(client.Close)
		return client
	}
	topic := &Topic{Broker: broker, Name: Name(), Client: connect(), t: t, configs: map[string]*string{}}
	for key, value := range configs {
		topic.configs[key] = &value
	}
	topic.producer = connect(kgo.DefaultProduceTopic(topic.Name), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	topic.Admin = kadm.NewClient(topic.Client)
	topic.Create(partitions)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _ = topic.Admin.DeleteTopic(ctx, topic.Name) // the test may have stopped the broker
	})
	return topic
}

// Create makes the topic, and returns when it can be used.
func (topic *Topic) Create(partitions int32) {
	t := topic.t
	t.Helper()
	_, err := topic.Admin.CreateTopic(t.Context(), partitions, 1, topic.configs, topic.Name)
	check.OK(t, err)
	Await(t, "a leader for each partition", func() bool {
		ends, err := topic.Admin.ListEndOffsets(t.Context(), topic.Name)
		return err == nil && ends.Error() == nil && len(ends[topic.Name]) == int(partitions)
	})
}

// Produce writes each record to the partition that it names.
func (topic *Topic) Produce(records ...*kgo.Record) {
	topic.t.Helper()
	check.OK(topic.t, topic.producer.ProduceSync(topic.t.Context(), records...).FirstErr())
}

// A Stream is a JetStream stream that belongs to one test. It stores the subjects Name.*.
type Stream struct {
	jetstream.Stream
	URL, Name string
	JS        jetstream.JetStream

	t testing.TB
}

// NewStream creates a stream, which is deleted after the test.
func NewStream(t testing.TB, url string, opts ...nats.Option) *Stream {
	t.Helper()
	conn, err := nats.Connect(url, append(opts, nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond))...)
	check.OK(t, err)
	t.Cleanup(conn.Close)
	s := &Stream{URL: url, Name: Name(), t: t}
	s.JS, err = jetstream.New(conn)
	check.OK(t, err)
	s.Create()
	t.Cleanup(func() { _ = s.JS.DeleteStream(context.Background(), s.Name) }) // the test may have done it
	return s
}

// Create makes the stream.
func (s *Stream) Create() {
	s.t.Helper()
	var err error
	s.Stream, err = s.JS.CreateStream(s.t.Context(), jetstream.StreamConfig{
		Name: s.Name, Subjects: []string{s.Name + ".*"},
	})
	check.OK(s.t, err)
}

// Remake replaces the stream by an empty one with other settings.
func (s *Stream) Remake(config jetstream.StreamConfig) {
	s.t.Helper()
	check.OK(s.t, s.JS.DeleteStream(s.t.Context(), s.Name))
	config.Name, config.Subjects = s.Name, []string{s.Name + ".*"}
	var err error
	s.Stream, err = s.JS.CreateStream(s.t.Context(), config)
	check.OK(s.t, err)
}

// Publish stores messages on the subject Name.suffix.
func (s *Stream) Publish(suffix string, bodies ...string) {
	s.t.Helper()
	for i, body := range bodies {
		future, err := s.JS.PublishAsync(s.Name+"."+suffix, []byte(body))
		check.OK(s.t, err)
		if i%1000 == 999 || i == len(bodies)-1 {
			select {
			case <-future.Ok():
			case err := <-future.Err():
				s.t.Fatal(err)
			}
		}
	}
}

// Await polls until a server has done something, and fails the test after a minute.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}
