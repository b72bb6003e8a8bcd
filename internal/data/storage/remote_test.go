package storage

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
)

func init() { retries.Delay, retries.MaxDelay = time.Millisecond, time.Millisecond }

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data) // it never fails
	return data
}

// A fakeRemote counts what is asked of it, and drops each connection after so many bytes, if that is set.
type fakeRemote struct {
	data            []byte
	dropAfter       int64
	requests, asked atomic.Int64
}

func (r *fakeRemote) open(ctx context.Context, cache *Cache) File {
	return cache.Open(ctx, Entry{Size: int64(len(r.data))}, func(_ context.Context, offset, size int64) (io.ReadCloser, error) {
		r.requests.Add(1)
		r.asked.Add(size)
		var body io.Reader = bytes.NewReader(r.data[offset : offset+size])
		if r.dropAfter > 0 && size > r.dropAfter {
			body = io.MultiReader(io.LimitReader(body, r.dropAfter), iotest.ErrReader(io.ErrUnexpectedEOF))
		}
		return io.NopCloser(body), nil
	})
}

func TestRemoteReadsGiveTheBytes(t *testing.T) {
	data := noise((mostBlocks+20)*blockSize + 17)
	for _, size := range []int{0, 1, blockSize, blockSize + 1, len(data)} {
		f := (&fakeRemote{data: data[:size], dropAfter: 700_001}).open(t.Context(), &Cache{})
		var readers sync.WaitGroup
		for seed := range uint64(6) {
			readers.Go(func() { compareReadAt(t, f, data[:size], seed) })
		}
		whole, err := io.ReadAll(f)
		readers.Wait()
		if err != nil || !bytes.Equal(whole, data[:size]) {
			t.Errorf("read %d bytes of %d: %v", len(whole), size, err)
		}
		check.OK(t, f.Close())
	}
}

// compareReadAt reads stretches of small and large pieces, as the readers of a file's columns do.
func compareReadAt(t *testing.T, f io.ReaderAt, data []byte, seed uint64) {
	random, twin := rand.New(rand.NewPCG(seed, 0)), bytes.NewReader(data)
	got, want := make([]byte, 3*blockSize), make([]byte, 3*blockSize)
	var offset int64
	for i := range 120 {
		if i%20 == 0 {
			offset = random.Int64N(int64(len(data)) + 10)
		}
		size := 1 + random.IntN(len(got)>>random.IntN(8))
		n, err := f.ReadAt(got[:size], offset)
		wantN, wantErr := twin.ReadAt(want[:size], offset)
		if !errors.Is(err, wantErr) || !bytes.Equal(got[:n], want[:wantN]) {
			t.Errorf("%d bytes at %d of %d: got %d and %v, want %d and %v", size, offset, len(data), n, err, wantN, wantErr)
			return
		}
		offset += int64(n)
	}
}

func TestReadingInOrderTakesFewRequestsAndBoundedMemory(t *testing.T) {
	data := noise(8 * longestRun * blockSize)
	for name, readerOf := range map[string]func(File) io.Reader{
		"Read":   func(f File) io.Reader { return f },
		"ReadAt": func(f File) io.Reader { return io.NewSectionReader(f, 0, int64(len(data))) },
	} {
		remote, cache := &fakeRemote{data: data}, &Cache{}
		f := remote.open(t.Context(), cache)
		_, err := io.Copy(io.Discard, readerOf(f))
		check.OK(t, err)
		check.OK(t, f.Close())
		requests, asked, blocks := remote.requests.Load(), remote.asked.Load(), len(cache.blocks)+len(cache.spare)
		if requests > 14 || asked > int64(len(data))+1 || blocks > mostBlocks {
			t.Errorf("%s made %d requests for %d bytes of %d, and holds %d blocks", name, requests, asked, len(data), blocks)
		}
	}
}

func TestReadFetchesAheadAndReadAtOnlyItsBlock(t *testing.T) {
	remote, cache := &fakeRemote{data: noise(2 * longestRun * blockSize)}, &Cache{}
	for range 2 { // as sampling and then reading do
		f := remote.open(t.Context(), cache)
		for offset := range int64(1000) {
			_, err := f.ReadAt(make([]byte, 8), 20*blockSize+offset*100)
			check.OK(t, err)
		}
		check.OK(t, f.Close())
	}
	if asked := remote.asked.Swap(0); asked != blockSize {
		t.Errorf("small reads in one block asked for %d bytes", asked)
	}
	f := remote.open(t.Context(), cache)
	_, err := f.Read(make([]byte, 8))
	check.OK(t, err)
	check.OK(t, f.Close())
	if asked := remote.asked.Load(); asked != longestRun*blockSize {
		t.Errorf("the first Read asked for %d bytes", asked)
	}
}

func TestALostRemoteIsNotTakenForItsEnd(t *testing.T) {
	empty := func(context.Context, int64, int64) (io.ReadCloser, error) { return io.NopCloser(&bytes.Reader{}), nil }
	f := (&Cache{}).Open(t.Context(), Entry{Size: 10}, empty)
	defer f.Close()
	_, err := io.ReadAll(f)
	check.Error(t, err, "closed the connection", "try again")
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("%v passes for the end of a file", err)
	}
}
