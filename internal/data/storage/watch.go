package storage

import (
	"errors"
	"hash/crc32"
	"io"
	"os"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A stamp is what the system says of a file. It changes when the file is
// written, and also for harmless reasons, so it only tells when to look.
type stamp struct{ size, modified, changed int64 }

func stampOf(f *os.File) (stamp, error) {
	info, err := f.Stat()
	if err != nil {
		return stamp{}, err
	}
	return stamp{info.Size(), info.ModTime().UnixNano(), ChangeTime(info)}, nil
}

// A watchedFile fails a Read or a ReadAt once the bytes that it read
// before are no longer those in the file. The file may grow.
type watchedFile struct {
	file *os.File
	name string

	read int64
	sum  uint32 // of the bytes read
	seen stamp
	// compared is how much had been read at the last comparison, and suspect says that the stamp has changed since.
	compared int64
	suspect  bool

	spans spanLog // of ReadAt
}

func watch(entry Entry) (*watchedFile, error) {
	f, err := os.Open(entry.Path)
	if err != nil {
		return nil, err
	}
	seen, err := stampOf(f)
	if err != nil {
		f.Close()
		return nil, err
	}
	return &watchedFile{file: f, name: entry.Name, seen: seen, spans: spanLog{seen: seen}}, nil
}

func (w *watchedFile) Read(p []byte) (int, error) {
	n, readErr := w.file.Read(p)
	w.read += int64(n)
	w.sum = crc32.Update(w.sum, castagnoli, p[:n])
	if err := w.check(errors.Is(readErr, io.EOF)); err != nil {
		return 0, err
	}
	return n, readErr
}

func (w *watchedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, readErr := w.file.ReadAt(p, offset)
	intact, err := w.spans.add(w.file, p[:n], offset)
	switch {
	case err != nil:
		return 0, err
	case !intact:
		return 0, w.rewritten()
	}
	return n, readErr
}

func (w *watchedFile) Version() Version { return Version{w.seen.size, time.Unix(0, w.seen.modified)} }

func (w *watchedFile) Close() error { return w.file.Close() }

func (w *watchedFile) check(atEnd bool) error {
	now, err := stampOf(w.file)
	if err != nil {
		return err
	}
	if now.size < w.seen.size {
		return w.rewritten()
	}
	writtenInPlace := now != w.seen && now.size == w.seen.size
	w.suspect = w.suspect || now != w.seen
	w.seen = now
	// To compare a growing file at each read would take quadratic time.
	due := atEnd || writtenInPlace || w.read >= w.compared+w.compared/4
	if !w.suspect || !due {
		return nil
	}
	w.compared, w.suspect = w.read, false
	again := crc32.New(castagnoli)
	size, err := io.Copy(again, io.NewSectionReader(w.file, 0, w.read))
	if err == nil && (size != w.read || again.Sum32() != w.sum) {
		return w.rewritten()
	}
	return err
}

func (w *watchedFile) rewritten() error {
	return fault.Stalef("put the original back and retry",
		"%s was rewritten while it was being read, so going on would mix old rows and new", w.name)
}
