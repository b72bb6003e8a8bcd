package kafka

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// Partitions reads a topic without a group. Its offsets are kept in the job's
// checkpoints and nowhere else.
//
// A backlog is merged by the messages' timestamps, so that one partition cannot
// run ahead and make the others late for a window. Partitions that are added to
// the topic are read from the next resume on. A resume is refused if the topic
// was made anew, or has dropped messages that the job had yet to read.
func Partitions(client *kgo.Client, topicName string, opts ...SourceOption) stream.Source[Message] {
	return fixedSource{topic{client, topicName}, settingsOf(opts)}
}

type fixedSource struct {
	topic
	sourceSettings
}

func (s fixedSource) Open(ctx context.Context, resume stream.Resume) (stream.Reader[Message], error) {
	id, spans, err := s.spans(ctx)
	if err != nil {
		return nil, err
	}
	places, err := s.places(id, spans, resume.Saved)
	if err != nil {
		return nil, policy.Permanent(err)
	}
	r := &merger{watch: watch{topic: s.topic, id: id}, stopAtEnd: s.stopAtEnd, byNumber: make([]*partition, len(spans))}
	offsets := map[int32]kgo.Offset{}
	for _, at := range places {
		p := &partition{place: at, high: spans[at.number].end}
		if s.stopAtEnd {
			p.high = p.end
		}
		if !s.stopAtEnd || p.next < p.end {
			offsets[p.number] = kgo.NoResetOffset().At(p.next)
		}
		r.partitions = append(r.partitions, p)
		r.byNumber[p.number] = p
	}
	r.consumer, err = s.consumer(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{s.name: offsets}),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()))
	if err != nil {
		return nil, err
	}
	return r, nil
}

// places says where to start in each partition.
func (s fixedSource) places(id [16]byte, spans []span, position []byte) (places []place, err error) {
	var saved map[int32]place
	if position != nil {
		var savedID [16]byte
		savedID, saved, err = decodePosition(position)
		if err != nil {
			return nil, err
		}
		if savedID != id {
			return nil, fmt.Errorf("the Kafka topic %q is not the one that the job's checkpoint was made from; %s",
				s.name, startAfresh)
		}
	}
	for _, number := range s.only {
		if number < 0 || int(number) >= len(spans) {
			return nil, fmt.Errorf("the Kafka topic %q has no partition %d; its partitions are 0 to %d",
				s.name, number, len(spans)-1)
		}
	}
	for i, held := range spans {
		if s.only != nil && !slices.Contains(s.only, int32(i)) {
			continue
		}
		at, resumed := saved[int32(i)]
		switch {
		case !resumed && position == nil && s.latest:
			at = place{int32(i), held.end, held.end}
		case !resumed:
			at = place{int32(i), held.start, held.end}
		case s.stopAtEnd && at.next >= at.end:
		case at.next < held.start:
			return nil, s.gone(at.number)
		}
		places = append(places, at)
	}
	return places, nil
}

func isPassing(err error) bool { return kerr.IsRetriable(err) || kgo.IsRetryableBrokerErr(err) }
