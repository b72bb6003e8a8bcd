package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/policy"
)

// A Fetch makes one request for some bytes of one version of a remote file.
// An error that another request would only repeat is marked by policy.Permanent.
type Fetch func(ctx context.Context, offset, size int64) (io.ReadCloser, error)

// longestSilence is how long a server may send nothing before its connection counts as dropped.
const longestSilence = time.Minute

var retries = policy.Retry{Attempts: 7, Delay: 100 * time.Millisecond, MaxDelay: 3 * time.Second, Jitter: 0.25}

// Retry repeats a request for some seconds, unless its error is marked by policy.Permanent.
func Retry(ctx context.Context, request func() error) error {
	for attempt := 1; ; attempt++ {
		err := request()
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		delay, again := retries.Next(attempt, err, rand.Uint64())
		if !again {
			return err
		}
		select {
		case <-time.After(min(delay, longestSilence)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Replaced returns the error for a remote file that is no longer the one that was listed.
func Replaced(name string) error {
	return policy.Permanent(fault.Stalef("put the original back and retry",
		"%s was replaced or removed while it was being read, so going on would mix old rows and new", name))
}

// Dropped words a failure of the network. It does not wrap err, which may be taken for the end of a file.
func Dropped(err error) error {
	reason := err.Error()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		reason = "the server closed the connection before the end of its answer"
	}
	return &fault.Error{Cause: reason, Cure: "check the address and the network, then try again"}
}

// A rangeReader reads some bytes of a remote file, and goes on from where it was if the connection drops.
type rangeReader struct {
	ctx         context.Context
	fetch       Fetch
	offset, end int64
	body        io.ReadCloser
}

func (r *rangeReader) Read(p []byte) (n int, err error) {
	if r.offset == r.end {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.end-r.offset)]
	err = Retry(r.ctx, func() error {
		n, err = r.readOnce(p)
		return err
	})
	r.offset += int64(n)
	return n, err
}

func (r *rangeReader) readOnce(p []byte) (n int, err error) {
	if r.body == nil {
		r.body, err = impatiently(r.ctx, func(ctx context.Context) (io.ReadCloser, error) {
			return r.fetch(ctx, r.offset, r.end-r.offset)
		})
		if err != nil {
			return 0, err
		}
	}
	n, err = r.body.Read(p)
	if err != nil {
		r.close()
	}
	if n > 0 || err == nil {
		return n, nil
	}
	return 0, Dropped(err)
}

func (r *rangeReader) close() {
	if r.body != nil {
		r.body.Close()
		r.body = nil
	}
}

// impatiently makes a request that is given up whenever the server is silent for too long.
func impatiently(ctx context.Context, request func(context.Context) (io.ReadCloser, error)) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	b := &impatientBody{cancel: cancel}
	b.timer = time.AfterFunc(longestSilence, func() { cancel(fmt.Errorf("the server sent nothing for %v", longestSilence)) })
	var err error
	if b.body, err = request(ctx); err != nil {
		b.stop()
		return nil, err
	}
	return b, nil
}

type impatientBody struct {
	body   io.ReadCloser
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

func (b *impatientBody) Read(p []byte) (int, error) {
	b.timer.Reset(longestSilence)
	return b.body.Read(p)
}

func (b *impatientBody) Close() error {
	defer b.stop()
	return b.body.Close()
}

func (b *impatientBody) stop() {
	b.timer.Stop()
	b.cancel(nil)
}
