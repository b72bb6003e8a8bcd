package pipeline

import (
	"context"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/stream"
)

// An outgoing message is what a row becomes.
type outgoing struct {
	key, body []byte
	// file and line say where the row was read, in case it is refused.
	file []byte
	line int64
}

// MarshalJSON gives the body, which is all that a request has.
func (m outgoing) MarshalJSON() ([]byte, error) { return m.body, nil }

// A messageSink sends each row as a message.
type messageSink struct {
	connect func(*job) (_ stream.Sink[outgoing], hangUp func(), _ error)
	key     string // a column, or ""
	asText  bool
	slow    bool // a message takes a round trip
}

func (s *messageSink) needsColumns() bool { return false }

func (s *messageSink) encoder(*job, []string) encoder {
	e := &messageEncoder{sink: s, json: format.NewEncoder(format.JSONL, nil, format.WriteOptions{})}
	if s.key != "" {
		e.key = batch.NewColumn(s.key)
	}
	return e
}

// A messageEncoder appends the key, the body and the row's file, each after its length, and then its line.
type messageEncoder struct {
	sink    *messageSink
	key     *batch.Column
	json    *format.Encoder
	scratch []byte
}

func (e *messageEncoder) Append(dst []byte, r *batch.Row) ([]byte, error) {
	var key batch.Value
	var err error
	if e.key != nil {
		if key, err = e.key.Get(r); err != nil {
			return dst, err
		}
	}
	e.scratch = key.AppendText(e.scratch[:0])
	out := appendField(dst, e.scratch)
	if e.scratch, err = e.appendBody(e.scratch[:0], r); err != nil {
		return dst, err
	}
	out = appendField(out, e.scratch)
	out = appendField(out, r.Shape.File)
	return binary.AppendUvarint(out, uint64(r.Line)), nil
}

func appendField[Bytes string | []byte](dst []byte, field Bytes) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

func (e *messageEncoder) appendBody(dst []byte, r *batch.Row) ([]byte, error) {
	if !e.sink.asText {
		line, err := e.json.Append(dst, r)
		return line[:max(len(line)-1, 0)], err
	}
	if len(r.Values) == 1 {
		return r.Values[0].AppendText(dst), nil
	}
	if key := r.Shape.Index(e.sink.key); e.key != nil && key >= 0 && len(r.Values) == 2 {
		return r.Values[1-key].AppendText(dst), nil
	}
	return dst, batch.Mistakef("format: text sends one column, and the rows have %s; select one, or use format: json", strings.Join(r.Shape.Names, ", "))
}

func (s *messageSink) open(ctx context.Context, j *job, at opening) (output, error) {
	to, hangUp, err := s.connect(j)
	if err != nil {
		return nil, err
	}
	// Two outputs that get the same row must not give it the same idempotency key.
	at.resume.Stage += "-" + strconv.Itoa(slices.Index(j.sinks(), sink(s)))
	writer, err := to.Open(context.WithoutCancel(ctx), at.resume)
	if err != nil {
		hangUp()
		return nil, err
	}
	refusing, ok := writer.(interface {
		OnRefused(func(outgoing, error) error)
	})
	if ok && at.refused != nil {
		refusing.OnRefused(func(m outgoing, reason error) error { return at.refused(s.badRow(m, reason)) })
	}
	return messageOutput{writer, hangUp}, nil
}

func (s *messageSink) badRow(m outgoing, reason error) badRow {
	bad := badRow{file: string(m.file), line: m.line, stage: "write"}
	if s.asText {
		bad.row, bad.reason = batch.OfText(string(m.body)), withKey(reason, m.key)
	} else {
		bad.row, bad.reason = batch.Value{S: string(m.body), Kind: batch.Nested}, reason.Error()
	}
	return bad
}

type messageOutput struct {
	stream.Writer[outgoing]
	hangUp func()
}

func (o messageOutput) Write(ctx context.Context, l *lane) error {
	rest := slices.Clone(l.data) // a client holds a message until it is confirmed
	next := func() []byte {
		size, n := binary.Uvarint(rest)
		field := rest[n:][:size:size]
		rest = rest[n+len(field):]
		return field
	}
	for len(rest) > 0 {
		m := outgoing{key: next(), body: next(), file: next()}
		line, n := binary.Uvarint(rest)
		m.line, rest = int64(line), rest[n:]
		if err := o.Writer.Write(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

func (o messageOutput) Close() error {
	defer o.hangUp()
	return o.Writer.Close()
}

// sendsSlowly reports whether each row, or batch of rows, waits for an answer.
func (j *job) sendsSlowly() bool {
	return slices.ContainsFunc(j.branches, func(b branch) bool {
		to, ok := b.to.(*messageSink)
		return ok && to.slow
	})
}
