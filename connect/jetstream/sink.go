package jetstream

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// Sink publishes a message for each item on a subject that a stream stores, at
// least once. A checkpoint waits until the stream has confirmed all messages
// before it. Encode, such as [AsJSON], must return bytes that nothing changes
// afterwards.
//
// A message that is too large for the stream or the server fails the job, unless
// [stream.Stream.To] is given [stream.SkipErrors] or [stream.DeadLetter].
//
// Unless it has one, a message gets a Nats-Msg-Id made of the job, its number
// and its data. So the stream drops what a job repeats after a crash, if that
// comes in the same order and within the stream's duplicate window.
func Sink[T any](js jetstream.JetStream, subject string, encode func(T) (Message, error), _ ...SinkOption) stream.Sink[T] {
	return sink[T]{js, subject, encode}
}

// mostUnconfirmed lies below the client's default limit on messages in flight.
const mostUnconfirmed = 1024

type sink[T any] struct {
	js      jetstream.JetStream
	subject string
	encode  func(T) (Message, error)
}

func (s sink[T]) Open(ctx context.Context, resume stream.Resume) (stream.Writer[T], error) {
	switch {
	case s.js == nil:
		return nil, errNoClient
	case s.encode == nil:
		return nil, policy.Permanent(errors.New("the encoder given to jetstream.Sink is nil; " +
			"pass one such as jetstream.AsJSON"))
	case slices.ContainsFunc(strings.Split(s.subject, "."), isEmptyOrWildcard):
		return nil, policy.Permanent(fmt.Errorf("cannot publish on %q; "+
			"give a subject with no wildcard, such as orders.paid", s.subject))
	}
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	if _, err := s.js.StreamNameBySubject(ctx, s.subject); errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, policy.Permanent(fmt.Errorf("no stream of the NATS server stores the subject %q; "+
			"check it, or add it to a stream: %w", s.subject, err))
	} else if err != nil {
		return nil, s.explain(err)
	}
	w := &writer[T]{sink: s, salt: resume.Job + "/" + resume.Stage + "/" + s.subject + " "}
	w.refused = func(_ T, reason error) error { return reason }
	w.count, _ = binary.Uvarint(resume.Saved)
	return w, nil
}

func (s sink[T]) explain(err error) error {
	if err == nil {
		return nil
	}
	return explain(err, fmt.Sprintf("publishing on %q", s.subject))
}

func isEmptyOrWildcard(token string) bool { return token == "" || token == "*" || token == ">" }

// A writer publishes messages without waiting for each answer. At most mostUnconfirmed are unanswered, and
// each has an id by which the server knows a repeat.
type writer[T any] struct {
	sink[T]
	salt        string
	count       uint64
	scratch     []byte
	unconfirmed []sent[T]
	refused     func(item T, reason error) error
}

type sent[T any] struct {
	jetstream.PubAckFuture
	item T
}

// OnRefused is described at [stream.Writer].
func (w *writer[T]) OnRefused(refused func(item T, reason error) error) { w.refused = refused }

func (w *writer[T]) Write(ctx context.Context, item T) error {
	m, err := w.encode(item)
	if err != nil {
		return policy.Permanent(fmt.Errorf("encoding a message for the subject %q: %w", w.subject, err))
	}
	if len(w.unconfirmed) == mostUnconfirmed {
		if err := w.confirm(ctx, mostUnconfirmed/2); err != nil {
			return err
		}
	}
	msg := &nats.Msg{Subject: w.subject, Data: m.Data, Header: make(nats.Header, len(m.Header)+1)}
	maps.Copy(msg.Header, m.Header)
	w.count++
	if msg.Header.Get(jetstream.MsgIDHeader) == "" {
		msg.Header.Set(jetstream.MsgIDHeader, w.id(m.Data))
	}
	future, err := w.js.PublishMsgAsync(msg)
	if err == nil {
		w.unconfirmed = append(w.unconfirmed, sent[T]{future, item})
		return nil
	}
	if err := w.confirm(ctx, len(w.unconfirmed)); err != nil {
		return err
	}
	return w.republish(ctx, item, msg)
}

// id holds the data, since after a crash the same number can fall to another item.
func (w *writer[T]) id(data []byte) string {
	w.scratch = append(binary.AppendUvarint(append(w.scratch[:0], w.salt...), w.count), data...)
	sum := sha256.Sum256(w.scratch)
	return hex.EncodeToString(sum[:16])
}

// confirm waits for the oldest count messages. If one has failed for another
// reason than its size, it sends that and the rest again one by one, and the
// stream drops those that it has.
func (w *writer[T]) confirm(ctx context.Context, count int) error {
	timeout := time.NewTimer(answerLimit)
	defer timeout.Stop()
	for i, future := range w.unconfirmed[:count] {
		select {
		case <-future.Ok():
			continue
		case <-ctx.Done():
			return ctx.Err()
		case failure := <-future.Err():
			if isTooLarge(failure) {
				if err := w.refuse(future.item, future.Msg(), failure); err != nil {
					return err
				}
				timeout.Reset(answerLimit) // setting it aside may have taken a while
				continue
			}
		case <-timeout.C:
		}
		for _, future := range w.unconfirmed[i:] {
			if err := w.republish(ctx, future.item, future.Msg()); err != nil {
				return err
			}
		}
		count = len(w.unconfirmed)
		break
	}
	w.unconfirmed = slices.Delete(w.unconfirmed, 0, count)
	return nil
}

func (w *writer[T]) republish(ctx context.Context, item T, failed *nats.Msg) error {
	var down outage
	for {
		attempt, cancel := context.WithTimeout(ctx, answerLimit)
		_, err := w.js.PublishMsg(attempt, &nats.Msg{Subject: w.subject, Data: failed.Data, Header: failed.Header})
		cancel()
		if err == nil {
			return nil
		}
		if isTooLarge(err) {
			return w.refuse(item, failed, err)
		}
		if err := down.record(w.explain(err)); err != nil {
			return err
		}
		if err := sleep(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
}

// The server's codes that nats.go has no names for.
const (
	codeMessageTooLarge jetstream.ErrorCode = 10054
	codeHeaderTooLarge  jetstream.ErrorCode = 10097
)

func isTooLarge(err error) bool {
	if answer, ok := errors.AsType[*jetstream.APIError](err); ok {
		return answer.ErrorCode == codeMessageTooLarge || answer.ErrorCode == codeHeaderTooLarge
	}
	return errors.Is(err, nats.ErrMaxPayload)
}

func (w *writer[T]) refuse(item T, msg *nats.Msg, cause error) error {
	cure := "make it smaller"
	if errors.Is(cause, nats.ErrMaxPayload) {
		cure += fmt.Sprintf(", or raise the server's max_payload of %d", w.js.Conn().MaxPayload())
	} else if answer, ok := errors.AsType[*jetstream.APIError](cause); ok && answer.ErrorCode == codeMessageTooLarge {
		cure += ", or raise the stream's max_msg_size"
	}
	return w.refused(item,
		policy.Permanent(fmt.Errorf("a message of %d bytes is, with its headers, too large for the subject %q; %s: %w",
			len(msg.Data), w.subject, cure, cause)))
}

func (w *writer[T]) Prepare(ctx context.Context, _ bool) ([]byte, error) {
	return binary.AppendUvarint(nil, w.count), w.confirm(ctx, len(w.unconfirmed))
}

func (w *writer[T]) Commit(context.Context) error { return nil }
func (w *writer[T]) Close() error                 { return nil }
