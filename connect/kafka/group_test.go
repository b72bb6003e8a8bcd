package kafka_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/millrace/millrace/connect/kafka"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/stream"
)

var never = stream.CheckpointEvery(time.Hour)

func committed(t *testing.T, topic *testserver.Topic, group string) (sum int64) {
	offsets, err := topic.Admin.FetchOffsets(t.Context(), group)
	check.OK(t, err)
	for _, offset := range offsets[topic.Name] {
		sum += offset.At
	}
	return sum
}

func TestAMemberCheckpointsBeforeItGivesAPartitionUp(t *testing.T) {
	onBoth(t, func(t *testing.T, broker string) {
		topic, group := newTopic(t, broker, 2), testserver.Name()
		source := kafka.Group(topic.Client, topic.Name, group)
		produce(topic, 2, numbers(0, 100))
		var first, second tally
		one := start(t, first.job(source), never, stream.Checkpoint(stream.Dir(t.TempDir())))
		first.await(t, 100)
		if got := committed(t, topic, group); got != 0 {
			t.Errorf("%d messages are committed before any checkpoint", got)
		}

		two := start(t, second.job(source), never)
		testserver.Await(t, "a partition to change hands", func() bool {
			groups, err := topic.Admin.DescribeGroups(t.Context(), group)
			return err == nil && groups[group].State == "Stable" && len(groups[group].Members) == 2 &&
				len(groups.AssignedPartitions()[topic.Name]) == 2 && committed(t, topic, group) == 100
		})
		produce(topic, 2, numbers(100, 200))
		first.await(t, 150)
		second.await(t, 50)
		drain(t, two)
		drain(t, one)
		first.seen = append(first.seen, second.seen...)
		wantNumbers(t, first.sorted(), numbers(0, 200))
		if got := committed(t, topic, group); got != 200 {
			t.Errorf("%d messages are committed", got)
		}
	})
}

func TestANewGroupKeepsItsLatestThroughAFailure(t *testing.T) {
	onBoth(t, func(t *testing.T, broker string) {
		topic, group := newTopic(t, broker, 1), testserver.Name()
		produce(topic, 1, numbers(0, 5))
		source, errFull := kafka.Group(topic.Client, topic.Name, group, kafka.StartAtLatest()), errors.New("disk full")
		failing := start(t, stream.From(source).ForEach(func(context.Context, kafka.Message) error { return errFull }), never)
		produce(topic, 1, numbers(5, 8))
		if _, err := failing.Wait(); !errors.Is(err, errFull) {
			t.Fatal(err)
		}
		got, err := kafka.JSON[int](source).Take(3).Collect(t.Context())
		check.OK(t, err)
		wantNumbers(t, got, numbers(5, 8))
	})
}

func TestEachRunOfAGroupTakesWhatIsNew(t *testing.T) {
	onBoth(t, func(t *testing.T, broker string) {
		topic := newTopic(t, broker, 2)
		source := kafka.Group(topic.Client, topic.Name, testserver.Name(), kafka.StopAtEnd())
		for _, want := range [][]int{numbers(0, 10), nil, numbers(10, 13)} {
			produce(topic, 2, want)
			var y tally
			_, err := y.job(source).Run(t.Context())
			check.OK(t, err)
			wantNumbers(t, y.sorted(), want)
		}
	})
}

func TestLatestInAGroupThatHasAMemberOnAnotherTopic(t *testing.T) {
	onBoth(t, func(t *testing.T, broker string) {
		topic, other, group := newTopic(t, broker, 2), newTopic(t, broker, 1), testserver.Name()
		produce(topic, 2, numbers(0, 6))
		produce(other, 1, numbers(0, 1))
		var neighbour tally
		start(t, neighbour.job(kafka.Group(other.Client, other.Name, group)))
		neighbour.await(t, 1)

		source := kafka.Group(topic.Client, topic.Name, group, kafka.StartAtLatest(), kafka.StopAtEnd())
		for _, want := range [][]int{nil, numbers(6, 9)} {
			produce(topic, 2, want)
			var y tally
			_, err := y.job(source).Run(t.Context())
			check.OK(t, err)
			wantNumbers(t, y.sorted(), want)
		}
	})
}
