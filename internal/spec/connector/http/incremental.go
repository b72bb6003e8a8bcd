package http

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/base/httpx"
	"github.com/millrace/millrace/internal/data/incremental"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/connector/message"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/stream"
)

func (s *httpSource) readIncremental(p *step.Parser, n *yamlnode.Node) {
	options, key := p.Cursor(n)
	if options == nil {
		return
	}
	s.unordered = &incremental.Unordered{Options: *options, Key: key}
	var address, query string
	if url := n.Get("url"); url != nil {
		address, query, _ = strings.Cut(url.Text, "?")
	}
	address = incremental.BareAddress(address)
	p.SetIncrement(n, pipeline.Increment{
		Subject: address, Settings: query + string(n.Get("query").AppendJSON(nil)),
		Traits: incremental.Traits(fmt.Sprintf("the member %q of %s", options.Cursor, address)), Cursor: options,
	})
}

// newItems takes pages whose templates have been given the cursor.
func (s *httpSource) newItems(j *pipeline.Job, pages stream.Source[json.RawMessage]) pipeline.Input {
	s.unordered.State, _ = j.State()
	s.unordered.Since = func(ctx context.Context, _ incremental.Value, resume stream.Resume) (stream.Reader[json.RawMessage], error) {
		return pages.Open(ctx, resume)
	}
	s.unordered.Warn = func(text string) { j.Say(text, true) }
	if j.UpsertsUnsorted(s.unordered.Cursor) {
		s.unordered.OutOfOrder = func(key, cursor, higher string) { j.Say(s.outOfOrder(key, cursor, higher), true) }
	}
	return &message.Input[incremental.Item]{
		Source: s.unordered, HangUp: s.client.CloseIdleConnections,
		Unwrap: func(item *incremental.Item) ([]byte, int32, int64) { return item.JSON, 0, 0 },
		Flaw:   func(item *incremental.Item) error { return item.Flaw },
		Origin: func(int32) string { return httpx.Show(s.url) },
	}
}

func (s *httpSource) outOfOrder(key, cursor, higher string) string {
	name := s.unordered.Cursor
	cure := fmt.Sprintf("the stage sort: [%q]", name)
	if strings.Contains(name, ".") {
		cure = "a sort stage on that, after a set stage that makes a column of it"
	}
	return fmt.Sprintf("the item %s has come with %s %s after it came with %s, and an upsert keeps the last, which is the older; "+
		"to keep the newest, add %s, and load the items again with millrace state reset", key, name, cursor, higher, cure)
}
