package jetstream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/millrace/millrace/policy"
)

const (
	// outageLimit is how long a running job waits for a server that does not answer.
	outageLimit = time.Minute
	// answerLimit bounds one question to the server.
	answerLimit = 5 * time.Second
	// idleAfter is how long a reader waits for messages before it asks whether all is well.
	idleAfter = time.Second

	startAfresh = "start afresh (--fresh on the command line)"
)

var errNoClient = policy.Permanent(errors.New("the JetStream client is nil; make one with jetstream.New"))

func findStream(ctx context.Context, js jetstream.JetStream, name string) (jetstream.Stream, error) {
	if js == nil {
		return nil, errNoClient
	}
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	found, err := js.Stream(ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, policy.Permanent(fmt.Errorf("the NATS server has no stream %q; check the name, or create it: %w",
			name, err))
	}
	return found, explain(err, fmt.Sprintf("the stream %q", name))
}

// explain says what an error is about, and marks it if trying again cannot cure it.
func explain(err error, what string) error {
	refusal, refused := errors.AsType[*jetstream.APIError](err)
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, nats.ErrNoResponders):
		return fmt.Errorf("%s: no answer from JetStream; "+
			"check that the server is up and has JetStream on, and the user's permissions: %w", what, err)
	case refused && refusal.Code < 500, errors.Is(err, nats.ErrMaxPayload),
		errors.Is(err, jetstream.ErrInvalidStreamName), errors.Is(err, jetstream.ErrInvalidConsumerName):
		return policy.Permanent(fmt.Errorf("%s: %w", what, err))
	}
	return fmt.Errorf("%s: %w", what, err)
}

// An outage is a run of failures. Its zero value is none.
type outage struct{ since time.Time }

// record notes how an attempt ended. It returns err if that is permanent or the outage has lasted too long, else nil.
func (o *outage) record(err error) error {
	switch {
	case err == nil:
		o.since = time.Time{}
	case policy.IsPermanent(err), errors.Is(err, nats.ErrConnectionClosed), errors.Is(err, context.Canceled):
		return err
	case o.since.IsZero():
		o.since = time.Now()
	case time.Since(o.since) > outageLimit:
		return err
	}
	return nil
}

// sleep returns early, with its error, if ctx ends.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
