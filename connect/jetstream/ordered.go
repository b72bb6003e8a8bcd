package jetstream

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// Ordered reads a stream in order, through a consumer of its own that
// acknowledges nothing. Its place is kept in the job's checkpoints.
//
// The stream must have limits retention, since any other deletes a message once
// it is delivered. A resume is refused if the stream was made anew or, where no
// [Subject] is given, has dropped messages that the job had yet to read.
func Ordered(js jetstream.JetStream, streamName string, opts ...SourceOption) stream.Source[Message] {
	return orderedSource{js, streamName, settingsOf(opts)}
}

type orderedSource struct {
	js   jetstream.JetStream
	name string
	sourceSettings
}

const positionVersion = 1

// A place is the position of Ordered.
type place struct {
	last uint64 // the sequence number read
	end  uint64 // the last to read under StopAtEnd
	// stored is a time, in Unix nanoseconds, by which the message at last had been stored.
	stored int64
}

func (p place) append(dst []byte) []byte {
	dst = append(dst, positionVersion)
	for _, field := range [...]uint64{p.last, p.end, uint64(p.stored)} {
		dst = binary.BigEndian.AppendUint64(dst, field)
	}
	return dst
}

// isForeignTo reports whether the place was reached in an earlier stream of the same name.
func (p place) isForeignTo(state jetstream.StreamState) bool {
	return p.last > state.LastSeq ||
		p.stored > 0 && max(state.FirstSeq, 1) <= p.last && state.FirstTime.UnixNano() > p.stored
}

func decodePlace(saved []byte) (place, error) {
	switch field := binary.BigEndian.Uint64; {
	case len(saved) == 25 && saved[0] == positionVersion:
		return place{field(saved[1:]), field(saved[9:]), int64(field(saved[17:]))}, nil
	case len(saved) > 0 && saved[0] > positionVersion:
		return place{}, fmt.Errorf("the checkpoint has a JetStream position of version %d, "+
			"and this version of Millrace reads up to %d; upgrade it", saved[0], positionVersion)
	}
	return place{}, errors.New("the checkpoint was not made by an ordered JetStream consumer; " + startAfresh)
}

func (s orderedSource) start(state jetstream.StreamState, saved []byte) (place, error) {
	oldest := max(state.FirstSeq, 1)
	if saved == nil && s.latest {
		return place{state.LastSeq, state.LastSeq, state.LastTime.UnixNano()}, nil
	} else if saved == nil {
		return place{last: oldest - 1, end: state.LastSeq}, nil
	}
	at, err := decodePlace(saved)
	switch {
	case err != nil:
	case at.isForeignTo(state):
		err = fmt.Errorf("the stream %q is not the one that the job's checkpoint was made from; %s", s.name, startAfresh)
	case oldest > at.last+1 && s.subject == "" && (!s.stopAtEnd || at.last < at.end):
		err = fmt.Errorf("the stream %q no longer has the messages %d to %d, which the job had yet to read; "+
			"raise its limits, and %s", s.name, at.last+1, oldest-1, startAfresh)
	}
	return at, err
}

// checkRetention refuses a stream in which a job could not go back to its checkpoint.
func checkRetention(config jetstream.StreamConfig) error {
	var kind string
	switch config.Retention {
	case jetstream.WorkQueuePolicy:
		kind = "is a work queue"
	case jetstream.InterestPolicy:
		kind = "has interest retention"
	default:
		return nil
	}
	return policy.Permanent(fmt.Errorf("the stream %q %s, so reading a message deletes it, and a crash would lose it; "+
		"read it through a shared consumer (consumer in a file, Shared in Go). "+
		"For a lookup, an aggregate or a limit, first copy it that way into a file or a table", config.Name, kind))
}

