package stream_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/stream"
)

// A fuse fails the call that brings it down to zero.
type fuse struct{ left atomic.Int64 }

func (f *fuse) call(do func() error) error {
	if f.left.Add(-1) == 0 {
		return errBoom
	}
	return do()
}

type faultySource struct {
	*fuse
	source stream.Source[int]
	stream.Reader[int]
}

func (f faultySource) Open(ctx context.Context, resume stream.Resume) (stream.Reader[int], error) {
	err := f.call(func() (err error) { f.Reader, err = f.source.Open(ctx, resume); return err })
	return f, err
}

func (f faultySource) Read(ctx context.Context, buf []int) (n int, position []byte, err error) {
	err = f.call(func() (err error) { n, position, err = f.Reader.Read(ctx, buf); return err })
	return n, position, err
}

func (f faultySource) Ack(ctx context.Context, position []byte) error {
	return f.call(func() error { return f.Reader.Ack(ctx, position) })
}

func (faultySource) Progress() (done, total int64) { return 3, 7 }

type faultySink struct {
	*fuse
	sink stream.Sink[int]
	stream.Writer[int]
}

func (f faultySink) Open(ctx context.Context, resume stream.Resume) (stream.Writer[int], error) {
	err := f.call(func() (err error) { f.Writer, err = f.sink.Open(ctx, resume); return err })
	return f, err
}

func (f faultySink) Write(ctx context.Context, n int) error {
	return f.call(func() error { return f.Writer.Write(ctx, n) })
}

func (f faultySink) Prepare(ctx context.Context, final bool) (token []byte, err error) {
	err = f.call(func() (err error) { token, err = f.Writer.Prepare(ctx, final); return err })
	return token, err
}

func (f faultySink) Commit(ctx context.Context) error {
	return f.call(func() error { return f.Writer.Commit(ctx) })
}

func TestEachCallOfAConnectorMayFail(t *testing.T) {
	for call, blown := int64(1), true; blown; call++ {
		bubble(t, func(t *testing.T) {
			var sink memSink[int]
			faults, store := new(fuse), stream.Checkpoint(new(memStore))
			source := stream.From[int](faultySource{fuse: faults, source: &memSource[int]{items: upTo(6)}})
			job := stream.Scan(slowly(source, 700*ms), 0, add).To(faultySink{fuse: faults, sink: &sink})

			faults.left.Store(call)
			_, err := job.Run(t.Context(), store)
			blown = faults.left.Load() <= 0
			_, named := errors.AsType[*stream.StageError](err)
			equal(t, fmt.Sprintf("call %d failed the job: %v", call, err), named && errors.Is(err, errBoom), blown)

			faults.left.Store(1 + call%4) // the recovery fails too
			if _, err := job.Run(t.Context(), store); err != nil && !errors.Is(err, errBoom) {
				t.Fatal(err)
			}
			faults.left.Store(0)
			equal(t, "written", run(t, job, store).Written, 6)
			equal(t, "published and closed", sink.published && !sink.open, true)
			want(t, sink.visible(), 0, 1, 3, 6, 10, 15)
		})
	}
}

type cutOffSource struct{ stream.Reader[int] }

func (s cutOffSource) Open(context.Context, stream.Resume) (stream.Reader[int], error) { return s, nil }
func (cutOffSource) Close() error                                                      { return nil }

func (cutOffSource) Read(context.Context, []int) (int, []byte, error) {
	return 0, nil, fmt.Errorf("reading the reply: %w", io.EOF)
}

func TestAConnectionThatIsCutDoesNotEndTheInput(t *testing.T) {
	_, err := stream.From[int](cutOffSource{}).Collect(t.Context())
	equal(t, "the job failed", errors.Is(err, io.EOF), true)
}

func TestAReadersProgressShows(t *testing.T) {
	source := stream.From[int](faultySource{fuse: new(fuse), source: new(memSource[int])})
	stats := stageOf(t, run(t, source.ForEach(discard)), "source")
	equal(t, "done and total", [2]int64{stats.Done, stats.Total}, [2]int64{3, 7})
}
