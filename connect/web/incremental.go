package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/millrace/millrace/internal/base/httpx"
	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/data/incremental"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// Incremental has [Pages] give only the items that earlier runs of its job have not, in whatever order they come.
// The cursor names a JSON member that grows as items are added or changed, such as "updated_at". The key names the
// members that tell apart items with the same cursor, such as "id". Unless parameter is empty, it names the query
// parameter that asks the server for the items from a cursor on, that one included. An item without a cursor fails the job.
//
// The job needs [stream.Checkpoint], and its [stream.JobName] names the state.
func Incremental(cursor, parameter string, key ...string) Option {
	return Option{"Incremental", "Pages", func(s *settings) error {
		s.cursor.Cursor, s.since, s.key = cursor, parameter, key
		if cursor == "" {
			return errors.New("it needs the name of the cursor")
		}
		return nil
	}}
}

// Initial gives the least cursor that the first run of an [Incremental] source reads, such as "2026-01-01T00:00:00Z".
func Initial(value string) Option {
	return Option{"Initial", "Pages", func(s *settings) error {
		s.cursor.Initial = incremental.NewValue(value, false)
		return s.cursor.Initial.Check()
	}}
}

// Lag has an [Incremental] source read so far back again, for items that show late: a duration
// if the cursor is a time, and otherwise a number. Each sink must be a table that they are upserted into.
func Lag[T time.Duration | int | int64](back T) Option {
	return Option{"Lag", "Pages", func(s *settings) error {
		s.cursor.Lag = incremental.LagOf(back)
		return nil
	}}
}

// StateTraits is called by the stream.
func (s pageSource[T]) StateTraits() *jobstate.Traits {
	settings, _ := settingsFor("Pages", s.opts) // Open reports a mistake
	if settings.cursor.Cursor == "" {
		return nil
	}
	return incremental.Traits(fmt.Sprintf("the member %q of %s", settings.cursor.Cursor, incremental.BareAddress(s.url)))
}

func openNewItems[T any](ctx context.Context, e *endpoint, resume stream.Resume) (stream.Reader[T], error) {
	if e.cursor.Cursor == "" {
		return nil, policy.Permanent(errors.New("the options Initial and Lag need Incremental, which names the cursor"))
	}
	source := &incremental.Unordered{Options: e.cursor, Key: e.key, State: jobstate.Of(ctx), Warn: e.warn}
	if source.State == nil {
		return nil, policy.Permanent(incremental.ErrWrapped)
	}
	source.Since = func(_ context.Context, least incremental.Value, resume stream.Resume) (stream.Reader[json.RawMessage], error) {
		if e.since != "" && least.Text != "" {
			e.url = withQuery(e.url, map[string]string{e.since: least.Text})
		}
		return openPages[json.RawMessage](e, resume)
	}
	items, err := source.Open(ctx, resume)
	if err != nil {
		return nil, err
	}
	return &newItems[T]{Reader: items, place: httpx.Show(e.url)}, nil
}

type newItems[T any] struct {
	stream.Reader[incremental.Item]
	place string
}

// Read gives nothing of a batch with a bad item, since its position is after all of them.
func (r *newItems[T]) Read(ctx context.Context, buf []T) (int, []byte, error) {
	items := make([]incremental.Item, len(buf))
	n, position, err := r.Reader.Read(ctx, items)
	clear(buf[:n])
	for i, item := range items[:n] {
		if flaw := cmp.Or(item.Flaw, decodeItem(item.JSON, &buf[i])); flaw != nil {
			return 0, nil, policy.Permanent(fmt.Errorf("an item of %s: %w", r.place, flaw))
		}
	}
	return n, position, err
}

func (r *newItems[T]) WholePosition(position []byte) []byte {
	return streamext.WholePosition(r.Reader, position)
}