func (s orderedSource) Open(ctx context.Context, resume stream.Resume) (stream.Reader[Message], error) {
	found, err := findStream(ctx, s.js, s.name)
	if err != nil {
		return nil, err
	}
	if err := checkRetention(found.CachedInfo().Config); err != nil {
		return nil, err
	}
	at, err := s.start(found.CachedInfo().State, resume.Saved)
	if err != nil {
		return nil, policy.Permanent(err)
	}
	config := jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: at.last + 1,
	}
	if s.subject != "" {
		config.FilterSubjects = []string{s.subject}
	}
	consumer, err := found.OrderedConsumer(ctx, config)
	if err != nil {
		return nil, explain(err, fmt.Sprintf("reading the stream %q", s.name))
	}
	r := &orderedReader{orderedSource: s, place: at, messages: make(chan jetstream.Msg, 1024), closed: make(chan struct{})}
	if s.stopAtEnd {
		r.lookAhead(ctx, found)
	}
	r.consuming, err = consumer.Consume(r.receive)
	if err != nil {
		return nil, explain(err, fmt.Sprintf("reading the stream %q", s.name))
	}
	return r, nil
}

// An orderedReader is an open [Ordered]. It acknowledges nothing: its place, kept in the checkpoint, is all
// that says how far it has read.
type orderedReader struct {
	orderedSource
	place
	consuming jetstream.ConsumeContext
	messages  chan jetstream.Msg
	closed    chan struct{}

	caughtUp bool // by the server's estimate
	drained  bool // no message is left before the end
	position []byte
	outage   outage
}

func (r *orderedReader) receive(msg jetstream.Msg) {
	select {
	case r.messages <- msg:
		return
	default: // a select of two costs more
	}
	select {
	case r.messages <- msg:
	case <-r.closed:
	}
}

func (r *orderedReader) atEnd() bool { return r.stopAtEnd && (r.drained || r.last >= r.end) }

// Read first gives the starting position alone, so that a checkpoint can keep it.
func (r *orderedReader) Read(ctx context.Context, buf []Message) (n int, _ []byte, err error) {
	first := r.position == nil
	for !first && n == 0 && err == nil && !r.atEnd() {
		wait := idleAfter
		if r.stopAtEnd && r.caughtUp {
			wait, r.caughtUp = 0, false
		}
		select {
		case msg := <-r.messages:
			n, err = r.take(msg, buf)
		case <-time.After(wait):
			err = r.outage.record(r.check(ctx))
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err == nil && r.atEnd() {
		err = io.EOF
	}
	r.position = r.append(r.position[:0])
	return n, r.position, err
}

// take puts msg into buf, and after it those that are waiting.
func (r *orderedReader) take(msg jetstream.Msg, buf []Message) (n int, err error) {
	for {
		m := &buf[n]
		switch left, err := m.set(msg); {
		case err != nil:
			return n, err
		case r.stopAtEnd && m.Sequence > r.end:
			r.drained = true
		case m.Sequence > r.last:
			r.last = m.Sequence
			r.stored = m.Time.UnixNano()
			r.caughtUp = left == 0
			n++
		}
		if n == len(buf) || len(r.messages) == 0 || r.atEnd() {
			return n, nil
		}
		msg = <-r.messages
	}
}

// check finds out that the stream is gone, or that the last messages to read are.
func (r *orderedReader) check(ctx context.Context) error {
	found, err := findStream(ctx, r.js, r.name)
	switch {
	case err != nil:
	case r.isForeignTo(found.CachedInfo().State): // the client would go on at the old sequence number
		return policy.Permanent(fmt.Errorf("the stream %q was deleted and made anew while it was being read; %s",
			r.name, startAfresh))
	case r.stopAtEnd:
		r.lookAhead(ctx, found)
	}
	return err
}

// lookAhead asks whether a message is left before the end. With no answer, one may be.
func (r *orderedReader) lookAhead(ctx context.Context, found jetstream.Stream) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	next, err := found.GetMsg(ctx, r.last+1, jetstream.WithGetMsgSubject(cmp.Or(r.subject, ">")))
	r.drained = errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && next.Sequence > r.end
}

func (r *orderedReader) Ack(context.Context, []byte) error { return nil }

func (r *orderedReader) Close() error {
	close(r.closed)
	r.consuming.Stop()
	return nil
}
