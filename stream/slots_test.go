package stream_test

import (
	"runtime"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"weak"

	"github.com/millrace/millrace/stream"
)

func TestBoundariesLetGoOfItemsThatHavePassed(t *testing.T) {
	type item = *[64]byte
	for name, boundary := range map[string]func(stream.Stream[item]) stream.Stream[item]{
		"buffer": func(s stream.Stream[item]) stream.Stream[item] { return s.Buffer(3, stream.Block) },
		"lossy":  func(s stream.Stream[item]) stream.Stream[item] { return s.Buffer(20, stream.DropOldest) },
		"workers": func(s stream.Stream[item]) stream.Stream[item] {
			return stream.Map(s, pure(same[item]), stream.Workers(2))
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			in := make(chan item)
			go func() {
				if _, err := boundary(stream.FromChan(in)).Count(t.Context()); err != nil {
					t.Error(err)
				}
			}()
			var watched []weak.Pointer[[64]byte]
			for range 50 {
				sent := new([64]byte)
				watched = append(watched, weak.Make(sent))
				in <- sent
			}
			synctest.Wait()
			runtime.GC()
			for i, sent := range watched {
				if sent.Value() != nil {
					t.Errorf("%s: item %d is still reachable", name, i)
				}
			}
			close(in)
			synctest.Wait()
		})
	}
}

// The consumer takes three items before the rest come, so the buffer grows while its items wrap around.
func TestALossyBufferKeepsItsOrderAsItGrows(t *testing.T) {
	for overflow, want := range map[stream.Overflow][]int{
		stream.DropNewest: upTo(3 + 21),
		stream.DropOldest: append(upTo(3), upTo(100)[100-21:]...),
	} {
		t.Run(strconv.Itoa(int(overflow)), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				in, filled := make(chan int), make(chan struct{})
				go func() {
					for n := range 100 {
						in <- n
						synctest.Wait()
					}
					close(in)
					close(filled)
				}()
				got, err := stream.FromChan(in).Buffer(21, overflow).Tap(func(n int) {
					if n == 2 {
						<-filled
					}
				}).Collect(t.Context())
				if err != nil || !slices.Equal(got, want) {
					t.Errorf("got %v, %v; want %v", got, err, want)
				}
			})
		})
	}
}
