package storage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/millrace/millrace/internal/base/fsx"
	"github.com/millrace/millrace/stream"
)

// A localOutput writes a file exactly once. The bytes go to a hidden file beside
// the destination. A checkpoint records its length, a resume cuts it back to
// that, and the end of the job renames it.
type localOutput struct {
	target  Target
	path    string // of the destination, past any symbolic link
	owner   string // of its working files
	durable bool
	lock    *os.File

	state state
	// highestPart is the last number that any job has used, if files are numbered.
	highestPart int64
	inherited   bool // the current part is that of an earlier attempt
	// out is the hidden file, or else a stream that is written as it is.
	out      *os.File
	stream   io.Writer
	packer   Packer
	packing  bool // a compressed member is open
	begun    bool
	unsynced bool
	flushed  int64 // how much the system has been asked to write out
	// promised says that a checkpoint may refer to the hidden file.
	promised bool
}

// createLocal locks the destination and discards what was written after resume.Saved.
func createLocal(target Target, resume stream.Resume) (*localOutput, error) {
	f := &localOutput{target: target, owner: ownerOf(resume), durable: resume.Durable, packer: PackerFor(target.Path)}
	if err := f.state.decode(resume.Saved); err != nil {
		return nil, fmt.Errorf("cannot resume %s: %w", target.Path, err)
	}
	f.promised, f.begun = resume.Saved != nil, f.state.size > 0 && !f.state.complete
	if err := f.open(); err != nil {
		f.promised = true // whatever is there may be another's
		f.Close()
		return nil, f.explain(err)
	}
	return f, nil
}

func (f *localOutput) open() (err error) {
	if f.target.Path == "-" {
		f.stream = f.target.Stdout
		if f.stream == nil {
			return errors.New(`there is no standard output here; give a path instead of "-"`)
		}
		return nil
	}
	f.path = f.target.Resolve()
	switch info, err := os.Stat(f.path); {
	case err == nil && info.IsDir(), os.IsPathSeparator(f.target.Path[len(f.target.Path)-1]):
		return errors.New("it is a folder; name a file")
	case err == nil && !info.Mode().IsRegular():
		// A device or a pipe must not be renamed over.
		f.out, err = os.OpenFile(f.path, os.O_WRONLY, 0)
		if err == nil {
			f.stream = f.out
		}
		return err
	}
	if f.target.CreateDirs {
		if err := os.MkdirAll(filepath.Dir(f.path), 0o777); err != nil {
			return err
		}
	}
	f.lock, err = fsx.OpenLocked(hidden(f.path, "lock"), 0o666)
	if err != nil {
		return err
	}
	f.sweep()
	switch {
	case f.target.Numbered: // each is complete at a checkpoint, or not yet begun
		f.surveyParts()
		return nil
	case f.state.complete:
		return nil
	case f.state.size > 0:
		return f.reopen()
	}
	return f.create()
}

func (f *localOutput) create() (err error) {
	mode := fs.FileMode(0o666)
	info, statErr := os.Stat(f.destination())
	if statErr == nil {
		mode = info.Mode().Perm() | 0o200
	}
	os.Remove(f.partial())
	f.out, err = os.OpenFile(f.partial(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if statErr == nil {
		_ = f.out.Chmod(mode) // past the umask, where the file system has modes at all
	}
	f.flushed = 0
	return nil
}

func (f *localOutput) lost() error { return lostFile(f.partial()) }

func (f *localOutput) reopen() (err error) {
	if info, err := os.Stat(f.partial()); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() < f.state.size {
		return f.lost()
	}
	f.out, err = os.OpenFile(f.partial(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if err := f.out.Truncate(f.state.size); err != nil {
		return err
	}
	f.flushed, err = f.out.Seek(f.state.size, io.SeekStart)
	return err
}

func (f *localOutput) Empty() bool { return !f.begun }

func (f *localOutput) Numbered() bool { return f.target.Numbered && f.stream == nil }

func (f *localOutput) Write(data []byte) error { return f.explain(f.write(data)) }

func (f *localOutput) write(data []byte) error {
	if f.out == nil && f.stream == nil {
		if f.target.Numbered {
			f.beginPart()
		}
		if err := f.create(); err != nil {
			return err
		}
	}
	f.begun, f.unsynced = true, true
	if f.packer == nil {
		_, err := rawFile{f}.Write(data)
		return err
	}
	if !f.packing {
		f.packing = true
		f.packer.Reset(rawFile{f})
	}
	_, err := f.packer.Write(data)
	return err
}

// rawFile takes the bytes that go to disk.
type rawFile struct{ *localOutput }

func (f rawFile) Write(data []byte) (int, error) {
	if f.stream != nil {
		f.state.size += int64(len(data))
		return f.stream.Write(data)
	}
	n, err := f.out.Write(data)
	// Writing out early lets the disk work alongside the job, and leaves little for the next sync.
	f.state.size += int64(n)
	if f.state.size-f.flushed >= 8<<20 {
		startWriteback(f.out, f.flushed, f.state.size-f.flushed)
		f.flushed = f.state.size
	}
	return n, err
}

func (f *localOutput) Prepare(final bool) ([]byte, error) {
	if err := f.prepare(final); err != nil {
		return nil, f.explain(err)
	}
	f.promised = f.promised || f.durable && (f.state.size > 0 || f.state.complete)
	return f.state.encode(), nil
}

func (f *localOutput) prepare(final bool) error {
	ending := final
	if f.Numbered() {
		ending = f.begun
	}
	if !ending && !f.durable && f.stream == nil {
		return nil
	}
	if ending && (f.target.Trailer != "" || !f.begun) {
		if err := f.write([]byte(f.target.Trailer)); err != nil {
			return err
		}
	}
	if f.packing {
		f.packing = false
		if err := f.packer.Close(); err != nil {
			return err
		}
	}
	if f.stream != nil || !f.unsynced && !ending {
		return nil
	}
	if err := f.out.Sync(); err != nil {
		return err
	}
	f.unsynced = false
	if f.durable && !f.promised {
		if err := fsx.SyncDirIfSupported(filepath.Dir(f.path)); err != nil {
			return err
		}
	}
	if !ending {
		return nil
	}
	out := f.out
	f.out, f.begun, f.state.complete = nil, false, true
	return out.Close()
}

// Commit gives a complete file its name. It does no harm to repeat it.
func (f *localOutput) Commit() error {
	if !f.state.complete || f.state.published {
		return nil
	}
	publish := f.publish
	if f.target.Numbered {
		publish = f.publishPart
	}
	err := publish()
	if err == nil {
		err = fsx.SyncDirIfSupported(filepath.Dir(f.path))
	}
	f.state.published = err == nil
	return f.explain(err)
}

func (f *localOutput) publish() error {
	err := os.Rename(f.partial(), f.path)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Either it was renamed before a crash, or it is lost.
	if info, err := os.Stat(f.path); err != nil || info.Size() != f.state.size {
		return f.lost()
	}
	return nil
}

// Close unlocks the destination, and removes the hidden file unless a resume needs it.
func (f *localOutput) Close() error {
	if f.packing {
		f.packer.Reset(io.Discard) // waits for the packer's goroutines
	}
	if f.out != nil {
		f.out.Close()
	}
	if f.lock == nil {
		return nil
	}
	if !f.promised {
		os.Remove(f.partial())
	}
	err := unlock(f.lock)
	f.lock = nil
	return err
}
