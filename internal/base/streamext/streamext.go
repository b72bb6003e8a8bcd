// Package streamext has what the stream runtime and the built-in connectors tell
// each other beyond the public interfaces, which are kept for good and so kept small.
package streamext

import (
	"context"
	"io"

	"github.com/millrace/millrace/internal/base/jobstate"
)

// A FileSink is a sink that may make files. Such sinks commit last, since a
// rename hardly ever fails and cannot be taken back.
type FileSink interface {
	// Makes reports whether a path is one that the sink writes.
	Makes(path string) bool
	// WorkingPrefix returns how the absolute paths of a job's hidden files begin, or "".
	WorkingPrefix(job string) string
}

type sinksKey struct{}

// WithSinks lets the sources that are opened with the context call [IsOutput].
func WithSinks(ctx context.Context, sinks []FileSink) context.Context {
	return context.WithValue(ctx, sinksKey{}, sinks)
}

// IsOutput reports whether the job that opens a source also writes a path.
func IsOutput(ctx context.Context, path string) bool {
	sinks, _ := ctx.Value(sinksKey{}).([]FileSink)
	for _, sink := range sinks {
		if sink.Makes(path) {
			return true
		}
	}
	return false
}

// An Abbreviator is a reader whose positions are too long to give with each
// batch. Read gives short ones, and only those that are stored are written out.
type Abbreviator interface {
	// WholePosition returns a position from which the source can be opened. It
	// returns one that is whole as it is. It may overlap Read, and follow Close.
	WholePosition(position []byte) []byte
}

// WholePosition returns a position of a reader, which may be an [Abbreviator], that is fit for storing.
func WholePosition(reader io.Closer, position []byte) []byte {
	if abbreviator, ok := reader.(Abbreviator); ok {
		return abbreviator.WholePosition(position)
	}
	return position
}

// An Origin names the workflow step that runs a job.
type Origin struct {
	Run, Step string
	// Instance differs between two runs that had the same id, in two journals or
	// in one that lost the first.
	Instance string
	// Warn adds a warning to the run.
	Warn func(text string)
}

// An Originator is a log that belongs to a workflow step.
type Originator interface{ Origin() Origin }

type originKey struct{}

// WithOrigin tells a sink that keeps a job's log where the job comes from.
func WithOrigin(ctx context.Context, origin Origin) context.Context {
	return context.WithValue(ctx, originKey{}, origin)
}

// OriginOf returns what [WithOrigin] was given, or the zero value.
func OriginOf(ctx context.Context) Origin {
	origin, _ := ctx.Value(originKey{}).(Origin)
	return origin
}

// An IncrementalSource may remember between runs what it has given. Its Open then finds a [jobstate.State] in the context.
type IncrementalSource interface {
	// StateTraits returns nil if this one does not.
	StateTraits() *jobstate.Traits
}

// A TableSink says what becomes of the rows that are there already.
type TableSink interface {
	Upserts() bool
	Replaces() bool
}
