package kafka

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// A Message is a record of a topic. A [Sink] uses all but its Topic, Partition and Offset.
// One with a Key and a nil Value is a tombstone, which says that the key is deleted.
type Message struct {
	Topic     string             `json:"topic"`
	Partition int32              `json:"partition"`
	Offset    int64              `json:"offset"`
	Time      time.Time          `json:"time"`
	Key       []byte             `json:"key"`
	Value     []byte             `json:"value"`
	Headers   []kgo.RecordHeader `json:"headers,omitempty"`
}

func (m *Message) set(r *kgo.Record) {
	m.Topic = r.Topic
	m.Partition = r.Partition
	m.Offset = r.Offset
	m.Time = r.Timestamp
	m.Key, m.Value, m.Headers = r.Key, r.Value, r.Headers
}

// JSON streams the values of a source's messages, decoded from JSON. It takes
// the options of [stream.Map]: a message that cannot be decoded fails the job,
// unless [stream.SkipErrors] or [stream.DeadLetter] says otherwise. So does a
// tombstone; to act on those, read the messages themselves with [stream.From].
func JSON[T any](source stream.Source[Message], opts ...stream.Option) stream.Stream[T] {
	return stream.Map(stream.From(source), func(_ context.Context, m Message) (item T, err error) {
		if m.Value == nil && m.Key != nil {
			err = fmt.Errorf("the message is a tombstone for the key %q; read such messages with stream.From", m.Key)
		} else {
			err = json.Unmarshal(m.Value, &item)
		}
		if err != nil {
			return item, policy.Permanent(fmt.Errorf("offset %d of partition %d of the topic %q: %w",
				m.Offset, m.Partition, m.Topic, err))
		}
		return item, nil
	}, opts...)
}

// AsJSON is the encoder, for [Sink], that makes an item the value of a message with no key.
func AsJSON[T any](item T) (Message, error) {
	value, err := json.Marshal(item)
	return Message{Value: value}, err
}
