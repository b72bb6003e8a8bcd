// Package temporal runs workflows on a Temporal cluster, so that their steps
// spread over the workers of a task queue.
//
// A run is a Temporal workflow that drives the same state machine as the
// embedded engine, and each call of a step's code is an activity. The run's
// journal is kept in the workflow's history, so reading and steering a run need
// neither its code nor a worker.
//
// An engine becomes a worker once it has code to run: when it is opened with
// workflows to register or the option that loads files, or starts a run. All
// workers of a queue should have the same workflows. See docs/scaling-out.md.
package temporal

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/workflow"
)

// An Option configures the back end.
type Option func(*settings) error

type settings struct {
	client     client.Client
	queue      string
	converter  converter.DataConverter
	dir        string
	clientOnly bool
	pace       pace
	onStopped  func(error)
}

// ClientOnly makes engines start, read and steer runs, and leave all steps to workers.
func ClientOnly() Option {
	return func(s *settings) error {
		s.clientOnly = true
		return nil
	}
}

// OnWorkerStopped has f called when an engine's worker has stopped for good, as
// Temporal's SDK does once the cluster has refused its polls for two minutes: the
// namespace is gone, say. It is not called for Close, or while the cluster is away.
//
// With or without this option, the engine then ends its steps, and its methods and
// those of its runs return the reason, wrapped with [workflow.ErrClosed].
func OnWorkerStopped(f func(error)) Option {
	return func(s *settings) error {
		if f == nil {
			return errors.New("the function given to OnWorkerStopped is nil")
		}
		s.onStopped = f
		return nil
	}
}

// CheckpointDir names a directory that every worker reaches, for the
// checkpoints of streams that have no SQL sink. Without it those are refused.
func CheckpointDir(path string) Option {
	return func(s *settings) (err error) {
		if path == "" {
			return errors.New("the path given to CheckpointDir is empty")
		}
		s.dir, err = filepath.Abs(path)
		return err
	}
}

// HeartbeatTimeout sets how long a worker may be silent before its steps go to
// another, for the runs that are started here. The default is 30 seconds.
func HeartbeatTimeout(d time.Duration) Option {
	return func(s *settings) error {
		s.pace.Heartbeat = d
		if d < time.Second {
			return fmt.Errorf("the heartbeat timeout must be at least 1s, not %v", d)
		}
		return nil
	}
}

// HistoryEvents sets the length of history at which the runs that are started
// here continue as new. The default is 10,000 events.
func HistoryEvents(n int) Option {
	return func(s *settings) error {
		s.pace.Events = n
		if n < 1 || n > 40_000 {
			return fmt.Errorf("HistoryEvents takes 1 to 40000, as Temporal ends a workflow at 51200, not %d", n)
		}
		return nil
	}
}

// DataConverter must repeat the client's own if that is not the default, as
// with encryption. The back end reads histories with it.
func DataConverter(c converter.DataConverter) Option {
	return func(s *settings) error {
		s.converter = c
		if c == nil {
			return errors.New("the converter given to DataConverter is nil")
		}
		return nil
	}
}

// Connect returns the back end on a task queue in the client's namespace. Each
// queue has its own runs and stored workflows, and is for Millrace alone. Close
// the client after the engines.
func Connect(c client.Client, queue string, opts ...Option) (*workflow.Backend, error) {
	if c == nil {
		return nil, errors.New("the back end needs a client, such as one from client.Dial")
	}
	if queue == "" || len(queue) > 200 || strings.ContainsAny(queue, `/\"'`+core.ChildMark) {
		return nil, fmt.Errorf(`%q cannot name the task queue; use 1 to 200 bytes without quotes, slashes or "~"`, queue)
	}
	s := settings{
		client: c, queue: queue, converter: converter.GetDefaultDataConverter(), pace: pace{30 * time.Second, 10_000},
	}
	for _, opt := range opts {
		if err := opt(&s); err != nil {
			return nil, err
		}
	}
	return (*workflow.Backend)(backend.NewBackend(func(ctx context.Context, config *backend.Config) (backend.Driver, error) {
		return open(ctx, s, config)
	})), nil
}
