package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// Sink writes a message for each item to a topic that exists, at least once. A
// checkpoint waits until the brokers have confirmed all messages before it.
// Encode, such as [AsJSON], must return bytes that nothing changes afterwards.
//
// A message that the topic refuses fails the job, unless [stream.Stream.To] is
// given [stream.SkipErrors] or [stream.DeadLetter]. That is one that is above the
// topic's max.message.bytes, has no key on a compacted topic, or has a time that
// the topic does not allow. A message above the client's own limit on a batch,
// about 1 MB by default, is sent without compression.
func Sink[T any](client *kgo.Client, topicName string, encode func(T) (Message, error), _ ...SinkOption) stream.Sink[T] {
	return sink[T]{topic{client, topicName}, encode}
}

type sink[T any] struct {
	topic
	encode func(T) (Message, error)
}

func (s sink[T]) Open(ctx context.Context, _ stream.Resume) (stream.Writer[T], error) {
	if s.encode == nil {
		return nil, policy.Permanent(errors.New("the encoder given to kafka.Sink is nil; pass one such as kafka.AsJSON"))
	}
	if _, err := s.find(ctx); err != nil {
		return nil, err
	}
	rules := s.rules(ctx)
	var defaults []kgo.Opt
	if rules.maxBytes > 0 {
		defaults = append(defaults, s.batchLimit(rules.maxBytes))
	}
	producer, err := s.derive(defaults)
	if err != nil {
		return nil, err
	}
	w := &writer[T]{sink: s, rules: rules, producer: producer, lone: map[bool]*kgo.Client{}}
	w.refused = func(_ T, reason error) error { return reason }
	w.room, _ = producer.OptValue(kgo.MaxBufferedRecords).(int64)
	w.batchBytes = s.batchLimitOf(producer)
	if rules.maxBytes > 0 && rules.maxBytes < leastBatchLimit {
		w.batchBytes = rules.maxBytes
	}
	return w, nil
}

// A writer produces messages without waiting for each answer. After a failure it flushes before it produces
// more, and a checkpoint passes only when every message is stored or refused.
type writer[T any] struct {
	sink[T]
	rules      rules
	refused    func(item T, reason error) error
	producer   *kgo.Client
	lone       map[bool]*kgo.Client // for sendAlone, by whether they compress
	room       int64
	batchBytes int // a message that may be larger is sent alone
	count      uint64
	pending    sync.WaitGroup

	anyFailed atomic.Bool // a message has failed since the last flush
	mu        sync.Mutex
	unsettled []*delivery[T] // that message, and all that were answered after it
}

// A delivery is an item on its way to the brokers.
type delivery[T any] struct {
	item   T
	record kgo.Record
	number uint64 // in the order of writing
	err    error
}

// OnRefused is described at [stream.Writer].
func (w *writer[T]) OnRefused(refused func(item T, reason error) error) { w.refused = refused }

func (w *writer[T]) Write(ctx context.Context, item T) error {
	m, err := w.encode(item)
	if err != nil {
		return policy.Permanent(fmt.Errorf("encoding a message for the Kafka topic %q: %w", w.name, err))
	}
	if w.rules.compacted && m.Key == nil {
		return w.refused(item, w.explainNoKey())
	}
	w.count++
	d := &delivery[T]{item: item, number: w.count}
	d.record = kgo.Record{Topic: w.name, Key: m.Key, Value: m.Value, Headers: m.Headers, Timestamp: m.Time}
	large := mostBatchBytes(&d.record) > w.batchBytes
	full := w.producer.BufferedProduceRecords() >= w.room // Produce would wait without limit
	if large || full || w.anyFailed.Load() {
		if err := w.flush(ctx); err != nil {
			return err
		}
	}
	if large {
		return w.sendAlone(ctx, d)
	}
	w.pending.Add(1)
	w.producer.Produce(ctx, &d.record, func(_ *kgo.Record, err error) { w.confirm(d, err) })
	return nil
}

