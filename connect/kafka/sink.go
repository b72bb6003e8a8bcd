package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// Sink writes a message for each item to a topic that exists, at least once. A
// checkpoint waits until the brokers have confirmed all messages before it.
// Encode, such as [AsJSON], must return bytes that nothing changes afterwards.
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
	producer, err := s.derive(nil)
	if err != nil {
		return nil, err
	}
	w := &writer[T]{sink: s, producer: producer}
	w.room, _ = producer.OptValue(kgo.MaxBufferedRecords).(int64)
	w.confirm = func(_ *kgo.Record, err error) {
		if err != nil {
			failure := err // so that only a failure allocates
			w.failure.CompareAndSwap(nil, &failure)
		}
		w.pending.Done()
	}
	return w, nil
}

type writer[T any] struct {
	sink[T]
	producer *kgo.Client
	room     int64
	confirm  func(*kgo.Record, error)
	pending  sync.WaitGroup
	failure  atomic.Pointer[error] // the first
}

func (w *writer[T]) Write(ctx context.Context, item T) error {
	m, err := w.encode(item)
	if err != nil {
		return policy.Permanent(fmt.Errorf("encoding a message for the Kafka topic %q: %w", w.name, err))
	}
	if w.producer.BufferedProduceRecords() >= w.room { // Produce would wait without limit
		if err := w.flush(ctx); err != nil {
			return err
		}
	}
	w.pending.Add(1)
	w.producer.Produce(ctx, &kgo.Record{Topic: w.name, Key: m.Key, Value: m.Value, Headers: m.Headers, Timestamp: m.Time}, w.confirm)
	return w.failed()
}

func (w *writer[T]) failed() error {
	if failure := w.failure.Load(); failure != nil {
		return w.explain(*failure)
	}
	return nil
}

func (w *writer[T]) flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := w.producer.Flush(ctx); err != nil {
		return w.explain(err)
	}
	w.pending.Wait() // Flush does not wait for records that were refused a place in the buffer
	return w.failed()
}

func (w *writer[T]) Prepare(ctx context.Context, _ bool) ([]byte, error) { return nil, w.flush(ctx) }
func (w *writer[T]) Commit(context.Context) error                        { return nil }

func (w *writer[T]) Close() error {
	w.producer.Close()
	return nil
}
