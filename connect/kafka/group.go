package kafka

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// Group reads a topic as a member of a consumer group, at least once. It
// commits a message's offset when a checkpoint covers it, and resumes from the
// group's offsets. Before it gives a partition to another member it asks for a
// checkpoint, and waits for that for up to half the client's RebalanceTimeout.
//
// Which messages a member gets is a matter of chance, so the state of a window
// or a fold is not that of the whole topic; read [Partitions] for those.
func Group(client *kgo.Client, topicName, group string, opts ...SourceOption) stream.Source[Message] {
	return groupSource{topic{client, topicName}, group, settingsOf(opts)}
}

type groupSource struct {
	topic
	group string
	sourceSettings
}

func (s groupSource) Open(ctx context.Context, resume stream.Resume) (stream.Reader[Message], error) {
	switch {
	case s.group == "":
		return nil, policy.Permanent(errors.New("the name of the Kafka group is empty"))
	case s.only != nil:
		return nil, policy.Permanent(errors.New("a Kafka group assigns the partitions itself; " +
			"Only is an option of Partitions"))
	}
	id, spans, err := s.spans(ctx)
	if err == nil && s.latest {
		err = s.pinLatest(ctx, spans)
	}
	if err != nil {
		return nil, err
	}
	r := &member{
		groupSource: s, watch: watch{topic: s.topic, id: id},
		claims: newClaims(ctx, s.name, resume.RequestCheckpoint), unread: map[int32]span{},
	}
	for i, held := range spans {
		if s.stopAtEnd && held.start < held.end {
			r.unread[int32(i)] = held
		}
	}
	oldest := kgo.NewOffset().AtStart()
	r.consumer, err = s.consumer(
		kgo.ConsumerGroup(s.group),
		kgo.ConsumeTopics(s.name), kgo.ConsumeStartOffset(oldest), kgo.ConsumeResetOffset(oldest),
		kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(),
		kgo.OnPartitionsRevoked(r.claims.handOver), kgo.OnPartitionsLost(r.claims.drop),
	)
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (s groupSource) committed(ctx context.Context) (kadm.OffsetResponses, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	offsets, err := kadm.NewClient(s.client).FetchOffsets(ctx, s.group)
	if errors.Is(err, kerr.GroupIDNotFound) {
		return nil, nil
	}
	return offsets, err
}

// A member is an open Group.
type member struct {
	groupSource
	watch    watch
	consumer *kgo.Client
	claims   *claims

	// For StopAtEnd, unread has what no member is known to have read.
	unread  map[int32]span
	checked time.Time
}

func (r *member) Read(ctx context.Context, buf []Message) (n int, position []byte, err error) {
	for position == nil && err == nil {
		if r.stopAtEnd && r.atEnd(ctx) {
			return 0, nil, io.EOF
		}
		n, position, err = r.fetch(ctx, buf)
		if position == nil && err == nil {
			err = r.idle(ctx)
		}
	}
	return n, position, err
}

// fetch returns a nil position if nothing came.
func (r *member) fetch(ctx context.Context, buf []Message) (n int, position []byte, err error) {
	defer r.consumer.AllowRebalance() // once the claims know of these records
	fetches, err := r.poll(ctx, r.consumer, len(buf), memberRecovers)
	if err != nil {
		return 0, nil, err
	}
	fetches.EachPartition(func(f kgo.FetchTopicPartition) {
		if len(f.Records) == 0 {
			return
		}
		for _, record := range f.Records {
			if !record.Attrs.IsControl() {
				buf[n].set(record)
				n++
			}
		}
		last := f.Records[len(f.Records)-1]
		position = r.claims.add(last)
		r.readUpTo(last.Partition, last.Offset+1)
	})
	return n, position, nil
}

func memberRecovers(err error) bool {
	if session, ok := errors.AsType[*kgo.ErrGroupSession](err); ok {
		return !isRefusal(session.Err)
	}
	_, truncated := errors.AsType[*kgo.ErrDataLoss](err)
	return truncated || isPassing(err)
}

func (r *member) readUpTo(partition int32, offset int64) {
	if rest, ok := r.unread[partition]; ok {
		r.unread[partition] = span{max(rest.start, offset), rest.end}
	}
}

func (r *member) atEnd(ctx context.Context) bool {
	if time.Since(r.checked) >= idleAfter {
		offsets, _ := r.committed(ctx) // the next check makes up for a failure
		for partition, at := range offsets[r.name] {
			r.readUpTo(partition, at.At)
		}
		r.checked = time.Now()
	}
	maps.DeleteFunc(r.unread, func(_ int32, rest span) bool { return rest.start >= rest.end })
	return len(r.unread) == 0
}

func (r *member) idle(ctx context.Context) error {
	about, err := r.watch.check(ctx)
	if about == nil {
		return err
	}
	for partition, rest := range r.unread {
		r.readUpTo(partition, r.pastGap(ctx, about, partition, rest.start))
	}
	return r.claims.commit(ctx, r.consumer)
}

func (r *member) Ack(ctx context.Context, position []byte) error {
	r.claims.settle(position)
	return cmp.Or(r.claims.commit(ctx, r.consumer), ctx.Err())
}

func (r *member) Close() error {
	r.claims.stopWaiting()
	r.consumer.CloseAllowingRebalance()
	return nil
}
