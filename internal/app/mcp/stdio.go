package mcp

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// lastWords is how long a client that is leaving has to read what is still being written to it.
const lastWords = 5 * time.Second

// Serve serves one client, one message to a line, until in or ctx ends.
func (s *Server) Serve(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	release := context.AfterFunc(s.open, cancel)
	defer release()
	leaving, leave := context.WithCancel(ctx)
	defer leave()
	connected, err := s.connect(ctx, &mcp.IOTransport{Reader: endingReader{in, leave}, Writer: out}, nil)
	if err != nil {
		return err
	}
	keep := context.AfterFunc(ctx, func() { _ = connected.Close() })
	defer keep()
	ended := make(chan error, 1)
	go func() {
		ended <- connected.Wait()
		leave()
	}()
	<-leaving.Done()
	select {
	case err = <-ended:
	case <-time.After(lastWords): // the SDK would wait for good for a notification that nobody reads
		err = out.Close()
	}
	return cmp.Or(ctx.Err(), err)
}

// An endingReader calls onEnd when it has no more to give.
type endingReader struct {
	io.ReadCloser
	onEnd func()
}

func (r endingReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if err != nil {
		r.onEnd()
	}
	return n, err
}