func (w *writer[T]) confirm(d *delivery[T], err error) {
	defer w.pending.Done()
	if err == nil && !w.anyFailed.Load() {
		return
	}
	w.anyFailed.Store(true)
	w.mu.Lock()
	defer w.mu.Unlock()
	d.err = err
	w.unsettled = append(w.unsettled, d)
}

// flush returns when each message so far is either stored or refused.
func (w *writer[T]) flush(ctx context.Context) error {
	if err := w.await(ctx, w.producer); err != nil {
		return err
	}
	w.pending.Wait() // Flush does not wait for records that were refused a place in the buffer
	unsettled := w.unsettled
	w.unsettled = nil
	w.anyFailed.Store(false)
	return w.resendSingly(ctx, unsettled)
}

func (w *writer[T]) await(ctx context.Context, producer *kgo.Client) error {
	ctx, cancel := context.WithTimeout(ctx, outageLimit)
	defer cancel()
	if err := producer.Flush(ctx); err != nil {
		return w.explain(err)
	}
	return nil
}

// resendSingly finds the messages that are at fault. A broker refuses a whole batch for
// one of them, and the client then fails all that wait for the same partition.
func (w *writer[T]) resendSingly(ctx context.Context, unsettled []*delivery[T]) error {
	slices.SortFunc(unsettled, func(a, b *delivery[T]) int { return cmp.Compare(a.number, b.number) })
	// A message that has overtaken one with its key is repeated, so that the key ends with its last value.
	overtaken := map[string]bool{}
	for _, d := range unsettled {
		if d.err == nil && !overtaken[string(d.record.Key)] {
			continue
		}
		if d.err != nil && !blamesMessage(d.err) {
			return w.explain(d.err)
		}
		if err := w.sendAlone(ctx, d); err != nil {
			return err
		}
		if d.err == nil && len(d.record.Key) > 0 {
			overtaken[string(d.record.Key)] = true
		}
	}
	return nil
}

// loneProducer returns a client with no limit of its own on the size of a message.
func (w *writer[T]) loneProducer(r *kgo.Record) (*kgo.Client, error) {
	// What the user's client would send by itself is compressed as it would be, and may fit only so.
	compress := mostBatchBytes(r) <= w.batchLimitOf(w.client)
	if w.lone[compress] != nil {
		return w.lone[compress], nil
	}
	options := []kgo.Opt{w.batchLimit(math.MaxInt32)}
	if !compress {
		options = append(options, kgo.WithCompressor(nil), kgo.ProducerBatchCompression(kgo.NoCompression()))
	}
	producer, err := w.derive(nil, options...)
	if err == nil {
		w.lone[compress] = producer
	}
	return producer, err
}

// sendAlone lets the broker judge one message, and leaves its answer in d.err.
func (w *writer[T]) sendAlone(ctx context.Context, d *delivery[T]) error {
	producer, err := w.loneProducer(&d.record)
	if err != nil {
		return err
	}
	r := &d.record
	again := &kgo.Record{Topic: r.Topic, Key: r.Key, Value: r.Value, Headers: r.Headers, Timestamp: r.Timestamp}
	answer := make(chan error, 1)
	producer.Produce(ctx, again, func(_ *kgo.Record, err error) { answer <- err })
	if err := w.await(ctx, producer); err != nil {
		return err
	}
	d.err = <-answer
	switch {
	case d.err == nil:
		return nil
	case blamesMessage(d.err):
		return w.refused(d.item, w.explainRefusal(r, d.err))
	}
	return w.explain(d.err)
}

func (w *writer[T]) Prepare(ctx context.Context, _ bool) ([]byte, error) { return nil, w.flush(ctx) }
func (w *writer[T]) Commit(context.Context) error                        { return nil }

func (w *writer[T]) Close() error {
	w.producer.Close()
	for _, producer := range w.lone {
		producer.Close()
	}
	return nil
}
