package custom

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/connector/message"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// Sink decodes each row's JSON as an item for what open returns.
func Sink[T any](name string, open func(context.Context, *pipeline.Job) (stream.Sink[T], error)) pipeline.Sink {
	s := &sink[T]{name: name, open: open}
	s.Connect = func(ctx context.Context, j *pipeline.Job) (stream.Sink[message.Outgoing], func(), error) {
		items, err := s.described(ctx, j)
		return decodingSink[T]{name, items}, func() {}, err
	}
	return s
}

type sink[T any] struct {
	message.Sink
	name  string
	open  func(context.Context, *pipeline.Job) (stream.Sink[T], error)
	items stream.Sink[T] // once open has been called
}

func (s *sink[T]) described(ctx context.Context, j *pipeline.Job) (_ stream.Sink[T], err error) {
	if s.items == nil {
		s.items, err = s.open(ctx, j)
	}
	if err == nil && s.items == nil {
		err = policy.Permanent(fmt.Errorf("the connector %s has given no sink", s.name))
	}
	return s.items, err
}

// Store lets a sink that can keep checkpoints do so, as it would in a Go job.
func (s *sink[T]) Store(ctx context.Context, j *pipeline.Job) (stream.Store, error) {
	items, err := s.described(ctx, j)
	store, _ := items.(stream.Store)
	return store, err
}

func (s *sink[T]) States(ctx context.Context, j *pipeline.Job) (jobstate.Store, error) {
	store, err := s.Store(ctx, j)
	if store == nil {
		return nil, err
	}
	return jobstate.Logs[stream.Log](store.OpenLog), nil
}

var _ pipeline.LogKeeper = (*sink[struct{}])(nil)

type decodingSink[T any] struct {
	name  string
	items stream.Sink[T]
}

func (s decodingSink[T]) Open(ctx context.Context, resume stream.Resume) (stream.Writer[message.Outgoing], error) {
	writer, err := s.items.Open(ctx, resume)
	if err != nil {
		return nil, err
	}
	fail := func(_ message.Outgoing, reason error) error { return policy.Permanent(reason) }
	return &decodingWriter[T]{Writer: writer, name: s.name, refused: fail}, nil
}

type decodingWriter[T any] struct {
	stream.Writer[T]
	name    string
	refused func(message.Outgoing, error) error
}

func (w *decodingWriter[T]) OnRefused(refused func(message.Outgoing, error) error) {
	w.refused = refused
	if refusing, ok := w.Writer.(interface{ OnRefused(func(T, error) error) }); ok {
		refusing.OnRefused(func(item T, reason error) error {
			object, err := encode(&item)
			if err != nil {
				return errors.Join(reason, err)
			}
			return refused(message.Outgoing{Body: object}, reason)
		})
	}
}

func (w *decodingWriter[T]) Write(ctx context.Context, m message.Outgoing) error {
	item, err := decode[T](m.Body)
	if err != nil {
		return w.refused(m,
			fmt.Errorf("the row does not fit the sink %s; shape it with select, rename or set: %w", w.name, err))
	}
	return w.Writer.Write(ctx, item)
}
