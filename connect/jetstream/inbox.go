package jetstream

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// fetchWait is how long a request for messages stays open, and so how soon one lost with a connection is renewed.
const fetchWait = 2 * time.Second

// An inbox holds a shared consumer's messages from their arrival to their acknowledgement.
//
// A position counts the messages read, and means something only to the inbox
// that gave it. After a crash the server sends again what was not acknowledged.
type inbox struct {
	session []byte
	// Each holds at most one note.
	arrived, taken chan struct{}

	mu       sync.Mutex
	messages []jetstream.Msg
	read     int    // how many of messages have been read
	acked    uint64 // how many came before messages
	// ahead is how many to fetch at once. It follows the size of the job's
	// reads, so that a slow job leaves messages to other processes.
	ahead int
}

func newInbox() *inbox {
	return &inbox{session: []byte("\x00" + rand.Text()), arrived: make(chan struct{}, 1), taken: make(chan struct{}, 1)}
}

func notify(note chan struct{}) {
	select {
	case note <- struct{}{}:
	default:
	}
}

// fill fetches until ctx ends. It leaves it to the reader to find out why fetches fail.
func (in *inbox) fill(ctx context.Context, consumer jetstream.Consumer) {
	config := consumer.CachedInfo().Config
	for ctx.Err() == nil {
		count := in.room()
		if count == 0 {
			select {
			case <-in.taken:
			case <-ctx.Done():
			}
			continue
		}
		count = min(count, cmp.Or(config.MaxRequestBatch, count))
		if err := in.fetch(ctx, consumer, count, min(fetchWait, cmp.Or(config.MaxRequestExpires, fetchWait))); err != nil {
			_ = sleep(ctx, 100*time.Millisecond)
		}
	}
}

func (in *inbox) room() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.messages)-in.read >= in.ahead {
		return 0
	}
	return in.ahead
}

func (in *inbox) fetch(ctx context.Context, consumer jetstream.Consumer, count int, wait time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	batch, err := consumer.Fetch(count, jetstream.FetchContext(ctx))
	if err != nil {
		return err
	}
	for msg := range batch.Messages() {
		in.mu.Lock()
		in.messages = append(in.messages, msg)
		in.mu.Unlock()
		notify(in.arrived)
	}
	return batch.Error()
}

// take does not wait.
func (in *inbox) take(buf []Message) (n int, position []byte, err error) {
	in.mu.Lock()
	n = min(len(buf), len(in.messages)-in.read)
	taken := in.messages[in.read:][:n]
	in.read, in.ahead = in.read+n, 8*len(buf)
	position = binary.AppendUvarint(slices.Clip(in.session), in.acked+uint64(in.read))
	in.mu.Unlock()
	notify(in.taken)
	for i, msg := range taken {
		if _, err := buf[i].set(msg); err != nil {
			return 0, nil, err
		}
	}
	return n, position, nil
}

// unacknowledged counts the messages that were read and wait for a checkpoint.
func (in *inbox) unacknowledged() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.read
}

// acknowledge ignores failures, which only make the server send a message again.
func (in *inbox) acknowledge(ctx context.Context, position []byte, conn *nats.Conn) {
	rest, ours := bytes.CutPrefix(position, in.session)
	covered, _ := binary.Uvarint(rest)
	in.mu.Lock()
	if !ours || covered <= in.acked {
		in.mu.Unlock()
		return
	}
	count := int(covered - in.acked)
	done := in.messages[:count]
	in.messages = slices.Clone(in.messages[count:])
	in.read = in.read - count
	in.acked = covered
	in.mu.Unlock()
	for _, msg := range done[:count-1] {
		_ = msg.Ack()
	}
	if last := done[count-1]; conn.IsConnected() {
		ctx, cancel := context.WithTimeout(ctx, answerLimit)
		defer cancel()
		_ = last.DoubleAck(ctx) // once it is answered, the server has the others too
	} else {
		_ = last.Ack()
	}
}

// keepAlive tells the server that the messages older than one tick are being worked on.
func (in *inbox) keepAlive(ctx context.Context, every time.Duration) {
	var seen uint64 // how many messages had come by the tick before
	for sleep(ctx, every) == nil {
		in.mu.Lock()
		old := in.messages[:max(seen, in.acked)-in.acked]
		seen = in.acked + uint64(len(in.messages))
		in.mu.Unlock()
		for _, msg := range old {
			_ = msg.InProgress()
		}
	}
}

// giveBack lets others have the messages at once, rather than after their time-out.
func (in *inbox) giveBack(conn *nats.Conn) {
	for _, msg := range in.messages {
		_ = msg.Nak()
	}
	if len(in.messages) > 0 && conn.IsConnected() {
		_ = conn.FlushTimeout(answerLimit)
	}
}
