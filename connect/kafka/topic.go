package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace/millrace/policy"
)

const (
	// outageLimit is how long a running job waits for brokers that do not answer.
	outageLimit = time.Minute
	// answerLimit bounds one question to the cluster.
	answerLimit = 10 * time.Second
	// idleAfter is how long a reader waits for records before it asks whether all is well.
	idleAfter = time.Second
)

// A topic asks the cluster about one topic, through the caller's client.
type topic struct {
	client *kgo.Client
	name   string
}

// derive makes a client whose options are the defaults, then the caller's, then the forced ones.
func (t topic) derive(defaults []kgo.Opt, forced ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat(defaults, t.client.Opts(), forced)...)
}

func (t topic) consumer(forced ...kgo.Opt) (*kgo.Client, error) {
	// Without a transaction's closing record, a reader could not tell that it has reached the end.
	forced = append(forced, kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	return t.derive([]kgo.Opt{kgo.FetchMaxWait(500 * time.Millisecond)}, forced...)
}

func (t topic) checkClient() error {
	switch {
	case t.client == nil:
		return errors.New("the Kafka client is nil; make one with kgo.NewClient")
	case t.name == "":
		return errors.New("the name of the Kafka topic is empty")
	case t.client.OptValue(kgo.ConsumerGroup) != "" || len(t.client.GetConsumeTopics()) > 0:
		return errors.New("the Kafka client consumes by itself; " +
			"leave ConsumerGroup, ConsumeTopics and ConsumePartitions out of its options")
	}
	return nil
}

// find is the first question of a job. It pings, since the client would repeat
// any other request until its time is up, and so lose the reason.
func (t topic) find(ctx context.Context) (*kmsg.MetadataResponseTopic, error) {
	if err := t.checkClient(); err != nil {
		return nil, policy.Permanent(err)
	}
	began, err := time.Now(), t.client.Ping(ctx)
	if err != nil && time.Since(began) < answerLimit { // a connection may have died while idle
		err = t.client.Ping(ctx)
	}
	if err != nil {
		return nil, t.explain(err)
	}
	return t.describe(ctx)
}

// describe bypasses the client's cache, and never creates the topic.
func (t topic) describe(ctx context.Context) (*kmsg.MetadataResponseTopic, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &t.name}}
	response, err := request.RequestWith(ctx, t.client)
	if err == nil && len(response.Topics) != 1 {
		err = kerr.UnknownTopicOrPartition
	}
	if err == nil {
		err = kerr.ErrorForCode(response.Topics[0].ErrorCode)
	}
	if err != nil {
		return nil, t.explain(err)
	}
	return &response.Topics[0], nil
}

func (t topic) explain(err error) error {
	seeds, _ := t.client.OptValue(kgo.SeedBrokers).([]string)
	at := strings.Join(seeds, ", ")
	refusal, refused := errors.AsType[*kerr.Error](err)
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.UnknownTopicID):
		return fmt.Errorf("the Kafka cluster at %s has no topic %q; check the name, or create it: %w", at, t.name, err)
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return policy.Permanent(fmt.Errorf("the Kafka cluster at %s refused the user name or password: %w", at, err))
	case refused:
		err = fmt.Errorf("the topic %q of the Kafka cluster at %s: %w", t.name, at, err)
		if refusal.Retriable {
			return err
		}
		return policy.Permanent(err)
	}
	return fmt.Errorf("no answer from the Kafka cluster at %s; "+
		"check the address, TLS, and the SASL user name and password: %w", at, explainEOF(err))
}

// explainEOF puts the io.EOF of a connection in words, so that none takes it for the end of input.
func explainEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return errors.New("the connection was closed: " + err.Error())
	}
	return err
}

// A span is the offsets that a partition holds: from start up to, and without, end.
type span struct{ start, end int64 }

