package web

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// Sink posts items as JSON, at least once, one request at a time. A checkpoint
// sends a partial [Batch]. The client is treated as by [Pages].
//
// Each request has an Idempotency-Key made of the job, the number of its first
// item and its body. The key is the same in every retry, and after a crash
// whenever the request is: always without Batch, and with it unless a
// checkpoint cuts the batches elsewhere.
func Sink[T any](client *http.Client, url string, opts ...Option) stream.Sink[T] {
	return sink[T]{client, url, opts}
}

type sink[T any] struct {
	client *http.Client
	url    string
	opts   []Option
}

func (s sink[T]) Open(_ context.Context, resume stream.Resume) (stream.Writer[T], error) {
	e, err := newEndpoint("Sink", s.client, s.url, s.opts)
	if err != nil {
		return nil, err
	}
	e.defaultHeader("Content-Type", "application/json")
	e.resumed = resume.Reopened
	w := &writer[T]{endpoint: e, salt: resume.Job + "/" + resume.Stage}
	w.sent, _ = binary.Uvarint(resume.Saved)
	w.encoder = json.NewEncoder(&w.body)
	w.encoder.SetEscapeHTML(false)
	return w, nil
}

// A writer gathers items into the body of one request. Its position is sent, the number of items posted so
// far.
type writer[T any] struct {
	*endpoint
	salt    string
	sent    uint64
	body    bytes.Buffer // the items that wait, each followed by a comma
	waiting int
	encoder *json.Encoder
}

func (w *writer[T]) Write(ctx context.Context, item T) error {
	if err := w.encoder.Encode(item); err != nil {
		return policy.Permanent(fmt.Errorf("encoding item %d: %w", w.sent+uint64(w.waiting)+1, err))
	}
	w.body.Bytes()[w.body.Len()-1] = ',' // in place of the encoder's newline
	w.waiting++
	if w.waiting < w.batch {
		return nil
	}
	return w.send(ctx)
}

func (w *writer[T]) send(ctx context.Context) error {
	if w.waiting == 0 {
		return nil
	}
	// The transport may still read a body after it has given up on the request, so this is a copy.
	format := "%s"
	if w.batch > 0 {
		format = "[%s]"
	}
	body := fmt.Appendf(nil, format, w.body.Bytes()[:w.body.Len()-1])
	key := sha256.Sum256(fmt.Appendf(nil, "%s/%d/%s", w.salt, w.sent, body))
	w.header.Set("Idempotency-Key", hex.EncodeToString(key[:16]))
	if _, err := w.exchange(ctx, cmp.Or(w.method, http.MethodPost), w.url, body); err != nil {
		return err
	}
	w.sent, w.waiting = w.sent+uint64(w.waiting), 0
	w.body.Reset()
	return nil
}

func (w *writer[T]) Prepare(ctx context.Context, _ bool) ([]byte, error) {
	err := w.send(ctx)
	return binary.AppendUvarint(nil, w.sent), err
}

func (w *writer[T]) Commit(context.Context) error { return nil }
func (w *writer[T]) Close() error                 { return nil }
