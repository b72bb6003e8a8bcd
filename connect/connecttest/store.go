package connecttest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/millrace/millrace/stream"
)

// Store describes a [stream.Store] to be tested.
type Store struct {
	// New returns an empty store. It is called for each subtest.
	New func(t *testing.T) stream.Store
}

// Test checks that frames come back as they were appended, that a stale one is
// refused, and that a log has one holder at a time.
func (s Store) Test(t *testing.T) {
	t.Helper()
	check(t, "keeps frames", func(ctx context.Context, t *testing.T) error { return keepsFrames(ctx, s.New(t)) })
	check(t, "has one holder", func(ctx context.Context, t *testing.T) error { return hasOneHolder(ctx, s.New(t)) })
}

// withLog opens a log, checks its frames and calls f.
func withLog(ctx context.Context, store stream.Store, name string, want []string, f func(stream.Log) error) (err error) {
	log, err := store.OpenLog(ctx, name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	var got []string
	for frame, err := range log.Frames(ctx) {
		if err != nil {
			return err
		}
		got = append(got, string(frame))
	}
	if !slices.Equal(got, want) {
		return fmt.Errorf("the log %q has the frames %q, and should have %q", name, got, want)
	}
	return f(log)
}

func keepsFrames(ctx context.Context, store stream.Store) error {
	var want []string
	for i, full := range []bool{true, false, false, true, false} {
		seq, frame := uint64(i+1), []byte{0, 0xff, byte(i)}
		text := string(frame)
		err := withLog(ctx, store, "job", want, func(log stream.Log) error {
			if err := log.Append(ctx, seq, frame, full); err != nil {
				return err
			}
			clear(frame)
			if err := log.Append(ctx, seq, frame, false); err == nil {
				return fmt.Errorf("a second frame with the sequence number %d was not refused", seq)
			}
			return nil
		})
		if err != nil {
			return err
		}
		if full {
			want = nil
		}
		want = append(want, text)
	}
	nothing := func(stream.Log) error { return nil }
	return errors.Join(withLog(ctx, store, "job", want, nothing), withLog(ctx, store, "another/job", nil, nothing))
}

func hasOneHolder(ctx context.Context, store stream.Store) error {
	return withLog(ctx, store, "job", nil, func(first stream.Log) (err error) {
		second, refusal := store.OpenLog(ctx, "job")
		if refusal != nil {
			return nil //nolint:nilerr // one of the two ways to keep the promise
		}
		if first.Append(ctx, 1, []byte("stale"), true) == nil {
			err = errors.New("a log that is open could be opened again, and its first holder could still append")
		}
		return errors.Join(err, second.Close())
	})
}