// spans returns the topic's id and a span for each partition, by number.
func (t topic) spans(ctx context.Context) ([16]byte, []span, error) {
	about, err := t.find(ctx)
	if err != nil {
		return [16]byte{}, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	admin, spans := kadm.NewClient(t.client), make([]span, len(about.Partitions))
	// The partitions of a new topic, or of a broker that has just started, take a moment to get a leader.
	for ; ; time.Sleep(100 * time.Millisecond) {
		starts, startErr := admin.ListStartOffsets(ctx, t.name)
		ends, endErr := admin.ListCommittedOffsets(ctx, t.name)
		err = cmp.Or(startErr, endErr, starts.Error(), ends.Error())
		for i := range spans {
			start, hasStart := starts.Lookup(t.name, int32(i))
			end, hasEnd := ends.Lookup(t.name, int32(i))
			spans[i] = span{start.Offset, end.Offset}
			if !hasStart || !hasEnd {
				err = cmp.Or[error](err, kerr.LeaderNotAvailable)
			}
		}
		if err == nil {
			return about.TopicID, spans, nil
		}
		if !kerr.IsRetriable(err) || ctx.Err() != nil {
			return about.TopicID, nil, t.explain(err)
		}
	}
}

// pastGap returns how far a reader at offset can move without missing a record.
// Compaction can leave a partition's last offsets empty, which no poll would tell.
func (t topic) pastGap(ctx context.Context, about *kmsg.MetadataResponseTopic, partition int32, offset int64) int64 {
	i := slices.IndexFunc(about.Partitions,
		func(p kmsg.MetadataResponseTopicPartition) bool { return p.Partition == partition })
	if i < 0 {
		return offset
	}
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	want := kmsg.NewFetchRequestTopicPartition()
	want.Partition, want.FetchOffset, want.PartitionMaxBytes = partition, offset, 1
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel = 1 // committed
	request.Topics = []kmsg.FetchRequestTopic{
		{Topic: t.name, TopicID: about.TopicID, Partitions: []kmsg.FetchRequestTopicPartition{want}},
	}
	response, err := request.RequestWith(ctx, t.client.Broker(int(about.Partitions[i].Leader)))
	if err != nil || len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return offset
	}
	raw := &response.Topics[0].Partitions[0]
	options := kgo.ProcessFetchPartitionOpts{Offset: offset, IsolationLevel: kgo.ReadCommitted()}
	found, next := kgo.ProcessFetchPartition(options, raw, kgo.DefaultDecompressor(), nil)
	if found.Err != nil || len(found.Records) > 0 {
		return offset
	}
	return max(offset, next)
}

// A watch fails a reader whose cluster stays away or whose topic is made anew,
// for which franz-go would wait for good.
type watch struct {
	topic
	id           [16]byte
	failingSince time.Time
}

// check returns neither a description nor an error while there is hope.
func (w *watch) check(ctx context.Context) (*kmsg.MetadataResponseTopic, error) {
	about, err := w.describe(ctx)
	switch {
	case err == nil && about.TopicID != w.id:
		return nil, policy.Permanent(
			fmt.Errorf("the Kafka topic %q was deleted and made anew while it was being read; %s", w.name, startAfresh))
	case err == nil:
		w.failingSince = time.Time{}
	case w.failingSince.IsZero():
		w.failingSince = time.Now()
	}
	if err != nil && (ctx.Err() != nil || policy.IsPermanent(err) || time.Since(w.failingSince) > outageLimit) {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return about, nil
}

// poll waits up to idleAfter for at most limit records, or for any number if limit is 0.
func (t topic) poll(
	ctx context.Context, consumer *kgo.Client, limit int, harmless func(error) bool,
) (fetches kgo.Fetches, err error) {
	brief, cancel := context.WithTimeout(ctx, idleAfter)
	defer cancel()
	fetches = consumer.PollRecords(brief, limit)
	fetches.EachError(func(_ string, partition int32, fault error) {
		switch {
		case err != nil || errors.Is(fault, context.DeadlineExceeded) ||
			errors.Is(fault, context.Canceled) || harmless(fault):
		case errors.Is(fault, kerr.OffsetOutOfRange):
			err = t.gone(partition)
		default:
			err = fmt.Errorf("reading the Kafka topic %q: %w", t.name, explainEOF(fault))
		}
	})
	return fetches, cmp.Or(ctx.Err(), err)
}

const startAfresh = "start afresh (--fresh on the command line)"

func (t topic) gone(partition int32) error {
	return policy.Permanent(fmt.Errorf("partition %d of the Kafka topic %q no longer has the "+
		"messages at which the job stands; raise its retention, and %s", partition, t.name, startAfresh))
}
