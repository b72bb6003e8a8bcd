package stream

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace/millrace/internal/base/fsx"
	"github.com/millrace/millrace/internal/base/jobstate"
)

// Dir is a [Store] that keeps each job's checkpoints in a file in the given
// directory, which it creates if need be. A job's file is removed when the job
// is done and its outputs are published, so the next run starts anew. The
// files of a [MemoryBudget] or [Bloom] lie in a folder beside it, and go with it.
func Dir(path string) Store { return dirStore(path) }

type dirStore string

func (d dirStore) OpenLog(_ context.Context, name string) (Log, error) {
	if d == "" {
		return nil, errors.New(`the path given to Dir is empty; use "." for the working directory`)
	}
	if err := os.MkdirAll(string(d), 0o750); err != nil {
		return nil, err
	}
	base := filepath.Join(string(d), fileName(name))
	lock, err := fsx.OpenLocked(base+".lock", 0o600)
	if errors.Is(err, fsx.ErrLocked) {
		return nil, inUseError(base + logSuffix)
	}
	if err != nil {
		return nil, err
	}
	log := &fileLog{path: base + logSuffix, lock: lock}
	if _, err := log.read(); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return log, nil
}

const logSuffix = ".checkpoint"

// An inUseError is the path of a log that has another holder.
type inUseError string

func (e inUseError) Error() string {
	return string(e) + " is in use by another run of this job; wait for it to end, or give this job a JobName of its own"
}

func (inUseError) Is(target error) bool { return target == jobstate.ErrHeld }

// StateFolder implements [streamext.FolderStore].
func (d dirStore) StateFolder(bool) string { return string(d) }

// OpenState implements [jobstate.Store].
func (d dirStore) OpenState(ctx context.Context, key, _ string) (jobstate.Log, error) {
	return d.OpenLog(ctx, key)
}

// ReadStates implements [jobstate.Store].
func (d dirStore) ReadStates(context.Context) (logs [][][]byte, _ error) {
	files, err := os.ReadDir(string(d))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), jobstate.KeyPrefix) || !strings.HasSuffix(file.Name(), logSuffix) {
			continue
		}
		frames, err := (&fileLog{path: filepath.Join(string(d), file.Name())}).read()
		if err != nil {
			return nil, err
		}
		logs = append(logs, frames)
	}
	return logs, nil
}

// fileName keeps different names apart on every file system, those that ignore case included.
func fileName(name string) string {
	var escaped strings.Builder
	for _, c := range []byte(name) {
		if 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '_' {
			escaped.WriteByte(c)
		} else {
			fmt.Fprintf(&escaped, "%%%02X", c)
		}
	}
	return escaped.String()
}

// A fileLog is logMagic, a version byte, and records: a header of the frame's
// length, its sequence number, its checksum and the header's own checksum,
// then the frame. A full frame replaces the file by a rename.
type fileLog struct {
	path string
	lock *os.File
	seq  uint64
	size int64 // up to the end of the last whole record
}

const (
	logMagic         = "millrace checkpoints\n"
	logVersion       = 1
	recordHeaderSize = 24
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// read returns the frames. It passes over a last record that a crash has torn,
// since nothing was committed on the strength of it.
func (l *fileLog) read() ([][]byte, error) {
	data, err := os.ReadFile(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	rest, ok := bytes.CutPrefix(data, []byte(logMagic))
	if !ok || len(rest) == 0 || rest[0] == 0 {
		return nil, fmt.Errorf("%s is not a checkpoint file; move it away or use another directory", l.path)
	}
	if rest[0] > logVersion {
		return nil, fmt.Errorf("%s has format version %d, and this program reads up to %d; "+
			"resume it with a newer version of Millrace", l.path, rest[0], logVersion)
	}
	rest = rest[1:]
	var frames [][]byte
	for len(rest) > 0 {
		seq, frame, ok := parseRecord(rest)
		if !ok {
			break
		}
		l.seq, frames, rest = seq, append(frames, frame), rest[recordHeaderSize+len(frame):]
	}
	l.size = int64(len(data) - len(rest))
	// The first record came by a rename and cannot be torn, nor can one that has another after it.
	if len(frames) == 0 || holdsRecord(rest) {
		return nil, fmt.Errorf("%s is damaged at byte %d; remove it to start the job again", l.path, l.size)
	}
	return frames, nil
}

func parseRecord(data []byte) (seq uint64, frame []byte, ok bool) {
	le := binary.LittleEndian
	if len(data) < recordHeaderSize || le.Uint64(data) > uint64(len(data)-recordHeaderSize) ||
		le.Uint32(data[20:]) != crc32.Checksum(data[:20], castagnoli) {
		return 0, nil, false
	}
	frame = data[recordHeaderSize:][:le.Uint64(data)]
	return le.Uint64(data[8:]), frame, le.Uint32(data[16:]) == crc32.Checksum(frame, castagnoli)
}

func holdsRecord(data []byte) bool {
	for i := range data {
		if _, _, ok := parseRecord(data[i:]); ok {
			return true
		}
	}
	return false
}

func appendRecord(dst []byte, seq uint64, frame []byte) []byte {
	le, start := binary.LittleEndian, len(dst)
	dst = le.AppendUint64(le.AppendUint64(dst, uint64(len(frame))), seq)
	dst = le.AppendUint32(dst, crc32.Checksum(frame, castagnoli))
	dst = le.AppendUint32(dst, crc32.Checksum(dst[start:], castagnoli))
	return append(dst, frame...)
}

func (l *fileLog) Frames(context.Context) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		frames, err := l.read()
		if err != nil {
			yield(nil, err)
		}
		for _, frame := range frames {
			if !yield(frame, nil) {
				return
			}
		}
	}
}

func (l *fileLog) Append(_ context.Context, seq uint64, frame []byte, full bool) error {
	if seq <= l.seq {
		return fmt.Errorf("%s already holds checkpoint %d, so %d is stale", l.path, l.seq, seq)
	}
	if !full && l.size > 0 {
		record := appendRecord(nil, seq, frame)
		if err := writeSynced(l.path, l.size, record); err != nil {
			return err
		}
		l.seq, l.size = seq, l.size+int64(len(record))
		return nil
	}
	whole := appendRecord(append([]byte(logMagic), logVersion), seq, frame)
	next := l.path + ".new"
	if err := writeSynced(next, 0, whole); err != nil {
		_ = os.Remove(next) // the write's error says more
		return err
	}
	if err := os.Rename(next, l.path); err != nil {
		return err
	}
	l.seq, l.size = seq, int64(len(whole))
	return fsx.SyncDir(filepath.Dir(l.path))
}

// writeSynced replaces all from the offset on with data.
func writeSynced(path string, offset int64, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	err = f.Truncate(offset)
	if err == nil {
		_, err = f.WriteAt(data, offset)
	}
	if err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

func (l *fileLog) Forget(context.Context) error {
	if err := os.Remove(l.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	l.seq, l.size = 0, 0
	return fsx.SyncDir(filepath.Dir(l.path))
}

func (l *fileLog) Close() error {
	_ = os.Remove(l.lock.Name()) // Windows refuses, and a lock file left behind does no harm
	return l.lock.Close()
}
