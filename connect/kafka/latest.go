package kafka

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// pinLatest gives a group that is new to the topic its offsets at once. If the client
// chose them, a crash before the first commit would move "latest" past unhandled messages.
func (s groupSource) pinLatest(ctx context.Context, spans []span) error {
	var ends kadm.Offsets
	for i, held := range spans {
		ends.AddOffset(s.name, int32(i), held.end, -1)
	}
	isNew, err := s.isNewToTopic(ctx)
	if isNew {
		err = kadm.NewClient(s.client).CommitAllOffsets(ctx, s.group, ends)
	}
	if isRebalancing(err) {
		err = s.pinAsMember(ctx, ends)
	}
	if err != nil {
		return fmt.Errorf("starting the Kafka group %q: %w", s.group, err)
	}
	return nil
}

func (s groupSource) isNewToTopic(ctx context.Context) (bool, error) {
	known, err := s.committed(ctx)
	return err == nil && len(known[s.name]) == 0, err
}

// pinAsMember joins the group just to commit. A group that has live members, even
// on other topics, takes offsets from no one else.
func (s groupSource) pinAsMember(ctx context.Context, ends kadm.Offsets) error {
	visitor, err := s.consumer(
		kgo.ConsumerGroup(s.group), kgo.ConsumeTopics(s.name), kgo.ConsumeStartOffset(kgo.NewOffset().AtEnd()),
		kgo.DisableAutoCommit(),
	)
	if err != nil {
		return err
	}
	defer visitor.CloseAllowingRebalance()
	for {
		// The poll gives the visitor time to join, and tells if it cannot.
		if _, err := s.poll(ctx, visitor, 0, memberRecovers); err != nil {
			return err
		}
		visitor.AllowRebalance()
		isNew, err := s.isNewToTopic(ctx)
		if !isNew { // another member was first
			return err
		}
		if _, generation := visitor.GroupMetadata(); generation < 0 {
			continue
		}
		if err := commitAs(ctx, visitor, ends); !isRebalancing(err) {
			return err
		}
	}
}

func commitAs(ctx context.Context, member *kgo.Client, offsets kadm.Offsets) (err error) {
	ctx, cancel := context.WithTimeout(ctx, outageLimit)
	defer cancel()
	byTopic := map[string]map[int32]kgo.EpochOffset{}
	for name, partitions := range offsets {
		byTopic[name] = map[int32]kgo.EpochOffset{}
		for partition, offset := range partitions {
			byTopic[name][partition] = kgo.EpochOffset{Epoch: offset.LeaderEpoch, Offset: offset.At}
		}
	}
	member.CommitOffsetsSync(ctx, byTopic,
		func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
			err = failure
			if failure != nil {
				return
			}
			for _, topic := range response.Topics {
				for _, partition := range topic.Partitions {
					err = cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
				}
			}
		})
	return err
}
