package storage

import (
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"sync"

	"github.com/klauspost/compress/flate"
)

// A member is a file in an archive.
type member struct {
	*zip.File
	archive *archive
	name    string
}

// check refuses a member that cannot be unpacked.
func (m *member) check() error {
	const encrypted = 1 << 0
	switch {
	case m.Flags&encrypted != 0:
		return invalid("it is encrypted", "unpack it with its password, and read that file")
	case m.Method != zip.Store && m.Method != zip.Deflate:
		return invalid(fmt.Sprintf("it is compressed by method %d, and only Deflate is read", m.Method),
			"unpack it with another program, and read that file")
	case m.Mode()&fs.ModeSymlink != 0:
		return invalid("it is a symbolic link", "choose members that leave it out")
	case isArchive(m.name):
		return invalid("it is an archive within an archive", "unpack the outer one, and read the inner")
	}
	return nil
}

// A memberFile unpacks as it is read. The first ReadAt unpacks all of it into a copy.
type memberFile struct {
	*unpacker
	access Access

	once    sync.Once
	copied  *localCopy
	copyErr error
}

func (m *member) open(ctx context.Context, whole File, access Access) (File, error) {
	if whole.Version().Size != m.archive.entry.Size {
		return nil, Replaced(m.archive.entry.Name)
	}
	var start int64
	err := m.archive.with(whole, func() (err error) {
		start, err = m.DataOffset()
		return err
	})
	if err != nil {
		return nil, err
	}
	return &memberFile{unpacker: &unpacker{ctx: ctx, member: m, whole: whole, start: start}, access: access}, nil
}

func (f *memberFile) ReadAt(p []byte, offset int64) (int, error) {
	f.once.Do(func() {
		f.copied, f.copyErr = f.access.copyOf(&unpacker{ctx: f.ctx, member: f.member, whole: f.whole, start: f.start})
	})
	if f.copyErr != nil {
		return 0, f.copyErr
	}
	return f.copied.file.ReadAt(p, offset)
}

func (f *memberFile) Version() Version {
	return Version{Size: int64(f.member.UncompressedSize64), Modified: f.member.Modified}
}

func (f *memberFile) Close() error {
	if f.copied != nil {
		f.copied.close()
	}
	return f.whole.Close()
}

// An unpacker reads a member from its start, and holds it to the size and the checksum in the directory.
type unpacker struct {
	ctx    context.Context
	member *member
	whole  File
	start  int64

	text io.Reader
	read uint64
	sum  uint32
	// readErr tells a failure of the storage from damage.
	readErr error
	err     error
}

func (u *unpacker) Read(p []byte) (n int, _ error) {
	if u.err == nil {
		n, u.err = u.unpack(p)
	}
	return n, u.err
}

func (u *unpacker) unpack(p []byte) (int, error) {
	if err := u.ctx.Err(); err != nil {
		return 0, err
	}
	if u.text == nil {
		u.text = io.NewSectionReader(packedBytes{u}, u.start, int64(u.member.CompressedSize64))
		if u.member.Method == zip.Deflate {
			u.text = flate.NewReader(bufio.NewReaderSize(u.text, 64<<10))
		}
	}
	n, err := u.text.Read(p)
	u.read += uint64(n)
	u.sum = crc32.Update(u.sum, crc32.IEEETable, p[:n])
	size := u.member.UncompressedSize64
	switch {
	case u.readErr != nil:
		return 0, u.readErr
	case err == nil && u.read < size:
		return n, nil
	case (err == nil || errors.Is(err, io.EOF)) && u.read == size && u.sum == u.member.CRC32:
		return n, err
	}
	return 0, invalid("the archive is damaged, or was rewritten while it was being read", "fetch it again")
}

type packedBytes struct{ *unpacker }

func (b packedBytes) ReadAt(p []byte, offset int64) (int, error) {
	n, err := b.whole.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		b.readErr = err
	}
	return n, err
}
