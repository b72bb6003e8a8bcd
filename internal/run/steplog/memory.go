package steplog

import (
	"bytes"
	"io"
	"maps"
	"sync"
)

// Memory is a [Shelf] that lasts as long as the process. The zero value is ready.
type Memory struct {
	writing sync.Mutex
	mu      sync.Mutex
	logs    map[string][]byte // by top run; bytes that are there never change
}

// Of implements [Shelf].
func (m *Memory) Of(run string) Log { return memoryLog{m, topOf(run)} }

// Sweep implements [Shelf].
func (m *Memory) Sweep(kept func() ([]string, error)) error {
	m.mu.Lock()
	doomed := maps.Clone(m.logs)
	m.mu.Unlock()
	if len(doomed) == 0 {
		return nil
	}
	runs, err := kept()
	if err != nil {
		return err
	}
	for _, run := range runs {
		delete(doomed, run)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for run := range doomed {
		delete(m.logs, run)
	}
	return nil
}

type memoryLog struct {
	shelf *Memory
	run   string
}

func sectionOf(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func (l memoryLog) lock() (func(), error) {
	l.shelf.writing.Lock()
	return l.shelf.writing.Unlock, nil
}

func (l memoryLog) open() (*io.SectionReader, func(), error) {
	l.shelf.mu.Lock()
	defer l.shelf.mu.Unlock()
	return sectionOf(l.shelf.logs[l.run]), func() {}, nil
}

func (l memoryLog) add(data []byte) error {
	l.change(func(old []byte) []byte { return append(old, data...) })
	return nil
}

func (l memoryLog) replace(data []byte) error {
	l.change(func([]byte) []byte { return data })
	return nil
}

func (l memoryLog) change(to func(old []byte) []byte) {
	m := l.shelf
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.logs == nil {
		m.logs = map[string][]byte{}
	}
	m.logs[l.run] = to(m.logs[l.run])
}
