package jetstream

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// A Message is a message of a stream. A [Sink] uses only its Header and Data.
type Message struct {
	Subject  string      `json:"subject"`
	Sequence uint64      `json:"sequence"` // in the stream
	Time     time.Time   `json:"time"`     // when the stream stored it
	Header   nats.Header `json:"header,omitempty"`
	Data     []byte      `json:"data"`
}

// set also returns how many messages the consumer had left.
func (m *Message) set(msg jetstream.Msg) (left uint64, err error) {
	meta, err := msg.Metadata()
	if err != nil {
		return 0, err
	}
	*m = Message{
		Subject: msg.Subject(), Sequence: meta.Sequence.Stream,
		Time: meta.Timestamp, Header: msg.Headers(), Data: msg.Data(),
	}
	return meta.NumPending, nil
}

// JSON streams the data of a source's messages, decoded from JSON. It takes the
// options of [stream.Map]: a message that cannot be decoded fails the job,
// unless [stream.SkipErrors] or [stream.DeadLetter] says otherwise.
func JSON[T any](source stream.Source[Message], opts ...stream.Option) stream.Stream[T] {
	return stream.Map(stream.From(source), func(_ context.Context, m Message) (item T, err error) {
		if err := json.Unmarshal(m.Data, &item); err != nil {
			return item, policy.Permanent(fmt.Errorf("message %d, on the subject %q: %w", m.Sequence, m.Subject, err))
		}
		return item, nil
	}, opts...)
}

// AsJSON is the encoder, for [Sink], that makes an item the data of a message.
func AsJSON[T any](item T) (Message, error) {
	data, err := json.Marshal(item)
	return Message{Data: data}, err
}
