package s3

import (
	"context"
	"errors"

	"github.com/millrace/millrace/policy"
)

const (
	firstPartSize = 8 << 20
	// partsOfASize is how many parts are sent before their size doubles.
	partsOfASize = 1000
	// mostOnTheirWay bounds the bytes of the parts that are being sent, unless one alone is more.
	mostOnTheirWay = 3 * firstPartSize
)

var errTooLarge = policy.Permanent(errors.New("it is larger than the 4 TB that one upload takes; write numbered files"))

// partSize returns the size of the part that follows so many.
func partSize(before int) int { return firstPartSize << (before / partsOfASize) }

// A sender cuts bytes into parts, and sends those while more are written.
type sender struct {
	ctx    context.Context
	bucket *bucket
	upload upload

	tags    []string // of the parts that the store has
	sending []*sentPart
	tail    []byte
	spare   []byte
	err     error // after which the parts have a gap
}

type sentPart struct {
	data []byte
	done chan struct{}
	tag  string
	err  error
}

func (s *sender) count() int { return len(s.tags) + len(s.sending) }

func (s *sender) Write(data []byte) (written int, _ error) {
	for written < len(data) && s.err == nil {
		size := partSize(s.count())
		n := min(len(data)-written, size-len(s.tail))
		if len(s.tail)+n > max(cap(s.tail), size/8) { // to grow it step by step would leave much garbage
			s.tail = append(make([]byte, 0, size), s.tail...)
		}
		s.tail = append(s.tail, data[written:written+n]...)
		written += n
		if len(s.tail) == size {
			s.sendTail()
		}
	}
	return written, s.err
}

// sendTail begins to send the tail as a part. One that is not full must be the last.
func (s *sender) sendTail() {
	for len(s.sending) > 0 && (len(s.sending)+1)*len(s.tail) > mostOnTheirWay {
		s.awaitOldest()
	}
	if s.count() == mostParts {
		s.err = errTooLarge
	}
	if s.err != nil {
		return
	}
	part := &sentPart{data: s.tail, done: make(chan struct{})}
	s.sending = append(s.sending, part)
	s.tail, s.spare = s.spare[:0], nil
	go func(number int) {
		defer close(part.done)
		part.tag, part.err = s.bucket.put(s.ctx, s.upload, number, part.data)
	}(s.count())
}

func (s *sender) awaitOldest() {
	part := s.sending[0]
	<-part.done
	s.sending[0] = nil
	s.sending, s.tags, s.spare = s.sending[1:], append(s.tags, part.tag), part.data
	if s.err == nil {
		s.err = part.err
	}
}

// await returns once the store has all but the tail.
func (s *sender) await() error {
	for len(s.sending) > 0 {
		s.awaitOldest()
	}
	return s.err
}
