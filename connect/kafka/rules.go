package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/policy"
)

// rules are what a topic asks of its messages. Knowing them keeps a broker from
// refusing whole batches, which a sink must then send again message by message.
type rules struct {
	maxBytes  int // of a batch, or 0 if it is not known
	compacted bool
}

// rules returns none if the cluster does not tell, as to a user who may only write.
func (t topic) rules(ctx context.Context) (found rules) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	described, err := kadm.NewClient(t.client).DescribeTopicConfigs(ctx, t.name)
	if err != nil || len(described) != 1 {
		return found
	}
	for _, config := range described[0].Configs {
		switch config.Key {
		case "max.message.bytes":
			found.maxBytes, _ = strconv.Atoi(config.MaybeValue())
		case "cleanup.policy":
			found.compacted = strings.Contains(config.MaybeValue(), "compact")
		}
	}
	return found
}

const leastBatchLimit = 512

// batchLimit returns the limit nearest to bytes that the client allows.
func (t topic) batchLimit(bytes int) kgo.Opt {
	most, _ := t.client.OptValue(kgo.BrokerMaxWriteBytes).(int32)
	return kgo.ProducerBatchMaxBytes(int32(min(max(bytes, leastBatchLimit), int(most))))
}

func (t topic) batchLimitOf(client *kgo.Client) int {
	if limit, ok := client.OptValue(kgo.ProducerBatchMaxBytesFn).(func(string) int32); ok {
		return int(limit(t.name))
	}
	return 0
}

// mostBatchBytes is an upper bound on the size of a batch that holds only r.
func mostBatchBytes(r *kgo.Record) int {
	const batchFraming, headerFraming = 128, 10
	size := batchFraming + len(r.Key) + len(r.Value)
	for _, header := range r.Headers {
		size += headerFraming + len(header.Key) + len(header.Value)
	}
	return size
}

// blamesMessage reports whether an error is about what a batch holds, so that other messages may yet pass.
func blamesMessage(err error) bool {
	return slices.ContainsFunc([]error{
		kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTimestamp,
	}, func(target error) bool { return errors.Is(err, target) })
}

func (t topic) explainNoKey() error {
	return policy.Permanent(fmt.Errorf("the Kafka topic %q is compacted, and the message has no key; "+
		"give it one (key in a file): %w",
		t.name, kerr.InvalidRecord))
}

func (t topic) explainRefusal(r *kgo.Record, cause error) error {
	switch {
	case errors.Is(cause, kerr.MessageTooLarge):
		cause = fmt.Errorf("a message of %d bytes is too large for the Kafka topic %q; "+
			"make it smaller, or raise the topic's max.message.bytes: %w",
			len(r.Key)+len(r.Value), t.name, kerr.MessageTooLarge)
	case errors.Is(cause, kerr.InvalidRecord) && r.Key == nil:
		cause = fmt.Errorf("the Kafka topic %q refused a message that has no key; "+
			"if the topic is compacted, give it one (key in a file): %w",
			t.name, cause)
	default:
		cause = fmt.Errorf("the Kafka topic %q refused the message: %w", t.name, cause)
	}
	return policy.Permanent(cause)
}
