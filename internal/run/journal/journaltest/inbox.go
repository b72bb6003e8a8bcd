package journaltest

import (
	"context"
	"strings"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

func (f *fixture) send(run string, kind core.InputKind, name string) {
	f.Helper()
	f.ok(f.store.Send(f.ctx, journal.Message{Run: run, Kind: kind, Name: name}))
}

// inbox returns the names of a run's messages, with spaces between them.
func (f *fixture) inbox(run string) string {
	f.Helper()
	return names(f.read(run, journal.End).Inbox)
}

func names(messages []journal.Message) string {
	var all []string
	for _, m := range messages {
		all = append(all, m.Name)
	}
	return strings.Join(all, " ")
}

func (f *fixture) receive(store journal.Store, after int64) []journal.Message {
	f.Helper()
	messages, err := store.Receive(f.ctx, after)
	f.ok(err)
	return messages
}

var inboxTests = map[string]func(*fixture){
	"a message reaches an owner that waits": func(f *fixture) {
		f.create("a")
		sender := f.connect()
		want := journal.Message{Run: "a", Kind: core.Signal, Name: "go", Data: []byte("7"), Sent: 5}
		sent := make(chan error, 1)
		go func() { sent <- sender.Send(f.ctx, want) }()
		got := f.receive(f.store, 0)
		f.ok(<-sent)
		want.ID = got[0].ID
		equal(f, got, []journal.Message{want})
		equal(f, f.read("a", 0).Inbox, []journal.Message{want})
	},
	"an owner receives only its own messages, in order": func(f *fixture) {
		other := f.connect()
		f.ok(other.Commit([]*journal.Write{creation("theirs")}))
		f.create("a")
		f.create("b")
		f.send("a", core.Signal, "one")
		f.send("theirs", core.Signal, "foreign")
		f.send("b", core.Signal, "two")
		f.send("a", core.Signal, "three")

		all := f.receive(f.store, 0)
		equal(f, names(all), "one two three")
		equal(f, names(f.receive(f.store, all[0].ID)), "two three")
		equal(f, names(f.receive(other, 0)), "foreign")
	},
	"receiving ends with its context": func(f *fixture) {
		f.create("a")
		ctx, cancel := context.WithCancel(f.ctx)
		go cancel()
		_, err := f.store.Receive(ctx, 0)
		f.refused(err, context.Canceled)
	},
	"a write consumes messages up to an id, which never comes again": func(f *fixture) {
		lease := f.create("a")
		f.create("b")
		f.send("b", core.Signal, "foreign")
		f.send("a", core.Signal, "one")
		f.send("a", core.Signal, "two")
		inbox := f.read("a", 0).Inbox
		lease = f.commit(&journal.Write{Lease: lease, Consumed: inbox[0].ID})
		equal(f, f.inbox("a"), "two")
		equal(f, f.inbox("b"), "foreign")

		f.commit(&journal.Write{Lease: lease, Consumed: inbox[1].ID})
		f.send("a", core.Signal, "three")
		equal(f, names(f.receive(f.store, inbox[1].ID)), "three")
	},
	"a decision takes one answer": func(f *fixture) {
		f.create("a")
		f.send("a", core.Signal, "ship")
		f.send("a", core.Decide, "ship")
		f.refused(f.store.Send(f.ctx, journal.Message{Run: "a", Kind: core.Decide, Name: "ship"}), journal.ErrAnswered)
		f.send("a", core.Decide, "pay")
		f.send("a", core.Signal, "ship")
		equal(f, f.inbox("a"), "ship ship pay ship")
	},
	"a finished run keeps only its signals, and takes no more": func(f *fixture) {
		lease := f.create("a")
		f.send("a", core.Decide, "answer")
		f.send("a", core.Signal, "signal")
		f.send("a", core.Cancel, "cancel")
		f.end(lease, core.Broken, 5)
		f.refused(f.store.Send(f.ctx, journal.Message{Run: "a", Kind: core.Signal, Name: "late"}), core.ErrFinished)
		equal(f, f.inbox("a"), "signal")
	},
}
