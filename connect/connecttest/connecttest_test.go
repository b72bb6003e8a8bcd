package connecttest

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/millrace/millrace/stream"
)

var numbers = []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}

// counter is a source of numbers, which has the bug that it names.
type counter struct {
	bug  string
	next int
}

func (c counter) Open(_ context.Context, resume stream.Resume) (stream.Reader[int], error) {
	if resume.Saved != nil && c.bug != "starts again" {
		c.next = int(resume.Saved[0])
	}
	if resume.Saved != nil && c.bug == "skips one" {
		c.next++
	}
	return &c, nil
}

func (c *counter) Read(_ context.Context, buf []int) (int, []byte, error) {
	n := copy(buf, numbers[c.next:])
	switch c.next += n; {
	case n == 0:
		return 0, nil, io.EOF
	case c.bug == "has no position":
		return n, nil, nil
	}
	return n, []byte{byte(c.next)}, nil
}

func (c *counter) Ack(context.Context, []byte) error { return nil }
func (c *counter) Close() error                      { return nil }

// list is an exactly-once sink, but for the bug that it names.
type list struct {
	bug            string
	durable, shown []int
	buffered       []int
}

func (l *list) Open(_ context.Context, resume stream.Resume) (stream.Writer[int], error) {
	if l.buffered = nil; l.bug != "keeps the tail" {
		l.durable = l.durable[:append(resume.Saved, 0)[0]]
	}
	return l, nil
}

func (l *list) Write(_ context.Context, n int) error {
	l.buffered = append(l.buffered, n)
	return nil
}

func (l *list) Prepare(context.Context, bool) ([]byte, error) {
	if l.bug != "prepares nothing" {
		l.flush()
	}
	return []byte{byte(len(l.durable))}, nil
}

func (l *list) flush() { l.durable, l.buffered = append(l.durable, l.buffered...), nil }

func (l *list) Commit(context.Context) error {
	l.flush()
	l.shown = slices.Clone(l.durable)
	return nil
}

func (l *list) Close() error {
	if l.bug == "publishes on Close" {
		return l.Commit(context.Background())
	}
	return nil
}

func (l *list) published() []int { return l.shown }

func TestSoundConnectorsPass(t *testing.T) {
	t.Run("source", Source[int]{Items: numbers, New: func(*testing.T) stream.Source[int] { return counter{} }}.Test)
	t.Run("sink", Sink[int]{Items: numbers, New: func(*testing.T) (stream.Sink[int], func() []int) {
		l := &list{}
		return l, l.published
	}}.Test)
	t.Run("store", Store{New: func(t *testing.T) stream.Store { return stream.Dir(t.TempDir()) }}.Test)
}

func wantFinding(t *testing.T, bug string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("a connector that %s: got %v, want %q", bug, err, want)
	}
}

func TestBugsInSourcesAreFound(t *testing.T) {
	kit := Source[int]{Items: numbers}
	for bug, want := range map[string]string{"starts again": "repeated", "skips one": "lost", "has no position": "no position"} {
		wantFinding(t, bug, kit.resumes(t.Context(), counter{bug: bug}, 5), want)
	}
	kit.Endless = true
	wantFinding(t, "ends", kit.readsAll(t.Context(), counter{}, 3), "must end with its context's error")
}

func TestBugsInSinksAreFound(t *testing.T) {
	for bug, want := range map[string]string{"keeps the tail": "repeated", "prepares nothing": "lost", "publishes on Close": "no checkpoint covers"} {
		synctest.Test(t, func(t *testing.T) {
			var found error
			for _, at := range moments() {
				l := &list{bug: bug}
				found = errors.Join(found, Sink[int]{Items: numbers}.survives(t.Context(), l, l.published, stream.Dir(t.TempDir()), at))
			}
			wantFinding(t, bug, found, want)
		})
	}
}
