package kafka_test

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace/millrace/connect/kafka"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/stream"
)

func TestABacklogIsMergedByTime(t *testing.T) {
	onBoth(t, func(t *testing.T, broker string) {
		// With one small batch to a fetch, partition 0 is fetched far ahead of the others.
		topic := newTopic(t, broker, 3, kgo.FetchMaxPartitionBytes(1), kgo.ProducerBatchMaxBytes(1024), kgo.ProducerBatchCompression(kgo.NoCompression()))
		var want []int
		for n := range 9000 {
			if n%3 != 0 || n%150 == 0 {
				want = append(want, n)
			}
		}
		for n := 9000; n < 15000; n += 3 {
			want = append(want, n)
		}
		produce(topic, 3, want)
		wantNumbers(t, readAll(t, topic), want)
	})
}

func TestOnlySomePartitions(t *testing.T) {
	topic := newTopic(t, fakeBroker(t), 3)
	produce(topic, 3, numbers(0, 7))
	wantNumbers(t, readAll(t, topic, kafka.Only(2, 0, 2)), []int{0, 2, 3, 5, 6})
}

func TestAbortedMessagesAreLeftOut(t *testing.T) {
	onBoth(t, func(t *testing.T, broker string) {
		topic := newTopic(t, broker, 1)
		producer, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.TransactionalID(topic.Name), kgo.DefaultProduceTopic(topic.Name))
		check.OK(t, err)
		defer producer.Close()
		for i, value := range []string{"1", "2", "3", "4"} {
			check.OK(t, producer.BeginTransaction())
			check.OK(t, producer.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
			check.OK(t, producer.EndTransaction(t.Context(), i%2 == 0))
		}
		testserver.Await(t, "the last transaction's end", func() bool { return len(readAll(t, topic)) == 2 })
		wantNumbers(t, readAll(t, topic), []int{1, 3})
	})
}

// Compaction keeps a producer's last batch, even once it has no records.
func TestAGapAtTheEndIsPassed(t *testing.T) {
	t.Parallel()
	cluster := fakeCluster(t)
	topic := newTopic(t, cluster.ListenAddrs()[0], 1)
	produce(topic, 1, numbers(0, 3))
	empty := (&kmsg.RecordBatch{Length: 49, Magic: 2, LastOffsetDelta: 2}).AppendTo(nil)
	binary.BigEndian.PutUint32(empty[17:], crc32.Checksum(empty[21:], crc32.MakeTable(crc32.Castagnoli)))
	cluster.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		asked := request.(*kmsg.FetchRequest).Topics
		if len(asked) == 0 || asked[0].Partitions[0].FetchOffset > 0 {
			return nil, nil, false
		}
		partition := kmsg.NewFetchResponseTopicPartition()
		partition.HighWatermark, partition.LastStableOffset, partition.RecordBatches = 3, 3, empty
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{Topic: asked[0].Topic, TopicID: asked[0].TopicID, Partitions: []kmsg.FetchResponseTopicPartition{partition}}}
		return response, nil, true
	})
	wantNumbers(t, readAll(t, topic), nil)
}

// checkpointed runs a job until it has seen count numbers, and stops it with a checkpoint.
func checkpointed(t *testing.T, source stream.Source[kafka.Message], count int) stream.RunOption {
	var y tally
	store := stream.Checkpoint(stream.Dir(t.TempDir()))
	handle := start(t, y.job(source), store)
	y.await(t, count)
	drain(t, handle)
	return store
}

func firstPosition(t *testing.T, source stream.Source[kafka.Message]) []byte {
	reader, err := source.Open(t.Context(), stream.Resume{})
	check.OK(t, err)
	defer reader.Close()
	_, position, err := reader.Read(t.Context(), make([]kafka.Message, 1))
	check.OK(t, err)
	return position
}

func readFrom(t *testing.T, source stream.Source[kafka.Message], position []byte) (values string, err error) {
	reader, err := source.Open(t.Context(), stream.Resume{Saved: position})
	if err != nil {
		return "", err
	}
	defer reader.Close()
	for buf := make([]kafka.Message, 1); err == nil && values == ""; {
		_, _, err = reader.Read(t.Context(), buf)
		values = string(buf[0].Value)
	}
	return values, err
}

func TestLatestStaysWhereTheJobFirstStarted(t *testing.T) {
	topic := newTopic(t, fakeBroker(t), 1)
	produce(topic, 1, numbers(0, 5))
	source := kafka.Partitions(topic.Client, topic.Name, kafka.StartAtLatest())
	position := firstPosition(t, source)
	produce(topic, 1, numbers(5, 8))
	if got, err := readFrom(t, source, position); got != "5" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTheEndStaysWhereTheJobFirstStarted(t *testing.T) {
	topic := newTopic(t, fakeBroker(t), 2)
	produce(topic, 2, numbers(0, 5))
	var y tally
	handle := start(t, y.job(kafka.Partitions(topic.Client, topic.Name, kafka.StopAtEnd())))
	handle.Pause()
	produce(topic, 2, numbers(5, 9))
	handle.Resume()
	_, err := handle.Wait()
	check.OK(t, err)
	wantNumbers(t, y.sorted(), numbers(0, 5))
}

func TestAResumeThatWouldLoseMessagesIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, broker string) {
		topic := newTopic(t, broker, 1)
		source := kafka.Partitions(topic.Client, topic.Name)
		produce(topic, 1, numbers(0, 5))
		store := checkpointed(t, source, 5)
		produce(topic, 1, numbers(5, 9))

		var upTo kadm.Offsets
		upTo.AddOffset(topic.Name, 0, 7, -1)
		_, err := topic.Admin.DeleteRecords(t.Context(), upTo)
		check.OK(t, err)
		_, err = new(tally).job(source).Run(t.Context(), store)
		check.Error(t, err, "no longer has the messages")

		other := newTopic(t, broker, 1)
		_, err = new(tally).job(kafka.Partitions(other.Client, other.Name)).Run(t.Context(), store)
		check.Error(t, err, "is not the one that the job's checkpoint was made from")
	})
}

func TestAPositionOfVersion1(t *testing.T) {
	topic := newTopic(t, fakeBroker(t), 1)
	produce(topic, 1, numbers(0, 5))
	source := kafka.Partitions(topic.Client, topic.Name)
	saved, err := os.ReadFile("testdata/position-1")
	check.OK(t, err)
	copy(saved[1:17], firstPosition(t, source)[1:]) // this topic's id
	if got, err := readFrom(t, source, saved); got != "3" {
		t.Errorf("got %q, %v", got, err)
	}
	saved[0]++
	_, err = readFrom(t, source, saved)
	check.Error(t, err, "upgrade")
}
