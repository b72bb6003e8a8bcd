package table

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/row"
	"github.com/millrace/millrace/internal/rowfile"
	"github.com/millrace/millrace/stream"
)

// A messageInput makes rows of a connector's messages, one each.
type messageInput[M any] struct {
	source stream.Source[M]
	hangUp func()
	// open returns a message's body, which of the origins it is from, and its number there.
	open   func(*M) (body []byte, origin int32, number int64)
	origin func(int32) string
	asText bool
	// extra names the columns that extend adds to each row.
	extra  []string
	extend func([]row.Value, *M) []row.Value
}

func (in *messageInput[M]) sample() *row.Shape { return nil }
func (in *messageInput[M]) digest() []byte     { return []byte{} }
func (in *messageInput[M]) close()             { in.hangUp() }

func (in *messageInput[M]) Open(ctx context.Context, resume stream.Resume) (stream.Reader[*batch], error) {
	if resume.RequestCheckpoint == nil { // a lookup reads outside any job
		resume.RequestCheckpoint = func() {}
	}
	reader, err := in.source.Open(ctx, resume)
	if err != nil {
		return nil, err
	}
	r := &messageReader[M]{Reader: reader, in: in, buf: make([]M, 1, mostMessages), origins: map[int32]*messageOrigin{}}
	r.extended.Make = func(s *row.Shape) (*row.Shape, error) {
		for _, name := range in.extra {
			if slices.Contains(s.Names, name) {
				return nil, errors.New("the message has a key " + name + ", which metadata would add")
			}
		}
		return s.With(slices.Concat(s.Names, in.extra)), nil
	}
	return r, nil
}

const (
	mostMessages = 1024
	// batchTime is how long a batch of messages should hold a checkpoint up.
	batchTime = 10 * time.Millisecond
)

type messageReader[M any] struct {
	stream.Reader[M]
	in       *messageInput[M]
	buf      []M
	returned time.Time // from the last Read
	full     bool      // it filled buf

	origins  map[int32]*messageOrigin
	extended row.Cache[*row.Shape]
	scratch  row.Row
}

type messageOrigin struct {
	decoder *rowfile.MessageDecoder
	text    *row.Shape
}

func (r *messageReader[M]) Read(ctx context.Context, out []*batch) (int, []byte, error) {
	// The time between two calls is what the step took over a batch.
	if took := time.Since(r.returned); took > batchTime {
		r.buf = r.buf[:max(len(r.buf)/4, 1)]
	} else if r.full {
		r.buf = r.buf[:min(2*len(r.buf), mostMessages)]
	}
	n, position, err := r.Reader.Read(ctx, r.buf)
	defer func() { r.returned, r.full = time.Now(), n == len(r.buf) }()
	if n == 0 {
		return 0, position, err
	}
	b := newBatch()
	b.read, out[0] = int64(n), b
	for i := range n {
		r.add(b.lane(trunk), &r.buf[i])
	}
	clear(r.buf[:n])
	return 1, position, err
}

func (r *messageReader[M]) add(l *lane, m *M) {
	body, id, number := r.in.open(m)
	origin := r.origins[id]
	if origin == nil {
		name := r.in.origin(id)
		origin = &messageOrigin{rowfile.NewMessageDecoder(name), &row.Shape{Names: []string{"text"}, File: name, Fixed: true}}
		r.origins[id] = origin
	}
	text := row.View(body)
	decoded, err := r.decode(origin, text)
	if err == nil && r.in.extra != nil {
		decoded.Values = r.in.extend(decoded.Values, m)
		decoded.Shape, err = r.extended.Get(decoded.Shape)
	}
	if err == nil {
		decoded.Line = number
		_ = l.pack(decoded)
		return
	}
	l.keepBad(badRow{row: textOrBase64(body).Clone(), file: origin.text.File, line: number, stage: "read", reason: err.Error()})
}

var errNotUTF8 = errors.New("the message is not UTF-8 text; if it is set aside, that is in base64")

func (r *messageReader[M]) decode(origin *messageOrigin, text string) (*row.Row, error) {
	switch {
	case !utf8.ValidString(text):
		return nil, errNotUTF8
	case r.in.asText:
		r.scratch.Shape, r.scratch.Values = origin.text, append(r.scratch.Values[:0], row.OfText(text))
		return &r.scratch, nil
	}
	return origin.decoder.Decode(text)
}

func textOrBase64(data []byte) row.Value {
	if utf8.Valid(data) {
		return row.OfText(row.View(data))
	}
	return row.OfText(base64.StdEncoding.EncodeToString(data))
}
