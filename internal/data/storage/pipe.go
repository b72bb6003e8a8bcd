package storage

import (
	"context"
	"io"
)

// A Pipe is input that comes only once. It records what sampling reads, to
// play it again, and it gives up a blocked read when its context ends.
type Pipe struct {
	source io.Reader
	closer io.Closer
	ctx    context.Context

	recording bool
	recorded  []byte
	unread    []byte
	err       error
	buf       []byte
}

const pipeBuffer = 128 << 10

// SetContext gives the context of the reads that follow. It must come before the first.
func (p *Pipe) SetContext(ctx context.Context) { p.ctx = ctx }

// Close lets go of a named pipe. Standard input stays open.
func (p *Pipe) Close() {
	if p.closer != nil {
		p.closer.Close()
	}
}

// Rewind goes back to the start, which is possible for as long as everything was recorded.
func (p *Pipe) Rewind(record bool) {
	if p.recording {
		p.unread = p.recorded
	}
	p.recording = record
	if !record {
		p.recorded = nil
	}
}

func (p *Pipe) Read(dst []byte) (int, error) {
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

func (p *Pipe) receive() {
	if p.buf == nil {
		p.buf = make([]byte, pipeBuffer)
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
