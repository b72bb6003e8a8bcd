package stream

import (
	"context"
	"errors"
	"sync"
)

// FromChan streams what is sent on ch until it is closed. It takes one item at
// a time, so those that the job does not need stay in the channel. It cannot
// resume.
func FromChan[T any](ch <-chan T, opts ...Option) Stream[T] {
	n := newNode("chan", opts, 0)
	n.require(ch != nil, "its channel is nil")
	return channelSource(n, ch)
}

func channelSource[T any](n *node, ch <-chan T) Stream[T] {
	return streamOf[T](n, func(s *stage) {
		s.refuseCheckpoints()
		push := output[T](s)
		s.backlog = func() (int, int) { return len(ch), cap(ch) }
		s.lane.main = func() { receive(s, ch, push) }
	})
}

// receive is the life of a source that reads a channel.
func receive[T any](s *stage, ch <-chan T, push func(T) bool) {
	l := s.lane
	owed := -1 // once the job drains, how many of the channel's items are still to take
	for l.attend() {
		if owed < 0 && l.draining() {
			owed = len(ch)
		}
		var item T
		open := false
		if owed != 0 {
			select {
			case item, open = <-ch:
			default:
				if owed > 0 {
					break // another receiver took them
				}
				l.publish()
				select {
				case item, open = <-ch:
				case <-l.wake:
					continue
				}
			}
		}
		if !open {
			s.endSource()
			return
		}
		if owed > 0 {
			owed--
		}
		if !push(item) {
			return
		}
	}
}

// ErrInboxClosed is the error of sending to an [Inbox] that is closed.
var ErrInboxClosed = errors.New("the inbox is closed")

// An Inbox lets any number of goroutines feed a stream. Unlike a channel it
// may be closed at any time and by anyone, and no item that it accepted is
// lost by that.
type Inbox[T any] struct {
	items   chan T
	closing chan struct{}
	once    sync.Once
	sending sync.RWMutex // keeps items open while a Send is under way
}

// NewInbox returns an inbox with room for size items. It panics if size is negative.
func NewInbox[T any](size int) *Inbox[T] {
	return &Inbox[T]{items: make(chan T, size), closing: make(chan struct{})}
}

// Send adds an item, and waits while the inbox is full. It returns
// [ErrInboxClosed] or the context's error if the item was not taken.
func (b *Inbox[T]) Send(ctx context.Context, item T) error {
	b.sending.RLock()
	defer b.sending.RUnlock()
	if b.closed() {
		return ErrInboxClosed
	}
	if b.offer(item) {
		return nil
	}
	select {
	case b.items <- item:
		return nil
	case <-b.closing:
		return ErrInboxClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// TrySend adds an item unless the inbox is full or closed, and reports whether it did.
func (b *Inbox[T]) TrySend(item T) bool {
	b.sending.RLock()
	defer b.sending.RUnlock()
	return !b.closed() && b.offer(item)
}

func (b *Inbox[T]) offer(item T) bool {
	select {
	case b.items <- item:
		return true
	default:
		return false
	}
}

func (b *Inbox[T]) closed() bool {
	select {
	case <-b.closing:
		return true
	default:
		return false
	}
}

// Close ends the stream after the items that are in the inbox.
func (b *Inbox[T]) Close() {
	b.once.Do(func() {
		close(b.closing)
		b.sending.Lock()
		defer b.sending.Unlock()
		close(b.items)
	})
}

// FromInbox streams what is sent to inbox until it is closed. It cannot resume.
func FromInbox[T any](inbox *Inbox[T], opts ...Option) Stream[T] {
	n := newNode("inbox", opts, 0)
	if inbox == nil || inbox.items == nil {
		n.refuse(errors.New("its inbox was not made by NewInbox"))
		inbox = new(Inbox[T])
	}
	return channelSource[T](n, inbox.items)
}
