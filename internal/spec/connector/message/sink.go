package message

import (
	"context"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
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
	e := &encoder{sink: s}
	if s.Key != "" {
		e.key = batch.NewRef(s.Key)
	}
	return e
}

// An encoder appends the key, the body and the row's file, each after its length, and then its line.
type encoder struct {
	sink *Sink
	key  *batch.Ref
	body []byte
}

func (e *encoder) Append(dst []byte, t *batch.Table) (_ []byte, failures []batch.Failure) {
	var keys batch.Vector = new(batch.Constant)
	var err error
	if e.key != nil {
		keys, err = e.key.In(t, t.Rows)
		if err != nil {
			return dst, []batch.Failure{{Row: t.Rows[0], Err: err}}
		}
	}
	for run := range t.Spelt {
		for _, i := range run.Rows {
			e.body, err = e.appendBody(e.body[:0], run, i)
			if err != nil {
				failures = append(failures, batch.Failure{Row: i, Err: err})
				continue
			}
			dst = appendField(appendField(appendField(dst, keys.At(i).String()), e.body), run.Shape.File)
			dst = binary.AppendUvarint(dst, uint64(t.Lines[i]))
		}
	}
	return dst, failures
}

func appendField[Bytes string | []byte](dst []byte, field Bytes) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

func (e *encoder) appendBody(dst []byte, run batch.Run, row int32) ([]byte, error) {
	if !e.sink.AsText {
		return appendObject(dst, run, row)
	}
	if len(run.Columns) == 1 {
		return append(dst, run.Columns[0].Texts[row]...), nil
	}
	if key := run.Shape.Index(e.sink.Key); e.key != nil && key >= 0 && len(run.Columns) == 2 {
		return append(dst, run.Columns[1-key].Texts[row]...), nil
	}
	return dst, batch.Mistakef("format: text sends one column, and the rows have %s; select one, or use format: json",
		strings.Join(run.Shape.Names, ", "))
}

func appendObject(dst []byte, run batch.Run, row int32) (_ []byte, err error) {
	dst = append(dst, '{')
	for place, column := range run.Columns {
		if place > 0 {
			dst = append(dst, ',')
		}
		dst = append(batch.AppendJSONString(dst, run.Shape.Names[place]), ':')
		dst, err = batch.AppendJSON(dst, column.Kinds[row], column.Texts[row])
		if err != nil {
			return dst, err
		}
	}
	return append(dst, '}'), nil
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

func (s *Sink) badRow(m Outgoing, reason error) batch.BadRow {
	bad := batch.BadRow{File: string(m.file), Line: m.line, Stage: "write"}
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
