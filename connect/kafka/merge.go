package kafka

import (
	"cmp"
	"container/heap"
	"context"
	"io"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// mostFetches is how many fetches of a partition may wait for the other partitions.
const mostFetches = 8

// A partition is how far a merger has read one partition, and the records that are fetched but not yet read.
type partition struct {
	place
	high    int64           // there are records below this offset, fetched or not
	fetched [][]*kgo.Record // none is empty
	time    int64           // of the first record fetched
	paused  bool
}

// starved reports whether the partition has records that the merge must wait for.
func (p *partition) starved() bool { return len(p.fetched) == 0 && p.next < p.high }

// A merger reads fixed partitions, the oldest record first.
type merger struct {
	watch
	consumer  *kgo.Client
	stopAtEnd bool

	partitions []*partition
	byNumber   []*partition // nil for those not read
	ready      byTime       // those with fetched records
	position   []byte
}

// Read first gives the starting position alone, so that a checkpoint can keep it.
func (r *merger) Read(ctx context.Context, buf []Message) (n int, _ []byte, err error) {
	first := r.position == nil
	for !first && n == 0 && err == nil {
		switch starved := slices.ContainsFunc(r.partitions, (*partition).starved); {
		case !starved && len(r.ready) > 0:
			n = r.take(buf)
		case !starved && r.stopAtEnd:
			err = io.EOF
		default:
			err = r.fetch(ctx)
		}
	}
	r.position = appendPosition(r.position[:0], r.id, r.partitions)
	return n, r.position, err
}

// take merges records into buf until it is full or a partition has run out.
func (r *merger) take(buf []Message) (n int) {
	for n < len(buf) {
		p := r.ready[0]
		record := p.fetched[0][0]
		p.next = record.Offset + 1
		if !record.Attrs.IsControl() {
			buf[n].set(record)
			n++
		}
		p.fetched[0] = p.fetched[0][1:]
		if len(p.fetched[0]) == 0 {
			p.fetched = slices.Delete(p.fetched, 0, 1)
			r.pauseOrResume(p)
		}
		if len(p.fetched) == 0 {
			heap.Pop(&r.ready)
			break
		}
		if time := p.fetched[0][0].Timestamp.UnixMilli(); time != p.time {
			p.time = time
			heap.Fix(&r.ready, 0)
		}
	}
	return n
}

func (r *merger) fetch(ctx context.Context) error {
	fetches, err := r.poll(ctx, r.consumer, 0, isPassing)
	if err != nil {
		return err
	}
	if fetches.Empty() {
		return r.idle(ctx)
	}
	fetches.EachPartition(func(f kgo.FetchTopicPartition) {
		if len(f.Records) > 0 {
			r.add(r.byNumber[f.Partition], f.Records, f.LastStableOffset)
		}
	})
	return nil
}

func (r *merger) add(p *partition, records []*kgo.Record, high int64) {
	if !r.stopAtEnd {
		p.high = max(p.high, high)
	} else if beyond, _ := slices.BinarySearchFunc(records, p.end, compareOffset); beyond < len(records) {
		records, p.high = records[:beyond], 0 // there is nothing more to wait for
		r.consumer.RemoveConsumePartitions(r.topicPartition(p))
	}
	if len(records) == 0 {
		return
	}
	p.fetched = append(p.fetched, records)
	if len(p.fetched) == 1 {
		p.time = records[0].Timestamp.UnixMilli()
		heap.Push(&r.ready, p)
	}
	r.pauseOrResume(p)
}

func compareOffset(r *kgo.Record, offset int64) int { return cmp.Compare(r.Offset, offset) }

func (r *merger) topicPartition(p *partition) map[string][]int32 {
	return map[string][]int32{r.name: {p.number}}
}

// pauseOrResume stops fetching from a partition that is far ahead of the others.
func (r *merger) pauseOrResume(p *partition) {
	switch {
	case !p.paused && len(p.fetched) >= mostFetches:
		p.paused = true
		r.consumer.PauseFetchPartitions(r.topicPartition(p))
	case p.paused && len(p.fetched) <= mostFetches/2:
		p.paused = false
		r.consumer.ResumeFetchPartitions(r.topicPartition(p))
	}
}

func (r *merger) idle(ctx context.Context) error {
	about, err := r.check(ctx)
	if about == nil {
		return err
	}
	for _, p := range r.partitions {
		if p.starved() {
			p.next = r.pastGap(ctx, about, p.number, p.next)
		}
	}
	return nil
}

func (r *merger) Ack(context.Context, []byte) error { return nil }

func (r *merger) Close() error {
	r.consumer.Close()
	return nil
}

// byTime is a heap of partitions.
type byTime []*partition

func (h byTime) Len() int      { return len(h) }
func (h byTime) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *byTime) Push(p any)   { *h = append(*h, p.(*partition)) }

func (h byTime) Less(i, j int) bool {
	return h[i].time < h[j].time || h[i].time == h[j].time && h[i].number < h[j].number
}

func (h *byTime) Pop() any {
	last := len(*h) - 1
	p := (*h)[last]
	*h = (*h)[:last]
	return p
}
