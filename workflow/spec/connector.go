package spec

import (
	"context"
	"fmt"
	"reflect"

	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/spec/connector/custom"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// Source adds a connector that a stream step or a lookup can read from. Its
// settings are the fields of P, as for [Action]. Open is called for each attempt
// of a step, and each item becomes a row by way of its JSON, which must be an object.
// An item that has no such JSON is a bad row.
//
// A step goes on from the source's position after a crash. If the source gives
// none, or returns [stream.ErrCannotRewind], the step can only start afresh.
// A Source and a [Sink] may have the same name.
func Source[P, T any](name string, open func(context.Context, P) (stream.Source[T], error), opts ...ActionOption) Option {
	return func(c *compile.Config) error {
		a, err := declare[P, T](name, open != nil, opts)
		if err != nil {
			return fmt.Errorf("source %q: %w", name, err)
		}
		source := func(_ *step.Parser, settings *yamlnode.Node) pipeline.Source {
			return custom.Source(name, decl.NamesOf(fieldsOf(reflect.TypeFor[T]())), withSettings(a, settings, open))
		}
		c.Connectors = append(c.Connectors,
			step.Connector{Name: name, Description: a.Description, SourceKeys: keysOf(a), Source: source})
		return nil
	}
}

// Sink adds a connector that a stream step can write to; see [Source]. Each row
// is decoded as a T from its JSON. A row that does not fit, has a column that T
// lacks, would lose a null or a digit, or is refused by the writer is a bad row.
//
// The sink takes part in checkpoints as it would in a Go job, and keeps them if it is a [stream.Store].
func Sink[P, T any](name string, open func(context.Context, P) (stream.Sink[T], error), opts ...ActionOption) Option {
	return func(c *compile.Config) error {
		a, err := declare[P, T](name, open != nil, opts)
		if err != nil {
			return fmt.Errorf("sink %q: %w", name, err)
		}
		sink := func(_ *step.Parser, settings *yamlnode.Node) pipeline.Sink {
			return custom.Sink(name, withSettings(a, settings, open))
		}
		c.Connectors = append(c.Connectors, step.Connector{
			Name: name, Description: a.Description, SinkKeys: keysOf(a), Sink: sink,
			SendsKeys: true, // for all we know, so a fresh retry warns
		})
		return nil
	}
}

// keysOf returns nil only if any keys pass.
func keysOf(a *action.Action) []decl.Key {
	if a.Open {
		return nil
	}
	return append([]decl.Key{}, a.Params...)
}

// withSettings decodes a connector's settings when its step runs, by which time their templates are filled.
func withSettings[P, C any](
	a *action.Action, settings *yamlnode.Node, open func(context.Context, P) (C, error),
) func(context.Context, *pipeline.Job) (C, error) {
	return func(ctx context.Context, j *pipeline.Job) (opened C, _ error) {
		var p P
		if err := decodeParams(a, &action.Call{Params: settings}, &p); err != nil {
			return opened, policy.Permanent(fmt.Errorf("%s: the settings of %s: %w", settings.Pos, a.Name, err))
		}
		return open(context.WithValue(ctx, callKey{}, Call{Dir: j.Env.Dir}), p)
	}
}
