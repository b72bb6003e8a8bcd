package format

import (
	"context"
	"io"
)

// A pipe is input that comes only once. It records what sampling reads, to
// play it again, and it gives up a blocked read when its context ends.
type pipe struct {
	source io.Reader
	closer io.Closer
	ctx    context.Context

	recording bool
	recorded  []byte
	unread    []byte
	err       error
	buf       []byte
}

// rewind goes back to the start, which is possible for as long as everything was recorded.
func (p *pipe) rewind(record bool) {
	if p.recording {
		p.unread = p.recorded
	}
	if p.recording = record; !record {
		p.recorded = nil
	}
}

func (p *pipe) Read(dst []byte) (int, error) {
	for len(p.unread) == 0 {
		if p.err != nil {
			return 0, p.err
		}
		p.receive()
	}
	n := copy(dst, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

func (p *pipe) receive() {
	if p.buf == nil {
		p.buf = make([]byte, defaultChunkSize)
	}
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = p.source.Read(p.buf)
		done <- err
	}()
	select {
	case p.err = <-done:
		p.unread = p.buf[:n]
		if p.recording {
			p.recorded = append(p.recorded, p.unread...)
		}
	case <-p.ctx.Done():
		p.err = p.ctx.Err()
	}
}
