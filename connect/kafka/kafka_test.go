package kafka_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/millrace/millrace/connect/connecttest"
	"github.com/millrace/millrace/connect/kafka"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/stream"
)

func TestConformance(t *testing.T) {
	onBoth(t, func(t *testing.T, broker string) {
		// They mostly wait for the broker, so they need not queue for a core as t.Parallel would have them.
		var kits sync.WaitGroup
		defer kits.Wait()
		run := func(name string, kit func(*testing.T)) { kits.Go(func() { t.Run(name, kit) }) }
		var items []kafka.Message
		for n := range 12 {
			items = append(items, kafka.Message{Value: []byte(strconv.Itoa(n))})
		}
		for _, mode := range []struct {
			name           string
			group, endless bool
		}{{"partitions", false, true}, {"partitions to the end", false, false}, {"group", true, true}, {"group to the end", true, false}} {
			run(mode.name, connecttest.Source[kafka.Message]{
				Items: items, Endless: mode.endless, AtLeastOnce: mode.group,
				Equal: func(a, b kafka.Message) bool { return bytes.Equal(a.Value, b.Value) },
				New: func(t *testing.T) stream.Source[kafka.Message] {
					topic := newTopic(t, broker, 3)
					produce(topic, 3, numbers(0, len(items)))
					var opts []kafka.SourceOption
					if !mode.endless {
						opts = append(opts, kafka.StopAtEnd())
					}
					if mode.group {
						return kafka.Group(topic.Client, topic.Name, testserver.Name(), opts...)
					}
					return kafka.Partitions(topic.Client, topic.Name, opts...)
				},
			}.Test)
		}
		run("sink", connecttest.Sink[int]{
			Items: numbers(0, 12), AtLeastOnce: true,
			New: func(t *testing.T) (stream.Sink[int], func() []int) {
				topic := newTopic(t, broker, 2)
				return kafka.Sink(topic.Client, topic.Name, kafka.AsJSON[int]), func() []int { return readAll(t, topic) }
			},
		}.Test)
	})
}

func TestAMessageKeepsItsParts(t *testing.T) {
	topic := newTopic(t, fakeBroker(t), 1)
	sent := kafka.Message{Key: []byte("k"), Value: []byte("v"), Time: time.UnixMilli(1e12), Headers: []kgo.RecordHeader{{Key: "h", Value: []byte("1")}}}
	_, err := stream.FromSlice([]kafka.Message{{}, sent}).To(kafka.Sink(topic.Client, topic.Name, func(m kafka.Message) (kafka.Message, error) { return m, nil })).Run(t.Context())
	check.OK(t, err)
	got, err := stream.From(kafka.Partitions(topic.Client, topic.Name, kafka.StopAtEnd())).Collect(t.Context())
	check.OK(t, err)
	if m := got[1]; m.Topic != topic.Name || m.Offset != 1 || string(m.Key) != "k" || string(m.Value) != "v" || !m.Time.Equal(sent.Time) || string(m.Headers[0].Value) != "1" {
		t.Errorf("got %+v", m)
	}
}

func TestAMessageThatCannotBeDecoded(t *testing.T) {
	topic := newTopic(t, fakeBroker(t), 1)
	topic.Produce(kgo.StringRecord("1"), kgo.StringRecord("{oops"), kgo.StringRecord("3"))
	source := kafka.Partitions(topic.Client, topic.Name, kafka.StopAtEnd())
	_, err := kafka.JSON[int](source).Collect(t.Context())
	check.Error(t, err, "offset 1 of partition 0")
	got, err := kafka.JSON[int](source, stream.SkipErrors()).Collect(t.Context())
	check.OK(t, err)
	wantNumbers(t, got, []int{1, 3})
}

func TestATombstoneIsNamedWithItsKey(t *testing.T) {
	topic := newTopic(t, fakeBroker(t), 1)
	topic.Produce(&kgo.Record{Key: []byte("ann")})
	_, err := kafka.JSON[int](kafka.Partitions(topic.Client, topic.Name, kafka.StopAtEnd())).Collect(t.Context())
	check.Error(t, err, `a tombstone for the key "ann"`)
}

func TestAMessageThatTheBrokerRefusesFailsTheJob(t *testing.T) {
	onBoth(t, func(t *testing.T, broker string) {
		topic := newTopic(t, broker, 1)
		_, err := stream.FromSlice([]string{strings.Repeat("x", 2<<20)}).To(kafka.Sink(topic.Client, topic.Name, kafka.AsJSON[string])).Run(t.Context())
		if !errors.Is(err, kerr.MessageTooLarge) {
			t.Errorf("got %v", err)
		}
	})
}

func TestMistakesAreExplained(t *testing.T) {
	onBoth(t, func(t *testing.T, broker string) {
		topic := newTopic(t, broker, 2)
		consuming, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.ConsumeTopics(topic.Name))
		check.OK(t, err)
		defer consuming.Close()
		for want, source := range map[string]stream.Source[kafka.Message]{
			`has no topic "typo"`:         kafka.Partitions(topic.Client, "typo"),
			`has no topic "slip"`:         kafka.Group(topic.Client, "slip", "g"),
			"its partitions are 0 to 1":   kafka.Partitions(topic.Client, topic.Name, kafka.Only(2)),
			"Only is an option of":        kafka.Group(topic.Client, topic.Name, "g", kafka.Only(0)),
			"name of the Kafka group":     kafka.Group(topic.Client, topic.Name, ""),
			"the Kafka client is nil":     kafka.Partitions(nil, topic.Name),
			"client consumes by itself; ": kafka.Partitions(consuming, topic.Name),
		} {
			_, err := stream.From(source).Count(t.Context())
			check.Error(t, err, want)
		}
		_, err = stream.FromSlice([]int{1}).To(kafka.Sink(topic.Client, "typo", kafka.AsJSON[int])).Run(t.Context())
		check.Error(t, err, `has no topic "typo"`)
	})
}

func TestAWrongAddressOrPassword(t *testing.T) {
	t.Parallel()
	// This listener is no broker: it hangs up.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check.OK(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	guarded := fakeCluster(t, kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", "me", "right")).ListenAddrs()[0]
	for _, address := range []string{listener.Addr().String(), guarded} {
		client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.SASL(scram.Auth{User: "me", Pass: "hunter2"}.AsSha256Mechanism()))
		check.OK(t, err)
		defer client.Close()
		_, err = stream.From(kafka.Partitions(client, "orders")).Count(t.Context())
		check.Error(t, err, address)
		if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, io.EOF) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error came late, looks like the end of input, or shows the password: %v", err)
		}
	}
}

func TestATopicThatIsMadeAnewFailsItsReaders(t *testing.T) {
	onBoth(t, func(t *testing.T, broker string) {
		topic := newTopic(t, broker, 1)
		produce(topic, 1, numbers(0, 3))
		var handles []*stream.Handle
		for _, source := range []stream.Source[kafka.Message]{kafka.Partitions(topic.Client, topic.Name), kafka.Group(topic.Client, topic.Name, topic.Name)} {
			var y tally
			handles = append(handles, start(t, y.job(source)))
			y.await(t, 3)
		}
		_, err := topic.Admin.DeleteTopic(t.Context(), topic.Name)
		check.OK(t, err)
		_, err = topic.Admin.CreateTopic(t.Context(), 1, 1, nil, topic.Name)
		check.OK(t, err)
		for _, handle := range handles {
			_, err := handle.Wait()
			check.Error(t, err, "made anew")
		}
	})
}
