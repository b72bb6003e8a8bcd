package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/base/charset"
	"github.com/millrace/millrace/workflow"
)

const (
	maxBody      = workflow.MaxPayload + 1<<20
	maxFollowers = 256
	maxPage      = 1000
	// patience is the time that a client has to send its body, and to take each piece of an answer.
	patience  = 30 * time.Second
	pieceSize = 64 << 10
)

// A pacedWriter drops a client that stalls, and leaves a long request alone
// that is only waiting. Where a writer has no deadlines, it does nothing.
type pacedWriter struct {
	http.ResponseWriter
	control *http.ResponseController
}

func pace(w http.ResponseWriter) *pacedWriter {
	p := &pacedWriter{w, http.NewResponseController(w)}
	_ = p.control.SetReadDeadline(time.Now().Add(patience))
	return p
}

// takeBody reads the body into memory, after which the request may take its time.
func (p *pacedWriter) takeBody(r *http.Request) error {
	if r.ContentLength != 0 {
		body, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
		switch {
		case err != nil:
			return badRequest("the body did not arrive whole within %v: %v", patience, err)
		case len(body) > maxBody:
			return refuse(http.StatusRequestEntityTooLarge,
				"the body is larger than %d MiB; put the data into a file or a table and pass its name", maxBody>>20)
		case !utf8.Valid(body): // a JSON decoder would replace those characters without a word
			return badRequest("the body is not UTF-8; send it in that encoding, and uncompressed")
		}
		body = charset.TrimMark(body)
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	_ = p.control.SetReadDeadline(time.Time{})
	return nil
}

func (p *pacedWriter) arm()    { _ = p.control.SetWriteDeadline(time.Now().Add(patience)) }
func (p *pacedWriter) disarm() { _ = p.control.SetWriteDeadline(time.Time{}) }

// finish bounds the last flush, which net/http does after the handler has returned.
func (p *pacedWriter) finish() { p.arm() }

func (p *pacedWriter) Write(data []byte) (written int, err error) {
	defer p.disarm()
	for written < len(data) && err == nil {
		var n int
		p.arm()
		n, err = p.ResponseWriter.Write(data[written:min(len(data), written+pieceSize)])
		written += n
	}
	return written, err
}

func (p *pacedWriter) FlushError() error {
	defer p.disarm()
	p.arm()
	if err := p.control.Flush(); !errors.Is(err, http.ErrNotSupported) {
		return err
	}
	return nil
}

func (p *pacedWriter) Flush() { _ = p.FlushError() }

func (p *pacedWriter) Unwrap() http.ResponseWriter { return p.ResponseWriter }
