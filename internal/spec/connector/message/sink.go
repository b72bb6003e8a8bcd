package message

import (
	"context"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	jsonformat "github.com/millrace/millrace/internal/data/format/json"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/stream"
)

// An Outgoing message is what a row becomes.
type Outgoing struct {
	Key, Body []byte
	// file and line say where the row was read, in case it is refused.
	file []byte
	line int64
}

// A Sink sends each row as a message.
type Sink struct {
	Connect func(context.Context, *pipeline.Job) (_ stream.Sink[Outgoing], hangUp func(), _ error)
	Key     string // a column, or ""
	AsText  bool
	Slow    bool // a message takes a round trip
}

// Traits implements [pipeline.Sink].
func (s *Sink) Traits() pipeline.Traits { return pipeline.Traits{Slow: s.Slow} }

// MarshalJSON gives the body, which is all that a request has.
func (m Outgoing) MarshalJSON() ([]byte, error) { return m.Body, nil }

// Encoder implements [pipeline.Sink].
func (s *Sink) Encoder(*pipeline.Job, []string) pipeline.Encoder {
	e := &encoder{sink: s, json: jsonformat.Lines.NewEncoder(nil, format.WriteOptions{})}
	if s.Key != "" {
		e.key = batch.NewColumn(s.Key)
	}
	return e
}

// An encoder appends the key, the body and the row's file, each after its length, and then its line.
type encoder struct {
	sink    *Sink
	key     *batch.Column
	json    format.Encoder
	scratch []byte
}

func (e *encoder) Append(dst []byte, r *batch.Row) ([]byte, error) {
	var key batch.Value
	var err error
	if e.key != nil {
		key, err = e.key.Get(r)
		if err != nil {
			return dst, err
		}
	}
	e.scratch = key.AppendText(e.scratch[:0])
	out := appendField(dst, e.scratch)
	e.scratch, err = e.appendBody(e.scratch[:0], r)
	if err != nil {
		return dst, err
	}
	out = appendField(out, e.scratch)
	out = appendField(out, r.Shape.File)
	return binary.AppendUvarint(out, uint64(r.Line)), nil
}

func appendField[Bytes string | []byte](dst []byte, field Bytes) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

func (e *encoder) appendBody(dst []byte, r *batch.Row) ([]byte, error) {
	if !e.sink.AsText {
		line, err := e.json.Append(dst, r)
		return line[:max(len(line)-1, 0)], err
	}
	if len(r.Values) == 1 {
		return r.Values[0].AppendText(dst), nil
	}
	if key := r.Shape.Index(e.sink.Key); e.key != nil && key >= 0 && len(r.Values) == 2 {
		return r.Values[1-key].AppendText(dst), nil
	}
	return dst, batch.Mistakef("format: text sends one column, and the rows have %s; select one, or use format: json",
		strings.Join(r.Shape.Names, ", "))
}

// Open implements [pipeline.Sink].
func (s *Sink) Open(ctx context.Context, j *pipeline.Job, at pipeline.Opening) (pipeline.Output, error) {
	to, hangUp, err := s.Connect(ctx, j)
	if err != nil {
		return nil, err
	}
	// Two outputs that get the same row must not give it the same idempotency key.
	at.Resume.Stage += "-" + strconv.Itoa(at.Number)
	writer, err := to.Open(context.WithoutCancel(ctx), at.Resume)
	if err != nil {
		hangUp()
		return nil, err
	}
	refusing, ok := writer.(interface {
		OnRefused(func(Outgoing, error) error)
	})
	if ok && at.Refused != nil {
		refusing.OnRefused(func(m Outgoing, reason error) error { return at.Refused(s.badRow(m, reason)) })
	}
	return output{writer, hangUp}, nil
}

func (s *Sink) badRow(m Outgoing, reason error) pipeline.BadRow {
	bad := pipeline.BadRow{File: string(m.file), Line: m.line, Stage: "write"}
	if s.AsText {
		bad.Row = batch.OfText(string(m.Body))
		bad.Reason = withKey(reason, m.Key)
	} else {
		bad.Row = batch.Value{S: string(m.Body), Kind: batch.Nested}
		bad.Reason = reason.Error()
	}
	return bad
}

type output struct {
	stream.Writer[Outgoing]
	hangUp func()
}

func (o output) Write(ctx context.Context, l *pipeline.Lane) error {
	rest := slices.Clone(l.Data) // a client holds a message until it is confirmed
	next := func() []byte {
		size, n := binary.Uvarint(rest)
		field := rest[n:][:size:size]
		rest = rest[n+len(field):]
		return field
	}
	for len(rest) > 0 {
		m := Outgoing{Key: next(), Body: next(), file: next()}
		line, n := binary.Uvarint(rest)
		m.line = int64(line)
		rest = rest[n:]
		if err := o.Writer.Write(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

func (o output) Close() error {
	defer o.hangUp()
	return o.Writer.Close()
}
