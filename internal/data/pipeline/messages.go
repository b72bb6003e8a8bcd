package pipeline

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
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
	// key is nil if messages have no keys.
	key func(*M) []byte
	// tombstones makes a tombstone a row, of which only the extra columns have values.
	tombstones bool
	// extra names the columns that extend adds to each row.
	extra  []string
	extend func([]batch.Value, *M) []batch.Value
}

func (in *messageInput[M]) sample() *batch.Shape { return nil }
func (in *messageInput[M]) digest() []byte       { return []byte{} }
func (in *messageInput[M]) close()               { in.hangUp() }

func (in *messageInput[M]) Open(ctx context.Context, resume stream.Resume) (stream.Reader[*Batch], error) {
	if resume.RequestCheckpoint == nil { // a lookup reads outside any job
		resume.RequestCheckpoint = func() {}
	}
	reader, err := in.source.Open(ctx, resume)
	if err != nil {
		return nil, err
	}
	r := &messageReader[M]{Reader: reader, in: in, buf: make([]M, 1, mostMessages), origins: map[int32]*messageOrigin{}}
	r.extended.Make = func(s *batch.Shape) (*batch.Shape, error) {
		for _, name := range in.extra {
			if slices.Contains(s.Names, name) {
				return nil, errors.New("the message has a key " + name + ", which metadata or tombstones would add")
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
	extended batch.Cache[*batch.Shape]
	scratch  batch.Row
}

type messageOrigin struct {
	decoder *format.MessageDecoder
	text    *batch.Shape
	empty   *batch.Shape
}

func (r *messageReader[M]) Read(ctx context.Context, out []*Batch) (int, []byte, error) {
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
		origin = &messageOrigin{
			decoder: format.NewMessageDecoder(name),
			text:    &batch.Shape{Names: []string{"text"}, File: name, Fixed: true},
			empty:   &batch.Shape{File: name},
		}
		r.origins[id] = origin
	}
	var key []byte
	if r.in.key != nil {
		key = r.in.key(m)
	}
	decoded, err := r.decode(origin, key, body)
	if err == nil && r.in.extra != nil {
		decoded.Values = r.in.extend(decoded.Values, m)
		decoded.Shape, err = r.extended.Get(decoded.Shape)
	}
	if err == nil {
		decoded.Line = number
		_ = l.pack(decoded)
		return
	}
	bad := badRow{row: textOrBase64(body).Clone(), file: origin.text.File, line: number, stage: "read", reason: withKey(err, key)}
	if isTombstone(key, body) {
		deletion := batch.Row{Shape: tombstoneShape, Values: []batch.Value{textOrBase64(key), batch.OfBool(true)}}
		bad.row = batch.Value{S: batch.View(deletion.AppendJSON(nil)), Kind: batch.Nested}
	}
	l.keepBad(bad)
}

// withKey words the reason for a bad row, whose body alone does not tell its key.
func withKey(reason error, key []byte) string {
	if len(key) == 0 {
		return reason.Error()
	}
	return fmt.Sprintf("%v (the message's key is %q)", reason, textOrBase64(key).S)
}

// isTombstone reports whether a message says that its key is deleted. An empty body does not.
func isTombstone(key, body []byte) bool { return key != nil && body == nil }

var tombstoneShape = &batch.Shape{Names: []string{"_key", "_deleted"}}

var (
	errNotUTF8   = errors.New("the message is not UTF-8 text; if it is set aside, that is in base64")
	errTombstone = errors.New("the message is a tombstone; tombstones: true makes it a row with _key and _deleted")
)

func (r *messageReader[M]) decode(origin *messageOrigin, key, body []byte) (*batch.Row, error) {
	text, deleted := batch.View(body), isTombstone(key, body)
	switch {
	case deleted && !r.in.tombstones:
		return nil, errTombstone
	case deleted && r.in.asText:
		r.scratch.Shape, r.scratch.Values = origin.text, append(r.scratch.Values[:0], batch.Value{})
		return &r.scratch, nil
	case deleted:
		r.scratch.Shape, r.scratch.Values = origin.empty, r.scratch.Values[:0]
		return &r.scratch, nil
	case !utf8.ValidString(text):
		return nil, errNotUTF8
	case r.in.asText:
		r.scratch.Shape, r.scratch.Values = origin.text, append(r.scratch.Values[:0], batch.OfText(text))
		return &r.scratch, nil
	}
	return origin.decoder.Decode(text)
}

func textOrBase64(data []byte) batch.Value {
	if utf8.Valid(data) {
		return batch.OfText(batch.View(data))
	}
	return batch.OfText(base64.StdEncoding.EncodeToString(data))
}
