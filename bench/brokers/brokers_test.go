// Package brokers_test times each broker source, with checkpoints on, beside a
// loop over its client. It needs the servers of .ci/servers.
package brokers_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/millrace/millrace/bench/internal/rounds"
	"github.com/millrace/millrace/stream"
)

// backlog returns messages of 100 bytes.
func backlog(count int) []string {
	if testing.Short() {
		count = 2000
	}
	bodies := make([]string, count)
	for i := range bodies {
		bodies[i] = fmt.Sprintf(`{"id":%9d,"customer":"%016x","status":"paid","region":"north-west","cents":%6d}`, i, uint64(i)*0x9e3779b97f4a7c15, i%99991)
	}
	return bodies
}

// A total is what both sides work out from the messages.
type total struct{ count, sum int }

func (t *total) add(body []byte) { t.count, t.sum = t.count+1, t.sum+len(body)+int(body[14]) }

// An impl reads the whole backlog as a reader that the server has not met.
type impl func(ctx context.Context, b *testing.B, got *total) error

func compare(b *testing.B, name string, bodies []string, ours, client impl) {
	var want total
	for _, body := range bodies {
		want.add([]byte(body))
	}
	run := func(who string, read impl) {
		b.Run(name+"/impl="+who, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				var got total
				ctx, cancel := context.WithTimeout(b.Context(), 5*time.Minute)
				err := read(ctx, b, &got)
				if cancel(); err != nil || got != want {
					b.Fatalf("got %+v, %v; want %+v", got, err, want)
				}
			}
			b.ReportMetric(float64(b.N*len(bodies))/b.Elapsed().Seconds(), "messages/s")
		})
	}
	for range rounds.Count() {
		run("millrace", ours)
		run("client", client)
	}
}

func checkpointed[M any](source func() stream.Source[M], body func(M) []byte) impl {
	return func(ctx context.Context, b *testing.B, got *total) error {
		_, err := stream.From(source()).ForEach(func(_ context.Context, m M) error {
			got.add(body(m))
			return nil
		}).Run(ctx, stream.Checkpoint(stream.Dir(b.TempDir())))
		return err
	}
}
