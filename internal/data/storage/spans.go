package storage

import (
	"hash/crc32"
	"io"
	"os"
	"sync"
)

// A span is a part of a file that has been read, and its checksum.
type span struct {
	start, end int64
	sum        uint32
}

// A spanLog knows what has been read at offsets of a file. It is safe for many goroutines.
type spanLog struct {
	mu        sync.Mutex
	spans     []span
	seen      stamp
	rewritten bool
}

// add notes a read, and reports whether the file still holds all that was read from it.
func (l *spanLog) add(file *os.File, data []byte, offset int64) (intact bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.spans) == 0 || l.spans[len(l.spans)-1].end != offset {
		l.spans = append(l.spans, span{start: offset, end: offset})
	}
	last := &l.spans[len(l.spans)-1]
	last.end, last.sum = last.end+int64(len(data)), crc32.Update(last.sum, castagnoli, data)

	now, err := stampOf(file)
	if err != nil || l.rewritten || now == l.seen {
		return !l.rewritten, err
	}
	if intact, err = l.compare(file); err != nil {
		return false, err
	}
	l.seen, l.rewritten = now, !intact || now.size < l.seen.size
	return !l.rewritten, nil
}

func (l *spanLog) compare(file *os.File) (same bool, err error) {
	buffer := make([]byte, 64<<10)
	for _, s := range l.spans {
		again := crc32.New(castagnoli)
		size, err := io.CopyBuffer(again, io.NewSectionReader(file, s.start, s.end-s.start), buffer)
		if err != nil || size != s.end-s.start || again.Sum32() != s.sum {
			return false, err
		}
	}
	return true, nil
}
