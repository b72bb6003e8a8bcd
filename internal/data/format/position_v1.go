package format

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"math"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/fault"
)

// DigestV1 is how format 1 knew an input: by each file's name, size, time and both ends.
func (in *Input) DigestV1() ([]byte, error) {
	const end = 4 << 10
	digest := sha256.New()
	for _, file := range in.files {
		f, err := in.storage.Open(context.Background(), file)
		if err != nil {
			return nil, err
		}
		version := f.Version()
		fmt.Fprintln(digest, file.Name, version.Size, version.Modified.UnixNano())
		first, last := io.NewSectionReader(f, 0, end), io.NewSectionReader(f, max(version.Size-end, 0), end)
		_, err = io.Copy(digest, io.MultiReader(first, last))
		f.Close()
		if err != nil {
			return nil, file.Explain(err)
		}
	}
	return digest.Sum(nil)[:16], nil
}

// ChangedV1 refuses an input whose [Input.DigestV1] is not the stored one.
func ChangedV1(name string) error {
	return fault.Stalef("put the original back with its time of modification (as cp -p does) and retry",
		"%s has changed since the last checkpoint, which an earlier release of Millrace made", name)
}

// resumeV1 goes to a position of format 1, and on the way takes the checksums that it lacks.
func (c *Chunker) resumeV1(ctx context.Context, saved []byte) error {
	d := codec.NewDecoder(codec.Borsh, saved[1:])
	stored, finished, offset := d.BorrowBytes(), d.ReadUvarint(), d.ReadVarint()
	_, _ = d.ReadVarint(), d.ReadVarint() // the line and the progress, which are counted again
	if err := d.Finish(); err != nil {
		return c.in.damaged(err)
	}
	digest, err := c.in.DigestV1()
	if err != nil {
		return err
	}
	if !bytes.Equal(stored, digest) || finished > uint64(len(c.unread)) {
		return ChangedV1(c.in.pattern)
	}
	for _, file := range c.unread[:finished] {
		whole, _, err := c.in.prefixOf(ctx, file, math.MaxInt64)
		if err != nil {
			return err
		}
		c.finished = append(c.finished, whole)
		c.finishedSize += file.Size
	}
	c.unread = c.unread[finished:]
	if offset == 0 || len(c.unread) == 0 {
		return nil
	}
	return c.openAt(ctx, offset)
}
