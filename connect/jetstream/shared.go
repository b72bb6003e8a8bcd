package jetstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// Shared reads through a durable pull consumer that several processes may
// share, at least once. It creates the consumer if there is none of that name.
// One that exists must acknowledge explicitly and have no MaxDeliver.
//
// A message is acknowledged when a checkpoint covers it, and kept from timing
// out until then. When half of the consumer's MaxAckPending are waiting, the
// source asks for a checkpoint. Which messages a process gets is a matter of
// chance, so read [Ordered] for a window or a fold.
func Shared(js jetstream.JetStream, streamName, consumer string, opts ...SourceOption) stream.Source[Message] {
	return sharedSource{js, streamName, consumer, settingsOf(opts)}
}

// ownMaxAckPending is for a consumer that Shared creates. The server's default
// of 1,000 would force a checkpoint every 500 messages.
const ownMaxAckPending = 1 << 16

type sharedSource struct {
	js             jetstream.JetStream
	stream, called string
	sourceSettings
}

func (s sharedSource) String() string {
	return fmt.Sprintf("the consumer %q of the stream %q", s.called, s.stream)
}

func (s sharedSource) find(ctx context.Context) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	consumer, err := s.js.Consumer(ctx, s.stream, s.called)
	return consumer, explain(err, s.String())
}

func (s sharedSource) findOrCreate(ctx context.Context) (jetstream.Consumer, error) {
	found, err := findStream(ctx, s.js, s.stream)
	if err != nil {
		return nil, err
	}
	consumer, err := s.find(ctx)
	if !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return consumer, err
	}
	config := jetstream.ConsumerConfig{Durable: s.called, FilterSubject: s.subject, MaxAckPending: ownMaxAckPending}
	if s.latest {
		config.DeliverPolicy = jetstream.DeliverNewPolicy
	}
	consumer, err = found.CreateConsumer(ctx, config)
	return consumer, explain(err, "creating "+s.String())
}

// checkConsumer refuses a consumer through which the job would miss messages.
func (s sharedSource) checkConsumer(config jetstream.ConsumerConfig) error {
	switch {
	case config.AckPolicy != jetstream.AckExplicitPolicy:
		return fmt.Errorf("%s could lose messages with its ack policy %s; use a consumer whose policy is explicit",
			s, config.AckPolicy)
	case config.MaxDeliver > 0:
		// No way of giving a message back leaves its count of deliveries as it was.
		return fmt.Errorf("%s would lose good messages with its MaxDeliver of %d, since a run that fails or is killed "+
			"spends a delivery of every message that it holds; set MaxDeliver to -1 "+
			"(nats consumer edit %s %s --max-deliver=-1), and set bad messages aside with on_bad_row (DeadLetter in Go)",
			s, config.MaxDeliver, s.stream, s.called)
	case s.subject != "" && config.FilterSubject != s.subject && !slices.Equal(config.FilterSubjects, []string{s.subject}):
		return fmt.Errorf("%s exists and is not for the subject %q; leave the subject out, or name a new consumer",
			s, s.subject)
	}
	return nil
}

func (s sharedSource) Open(ctx context.Context, resume stream.Resume) (stream.Reader[Message], error) {
	consumer, err := s.findOrCreate(ctx)
	if err != nil {
		return nil, err
	}
	config := consumer.CachedInfo().Config
	if err := s.checkConsumer(config); err != nil {
		return nil, policy.Permanent(err)
	}
	r := &sharedReader{sharedSource: s, request: resume.RequestCheckpoint, half: 1 << 30, inbox: newInbox()}
	if config.MaxAckPending > 0 {
		r.half = max(config.MaxAckPending/2, 1)
	}
	// Messages must be kept alive while a job that is being drained takes its last checkpoint.
	ctx, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	r.running.Go(func() { r.inbox.fill(ctx, consumer) })
	timeout := slices.Min(slices.Concat(config.BackOff, []time.Duration{cmp.Or(config.AckWait, 30*time.Second)}))
	r.running.Go(func() { r.inbox.keepAlive(ctx, timeout/4) })
	return r, nil
}

// A sharedReader is an open [Shared]. It asks for a checkpoint when half of the messages that the consumer
// allows are unacknowledged, since only a checkpoint acknowledges them.
type sharedReader struct {
	sharedSource
	inbox   *inbox
	request func()
	half    int // of MaxAckPending
	stop    context.CancelFunc
	running sync.WaitGroup
	outage  outage
}

func (r *sharedReader) Read(ctx context.Context, buf []Message) (int, []byte, error) {
	// A barrier can overtake what the last Read returned, so a reader that waits asks again and again.
	wait := time.Millisecond
	for {
		n, position, err := r.inbox.take(buf)
		if r.inbox.unacknowledged() >= r.half {
			r.request()
		}
		if n > 0 || err != nil {
			return n, position, err
		}
		select {
		case <-r.inbox.arrived:
		case <-ctx.Done():
			return 0, nil, ctx.Err()
		case <-time.After(wait):
			wait = min(4*wait, idleAfter)
			if wait > 50*time.Millisecond {
				if err := r.check(ctx); err != nil {
					return 0, nil, err
				}
			}
		}
	}
}

// check asks the server why nothing comes.
func (r *sharedReader) check(ctx context.Context) error {
	consumer, err := r.find(ctx)
	fatal := r.outage.record(err)
	if err != nil {
		return fatal
	}
	info, ours := consumer.CachedInfo(), r.inbox.unacknowledged()
	if err := r.checkConsumer(info.Config); err != nil { // it may have been edited
		return policy.Permanent(err)
	}
	if ours > 0 && info.NumAckPending >= r.half { // together with other processes
		r.request()
	}
	if r.stopAtEnd && info.NumPending == 0 && info.NumAckPending <= ours {
		return io.EOF
	}
	return nil
}

func (r *sharedReader) Ack(ctx context.Context, position []byte) error {
	r.inbox.acknowledge(ctx, position, r.js.Conn())
	return ctx.Err()
}

func (r *sharedReader) Close() error {
	r.stop()
	r.running.Wait()
	r.inbox.giveBack(r.js.Conn())
	return nil
}
