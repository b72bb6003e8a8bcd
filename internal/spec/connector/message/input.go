// Package message adapts sources and sinks of single messages, such as brokers
// and web APIs, to the batches of a stream step. Each message is one row.
package message

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/data/batch"
	jsonformat "github.com/millrace/millrace/internal/data/format/json"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/stream"
)

// An Input makes rows of a connector's messages, one each.
type Input[M any] struct {
	Source stream.Source[M]
	HangUp func()
	// Unwrap returns a message's body, which of the origins it is from, and its number there.
	Unwrap func(*M) (body []byte, origin int32, number int64)
	Origin func(int32) string
	AsText bool
	// Columns are those that the messages are expected to have, or nil.
	Columns *batch.Shape
	// Flaw, if set, may say why a message is no row.
	Flaw func(*M) error
	// Key is nil if messages have no keys.
	Key func(*M) []byte
	// Tombstones makes a tombstone a row, of which only the extra columns have values.
	Tombstones bool
	// Extra names the columns that Extend adds to each row.
	Extra  []string
	Extend func([]batch.Value, *M) []batch.Value
}

// Sample implements [pipeline.Input].
func (in *Input[M]) Sample() *batch.Shape { return in.Columns }

// Digest implements [pipeline.Input].
func (in *Input[M]) Digest() []byte { return []byte{} }

// Close implements [pipeline.Input].
func (in *Input[M]) Close() { in.HangUp() }

// Open implements [pipeline.Input].
func (in *Input[M]) Open(ctx context.Context, resume stream.Resume) (stream.Reader[*pipeline.Batch], error) {
	messages, err := in.Source.Open(ctx, resume)
	if err != nil {
		return nil, err
	}
	r := &reader[M]{Reader: messages, in: in, buf: make([]M, 1, mostMessages), origins: map[int32]*origin{}}
	r.extended.Make = func(s *batch.Shape) (*batch.Shape, error) {
		for _, name := range in.Extra {
			if slices.Contains(s.Names, name) {
				return nil, errors.New("the message has a key " + name + ", which metadata or tombstones would add")
			}
		}
		return s.With(slices.Concat(s.Names, in.Extra)), nil
	}
	return r, nil
}

const (
	mostMessages = 1024
	// batchTime is how long a batch of messages should hold a checkpoint up.
	batchTime = 10 * time.Millisecond
)

// A reader takes messages of type M from a connector, and makes batches of rows from them.
type reader[M any] struct {
	stream.Reader[M]
	in       *Input[M]
	buf      []M
	returned time.Time // from the last Read
	full     bool      // it filled buf

	origins  map[int32]*origin
	extended batch.Cache[*batch.Shape]
	scratch  batch.Row
}

type origin struct {
	decoder *jsonformat.MessageDecoder
	text    *batch.Shape
	empty   *batch.Shape
}

func (r *reader[M]) Read(ctx context.Context, out []*pipeline.Batch) (int, []byte, error) {
	// The time between two calls is what the step took over a batch.
	if took := time.Since(r.returned); took > batchTime {
		r.buf = r.buf[:max(len(r.buf)/4, 1)]
	} else if r.full {
		r.buf = r.buf[:min(2*len(r.buf), mostMessages)]
	}
	n, position, err := r.Reader.Read(ctx, r.buf)
	defer func() {
		r.returned = time.Now()
		r.full = n == len(r.buf)
	}()
	if n == 0 {
		return 0, position, err
	}
	b := pipeline.NewBatch()
	out[0] = b
	for i := range n {
		r.add(b, &r.buf[i])
	}
	clear(r.buf[:n])
	return 1, position, err
}

func (r *reader[M]) add(b *pipeline.Batch, m *M) {
	body, id, number := r.in.Unwrap(m)
	from := r.origins[id]
	if from == nil {
		name := r.in.Origin(id)
		from = &origin{
			decoder: jsonformat.NewMessageDecoder(name),
			text:    &batch.Shape{Names: []string{"text"}, File: name, Fixed: true},
			empty:   &batch.Shape{File: name},
		}
		r.origins[id] = from
	}
	var key []byte
	if r.in.Key != nil {
		key = r.in.Key(m)
	}
	decoded, err := r.decode(from, key, body)
	if r.in.Flaw != nil {
		err = cmp.Or(r.in.Flaw(m), err)
	}
	if err == nil && r.in.Extra != nil {
		decoded.Values = r.in.Extend(decoded.Values, m)
		decoded.Shape, err = r.extended.Get(decoded.Shape)
	}
	if err == nil {
		decoded.Line = number
		b.Add(decoded)
		return
	}
	bad := batch.BadRow{Row: TextOrBase64(body).Clone(), File: from.text.File, Line: number}
	bad.Stage = "read"
	bad.Reason = withKey(err, key)
	if IsTombstone(key, body) {
		deletion := batch.Row{Shape: tombstoneShape, Values: []batch.Value{TextOrBase64(key), batch.OfBool(true)}}
		bad.Row = deletion.Object()
	}
	b.AddBad(bad)
}

// withKey words the reason for a bad row, whose body alone does not tell its key.
func withKey(reason error, key []byte) string {
	if len(key) == 0 {
		return reason.Error()
	}
	return fmt.Sprintf("%v (the message's key is %q)", reason, TextOrBase64(key).S)
}

// IsTombstone reports whether a message says that its key is deleted. An empty body does not.
func IsTombstone(key, body []byte) bool { return key != nil && body == nil }

var tombstoneShape = &batch.Shape{Names: []string{"_key", "_deleted"}}

var (
	errNotUTF8   = errors.New("the message is not UTF-8 text; if it is set aside, that is in base64")
	errTombstone = errors.New("the message is a tombstone; tombstones: true makes it a row with _key and _deleted")
)

func (r *reader[M]) decode(from *origin, key, body []byte) (*batch.Row, error) {
	text, deleted := batch.View(body), IsTombstone(key, body)
	switch {
	case deleted && !r.in.Tombstones:
		return nil, errTombstone
	case deleted && r.in.AsText:
		r.scratch.Shape = from.text
		r.scratch.Values = append(r.scratch.Values[:0], batch.Value{})
		return &r.scratch, nil
	case deleted:
		r.scratch.Shape, r.scratch.Values = from.empty, r.scratch.Values[:0]
		return &r.scratch, nil
	case !utf8.ValidString(text):
		return nil, errNotUTF8
	case r.in.AsText:
		r.scratch.Shape = from.text
		r.scratch.Values = append(r.scratch.Values[:0], batch.OfText(text))
		return &r.scratch, nil
	}
	return from.decoder.Decode(text)
}

// TextOrBase64 returns bytes as text if they are UTF-8.
func TextOrBase64(data []byte) batch.Value {
	if utf8.Valid(data) {
		return batch.OfText(batch.View(data))
	}
	return batch.OfText(base64.StdEncoding.EncodeToString(data))
}

func (r *reader[M]) WholePosition(position []byte) []byte {
	return streamext.WholePosition(r.Reader, position)
}
