package kafka_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/millrace/millrace/connect/kafka"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/stream"
)

// padded is a message whose value is n in JSON, size bytes long.
func padded(n, size int) kafka.Message {
	digits := strconv.Itoa(n)
	return kafka.Message{Key: []byte("k"), Value: []byte(digits + strings.Repeat(" ", size-len(digits)))}
}

// noisy is a message about size bytes long that no compression shortens.
func noisy(n, size int) kafka.Message {
	m := padded(n, 10)
	m.Key = make([]byte, size-len(m.Value))
	_, _ = rand.NewChaCha8([32]byte{}).Read(m.Key) // it never fails
	return m
}

func TestAMessageThatFitsOnceCompressedIsWritten(t *testing.T) {
	t.Parallel()
	topic := testserver.NewTopicWith(t, testserver.Kafka(t), 1, map[string]string{"max.message.bytes": "10000"})
	wantNumbers(t, writeNumbers(t, topic, 2, kerr.MessageTooLarge, nil, func(n int) kafka.Message { return padded(n, 50_000) }), nil)
	wantNumbers(t, readAll(t, topic), []int{0, 1})
}

// writeNumbers returns those that the topic refuses, each of which must be for the given cause.
func writeNumbers(t *testing.T, topic *testserver.Topic, count int, cause error, opened func(), message func(int) kafka.Message) (refused []int) {
	t.Helper()
	sink := kafka.Sink(topic.Client, topic.Name, func(n int) (kafka.Message, error) { return message(n), nil })
	writer, err := sink.Open(t.Context(), stream.Resume{})
	check.OK(t, err)
	defer writer.Close()
	writer.(interface{ OnRefused(func(int, error) error) }).OnRefused(func(n int, reason error) error {
		if !errors.Is(reason, cause) {
			return reason
		}
		refused = append(refused, n)
		return nil
	})
	if opened != nil {
		opened()
	}
	for n := range count {
		check.OK(t, writer.Write(t.Context(), n))
	}
	_, err = writer.Prepare(t.Context(), true)
	check.OK(t, err)
	return refused
}

func TestTheSizeLimitIsTheTopics(t *testing.T) {
	t.Parallel()
	for _, limit := range []int{300, 10_000, 3 << 20} {
		topic := testserver.NewTopicWith(t, testserver.Kafka(t), 1, map[string]string{"max.message.bytes": strconv.Itoa(limit)})
		sizes := []int{limit / 2, limit / 2, limit + 1, limit - 120, 10, 2 * limit, 10}
		refused := writeNumbers(t, topic, len(sizes), kerr.MessageTooLarge, nil, func(n int) kafka.Message { return noisy(n, sizes[n]) })
		wantNumbers(t, refused, []int{2, 5})
		wantNumbers(t, readAll(t, topic), []int{0, 1, 3, 4, 6})
	}
}

func TestACompactedTopicRefusesAMessageWithoutAKey(t *testing.T) {
	t.Parallel()
	topic := testserver.NewTopicWith(t, testserver.Kafka(t), 1, map[string]string{"cleanup.policy": "compact"})
	job := func(opts ...stream.Option) stream.Job {
		return stream.FromSlice([]int{1, 2, 3}).To(kafka.Sink(topic.Client, topic.Name, func(n int) (kafka.Message, error) {
			m, err := kafka.AsJSON(n)
			if n > 1 {
				m.Key = m.Value
			}
			return m, err
		}), opts...)
	}
	_, err := job().Run(t.Context())
	check.Error(t, err, "is compacted, and the message has no key")
	report, err := job(stream.SkipErrors()).Run(t.Context())
	check.OK(t, err)
	if report.Rejected != 1 {
		t.Errorf("%d are rejected", report.Rejected)
	}
	wantNumbers(t, readAll(t, topic), []int{2, 3})
}

// The sink cannot foresee these refusals, so the broker turns down whole batches.
func TestOnlyTheGuiltyMessagesOfABatchAreRefused(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		setting, value string
		cause          error
		spoil          func(*kafka.Message)
	}{
		"no key":   {"cleanup.policy", "compact", kerr.InvalidRecord, func(m *kafka.Message) { m.Key = nil }},
		"too old":  {"message.timestamp.before.max.ms", "3600000", kerr.InvalidTimestamp, func(m *kafka.Message) { m.Time = time.Unix(1e9, 0) }},
		"too long": {"max.message.bytes", "1000", kerr.MessageTooLarge, func(m *kafka.Message) { *m = noisy(0, 100_000) }},
	} {
		t.Run(name, func(t *testing.T) {
			topic := newTopic(t, testserver.Kafka(t), 1)
			alter := func() {
				_, err := topic.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: c.setting, Value: &c.value}}, topic.Name)
				check.OK(t, err)
				awaitSetting(t, topic, c.setting, c.value)
			}
			refused := writeNumbers(t, topic, 8, c.cause, alter, func(n int) kafka.Message {
				m := padded(n, 10)
				m.Key = m.Value
				if n == 2 || n == 5 {
					c.spoil(&m)
				}
				return m
			})
			wantNumbers(t, refused, []int{2, 5})
			wantNumbers(t, slices.Sorted(slices.Values(readAll(t, topic))), []int{0, 1, 3, 4, 6, 7})
		})
	}
}

func TestEachKeyEndsWithItsLastValueAfterRefusedBatches(t *testing.T) {
	t.Parallel()
	const count, keys = 300, 7
	topic := testserver.NewTopicWith(t, testserver.Kafka(t), 3, map[string]string{"message.timestamp.before.max.ms": "3600000"})
	isOld := func(n int) bool { return n%(count/3) == 50 }
	refused := writeNumbers(t, topic, count, kerr.InvalidTimestamp, nil, func(n int) kafka.Message {
		m := kafka.Message{Key: []byte{byte(n % keys)}, Value: []byte(strconv.Itoa(n))}
		if isOld(n) {
			m.Time = time.Unix(1e9, 0)
		}
		return m
	})
	wantNumbers(t, refused, []int{50, 50 + count/3, 50 + 2*count/3})
	got, last := readAll(t, topic), make([]int, keys)
	for _, n := range got {
		last[n%keys] = n
	}
	wantNumbers(t, slices.Sorted(slices.Values(last)), numbers(count-keys, count))
	wantNumbers(t, slices.Compact(slices.Sorted(slices.Values(got))), slices.DeleteFunc(numbers(0, count), isOld))
}

func awaitSetting(t *testing.T, topic *testserver.Topic, key, value string) {
	testserver.Await(t, "the new setting", func() bool {
		described, err := topic.Admin.DescribeTopicConfigs(t.Context(), topic.Name)
		return err == nil && slices.ContainsFunc(described[0].Configs, func(c kadm.Config) bool { return c.Key == key && c.MaybeValue() == value })
	})
	// The broker tells of a setting just before it applies it, and applies changes in order.
	newTopic(t, topic.Broker, 1)
}
