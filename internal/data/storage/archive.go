package storage

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/millrace/millrace/internal/base/fault"
)

// The members that are read may unpack to alwaysUnpacked bytes, or to mostRatio times the archive if that is more.
const (
	alwaysUnpacked = 512 << 20
	mostRatio      = 200
)

func isArchive(name string) bool { return strings.EqualFold(path.Ext(name), ".zip") }

// archives lists the members of each zip archive of a storage in its place, as a.zip/x.csv.
type archives struct {
	Storage
	access Access
}

func (a archives) List(ctx context.Context, s Search) ([]Entry, error) {
	listed, err := a.Storage.List(ctx, s)
	if err != nil {
		return nil, err
	}
	// A link to a download often has no ending, so to ask for members is to say that it is an archive.
	allAre := a.access.Members != "" && !slices.ContainsFunc(listed, func(e Entry) bool { return isArchive(e.Name) })
	var entries []Entry
	for _, entry := range listed {
		if !allAre && !isArchive(entry.Name) {
			entries = append(entries, entry)
			continue
		}
		members, err := a.listMembers(ctx, entry, s.Extension)
		if err != nil {
			return nil, err
		}
		entries = append(entries, members...)
	}
	if !a.access.EndingNoted {
		a.warnOfEndings(entries, s)
	}
	return entries, nil
}

func (a archives) warnOfEndings(entries []Entry, s Search) {
	for _, entry := range entries {
		if doubt := InputDoubt(entry.Name, s.Extension); doubt != "" {
			a.access.warnf("%s", doubt)
			return
		}
	}
}

// An archive is the directory of a zip file. It holds nothing open, and reads through whichever file it is lent.
type archive struct {
	entry Entry

	mu   sync.Mutex
	lent File
	// readErr tells a failure of the storage from damage.
	readErr error
}

func (a *archive) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, zip.ErrFormat
	}
	n, err := a.lent.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		a.readErr = err
	}
	return n, err
}

// with lets package zip read the archive from a file.
func (a *archive) with(f File, read func() error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lent, a.readErr = f, nil
	err := read()
	a.lent = nil
	if err != nil && a.readErr != nil {
		return a.readErr
	}
	if err != nil {
		return invalid("it is no zip archive, or one that is damaged or cut short", "fetch it again")
	}
	return nil
}

func (a archives) listMembers(ctx context.Context, entry Entry, format string) ([]Entry, error) {
	if entry.Pipe != nil {
		entry.Pipe.Close()
		return nil, invalid(entry.Name+" is a pipe, and a zip archive cannot be read from one", "save it to a file first")
	}
	all, err := a.readDirectory(ctx, entry)
	if err != nil {
		return nil, err
	}
	chosen, err := a.access.choose(entry.Name, all, format)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(chosen))
	room := uint64(max(alwaysUnpacked, mostRatio*entry.Size))
	for i, m := range chosen {
		entries[i] = Entry{Name: entry.Name + "/" + m.name, Path: entry.Path, Size: int64(m.UncompressedSize64), member: m}
		entries[i].Tag = fmt.Sprint(m.CRC32, m.Modified.Unix())
		if err := m.check(); err != nil {
			return nil, entries[i].Explain(err)
		}
		if i > 0 && m.name == chosen[i-1].name {
			return nil, invalid(fmt.Sprintf("%s holds two files called %s", entry.Name, m.name), "unpack the one that you mean")
		}
		if m.UncompressedSize64 > room {
			cause := fmt.Sprintf("%s unpacks to more than %d MB and to more than %d times its size, which is the limit",
				entry.Name, alwaysUnpacked>>20, mostRatio)
			return nil, invalid(cause, "if you trust it, unpack it with another program and read those files")
		}
		room -= m.UncompressedSize64
	}
	return entries, nil
}

// readDirectory returns the files in an archive, in order of name.
func (a archives) readDirectory(ctx context.Context, entry Entry) (members []*member, _ error) {
	f, err := a.Storage.Open(ctx, entry)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	entry.Size = f.Version().Size
	whole := &archive{entry: entry}
	var directory *zip.Reader
	err = whole.with(f, func() (err error) {
		directory, err = zip.NewReader(whole, entry.Size)
		if errors.Is(err, zip.ErrInsecurePath) { // no name is ever used as a path
			return nil
		}
		return err
	})
	if fault.KindOf(err) == fault.Invalid && !isArchive(entry.Name) {
		return nil, a.access.Wording.Errorf(fault.Invalid, entry.Name+" is not a zip archive, or not a whole one",
			"if it is a plain file, leave %s out", fault.Key("members"))
	}
	if err != nil {
		return nil, entry.Explain(err)
	}
	for _, file := range directory.File {
		isFolder := file.Mode().IsDir() || strings.HasSuffix(file.Name, `\`)
		if !isFolder || file.UncompressedSize64 > 0 {
			members = append(members, &member{File: file, archive: whole, name: memberName(file.Name)})
		}
	}
	slices.SortStableFunc(members, func(a, b *member) int { return strings.Compare(a.name, b.name) })
	return members, nil
}

func (a archives) Open(ctx context.Context, entry Entry) (File, error) {
	if entry.member == nil {
		return a.Storage.Open(ctx, entry)
	}
	whole, err := a.Storage.Open(ctx, entry.member.archive.entry)
	if err != nil {
		return nil, err
	}
	f, err := entry.member.open(ctx, whole, a.access)
	if err != nil {
		whole.Close()
		return nil, entry.Explain(err)
	}
	return f, nil
}
