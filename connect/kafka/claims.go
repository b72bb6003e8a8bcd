package kafka

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace/millrace/policy"
)

// claims tracks a group member's records from Read to the commit of their offsets.
//
// A position counts marks, and means something only to the reader that gave it:
// after a crash the partitions may be another's, whose offsets must stand.
type claims struct {
	topic       string
	request     func()
	waiting     context.Context // ends when no more checkpoints can come
	stopWaiting context.CancelFunc
	session     []byte

	// committing keeps commits in order, and a partition from leaving in the midst of one.
	committing sync.Mutex

	mu    sync.Mutex
	count uint64
	marks []mark                    // not yet covered by a checkpoint
	safe  map[int32]kgo.EpochOffset // covered, but not yet committed
}

// A mark is where a run of records ended.
type mark struct {
	number    uint64
	partition int32
	next      kgo.EpochOffset
}

func newClaims(ctx context.Context, topic string, requestCheckpoint func()) *claims {
	c := &claims{
		topic: topic, request: requestCheckpoint, session: []byte("\x00" + rand.Text()), safe: map[int32]kgo.EpochOffset{},
	}
	c.waiting, c.stopWaiting = context.WithCancel(ctx)
	return c
}

// add returns the position after a record.
func (c *claims) add(last *kgo.Record) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count++
	next := kgo.EpochOffset{Epoch: last.LeaderEpoch, Offset: last.Offset + 1}
	c.marks = append(c.marks, mark{c.count, last.Partition, next})
	return binary.AppendUvarint(slices.Clip(c.session), c.count)
}

// settle notes that a checkpoint covers a position.
func (c *claims) settle(position []byte) {
	rest, ours := bytes.CutPrefix(position, c.session)
	if !ours {
		return
	}
	covered, _ := binary.Uvarint(rest)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.marks = slices.DeleteFunc(c.marks, func(m mark) bool {
		if m.number <= covered {
			c.safe[m.partition] = m.next
		}
		return m.number <= covered
	})
}

// commit stores the safe offsets. Those that fail for a passing reason wait for
// the next call; at worst their messages come again.
func (c *claims) commit(ctx context.Context, consumer *kgo.Client) (err error) {
	c.committing.Lock()
	defer c.committing.Unlock()
	c.mu.Lock()
	offsets := maps.Clone(c.safe)
	c.mu.Unlock()
	if len(offsets) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	consumer.CommitOffsetsSync(ctx, map[string]map[int32]kgo.EpochOffset{c.topic: offsets},
		func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
			err = failure
			if err == nil {
				err = c.noteCommitted(offsets, response)
			}
		})
	if isRefusal(err) {
		return policy.Permanent(fmt.Errorf("committing the offsets of the Kafka topic %q: %w", c.topic, err))
	}
	return nil
}

func (c *claims) noteCommitted(offsets map[int32]kgo.EpochOffset, response *kmsg.OffsetCommitResponse) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if p.ErrorCode != 0 {
				err = kerr.ErrorForCode(p.ErrorCode)
			} else if c.safe[p.Partition] == offsets[p.Partition] {
				delete(c.safe, p.Partition)
			}
		}
	}
	return err
}

// handOver holds a rebalance up until what was read from the partitions is
// checkpointed and committed, so that their next owner repeats none of it.
func (c *claims) handOver(ctx context.Context, consumer *kgo.Client, revoked map[string][]int32) {
	limit, _ := consumer.OptValue(kgo.RebalanceTimeout).(time.Duration)
	waiting, cancel := context.WithTimeout(c.waiting, limit/2)
	defer cancel()
	// A barrier can overtake records that Read has only just returned, so one request may not do.
	const firstPause, longestPause = 5 * time.Millisecond, 250 * time.Millisecond
	for pause := firstPause; c.holds(revoked[c.topic]) && waiting.Err() == nil; pause = min(2*pause, longestPause) {
		c.request()
		select {
		case <-time.After(pause):
		case <-waiting.Done():
		}
	}
	_ = c.commit(ctx, consumer) // the next Ack would meet the same refusal
	c.drop(ctx, consumer, revoked)
}

func (c *claims) holds(partitions []int32) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.marks, func(m mark) bool { return slices.Contains(partitions, m.partition) })
}

// drop forgets partitions whose offsets are now another member's to commit.
func (c *claims) drop(_ context.Context, _ *kgo.Client, lost map[string][]int32) {
	c.committing.Lock()
	defer c.committing.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.marks = slices.DeleteFunc(c.marks, func(m mark) bool { return slices.Contains(lost[c.topic], m.partition) })
	for _, partition := range lost[c.topic] {
		delete(c.safe, partition)
	}
}

func isRebalancing(err error) bool {
	return slices.ContainsFunc([]error{
		kerr.RebalanceInProgress, kerr.IllegalGeneration,
		kerr.UnknownMemberID, kerr.FencedMemberEpoch, kerr.StaleMemberEpoch,
	}, func(target error) bool { return errors.Is(err, target) })
}

// isRefusal reports whether the cluster has said no, and would again.
func isRefusal(err error) bool {
	answer, ok := errors.AsType[*kerr.Error](err)
	return ok && !answer.Retriable && !isRebalancing(err)
}
