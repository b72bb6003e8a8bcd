package storage

import (
	"context"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"
)

// A remoteFile reads one version of a file by ranges.
type remoteFile struct {
	cache   *Cache
	path    string
	version Version
	fetch   Fetch

	ctx      context.Context
	cancel   context.CancelFunc
	requests sync.WaitGroup

	// inOrder is set by Read, which is likely to go on to the end.
	inOrder atomic.Bool
	read    int64
	checked bool
}

// Open returns a listed file whose bytes come by fetch. It makes no request yet.
func (c *Cache) Open(ctx context.Context, entry Entry, fetch Fetch) File {
	f := &remoteFile{cache: c, path: entry.Path, version: Version{Size: entry.Size}, fetch: fetch}
	f.ctx, f.cancel = context.WithCancel(ctx)
	return f
}

func (f *remoteFile) key(index int64) blockKey { return blockKey{f.path, index} }

func (f *remoteFile) Version() Version { return f.version }

func (f *remoteFile) Read(p []byte) (int, error) {
	if f.read == f.version.Size {
		return 0, f.end()
	}
	f.inOrder.Store(true)
	n, err := f.readBlock(p, f.read)
	f.read += int64(n)
	return n, err
}

// end notices a file that was replaced after the last of its requests, which ran ahead of the reader.
func (f *remoteFile) end() error {
	if f.version.Size > blockSize && !f.checked {
		if err := f.readDirectly(make([]byte, 1), f.version.Size-1); err != nil {
			return err
		}
		f.checked = true
	}
	return io.EOF
}

func (f *remoteFile) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	wanted := p[:max(min(int64(len(p)), f.version.Size-offset), 0)]
	if len(wanted) >= 2*blockSize {
		if err := f.readDirectly(wanted, offset); err != nil {
			return 0, err
		}
		n = len(wanted)
	}
	for n < len(wanted) {
		got, err := f.readBlock(wanted[n:], offset+int64(n))
		if err != nil {
			return n, err
		}
		n += got
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *remoteFile) readDirectly(p []byte, offset int64) error {
	r := &rangeReader{ctx: f.ctx, fetch: f.fetch, offset: offset, end: offset + int64(len(p))}
	defer r.close()
	_, err := io.ReadFull(r, p)
	return err
}

// readBlock reads at most to the end of the block that holds the offset.
func (f *remoteFile) readBlock(p []byte, offset int64) (int, error) {
	for f.ctx.Err() == nil {
		b := f.cache.acquire(f, offset/blockSize)
		<-b.done
		var n int
		if b.err == nil {
			n = copy(p, b.data[offset%blockSize:])
		}
		f.cache.release(b)
		if b.err == nil || b.fetcher == f { // another's request may have ended only because it was closed
			return n, b.err
		}
	}
	return 0, f.ctx.Err()
}

// fill fetches blocks that follow each other, and hands each over as soon as it has come.
func (f *remoteFile) fill(run []*block) {
	offset := run[0].key.index * blockSize
	r := &rangeReader{ctx: f.ctx, fetch: f.fetch, offset: offset, end: min(offset+int64(len(run))*blockSize, f.version.Size)}
	defer r.close()
	var err error
	for _, b := range run {
		if err == nil {
			_, err = io.ReadFull(r, b.data)
		}
		f.cache.finish(b, err)
	}
}

func (f *remoteFile) Close() error {
	f.cancel()
	f.requests.Wait()
	return nil
}
