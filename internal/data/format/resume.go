package format

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/storage"
)

// resume checks that what was read before a stored position is still the same,
// and goes there. What lies after it may have changed in any way.
func (c *Chunker) resume(ctx context.Context, saved []byte) error {
	if len(saved) > 0 && saved[0] == 1 {
		return c.resumeV1(ctx, saved)
	}
	in := c.in
	stored, err := in.decodeStored(saved)
	if err != nil {
		return err
	}
	found, err := in.compare(ctx, stored.files)
	if err != nil {
		return err
	}
	for _, name := range found.gone {
		in.warnf(name, "the file is gone, but all its rows had been read before the last checkpoint, and they count")
	}
	for _, name := range found.grown {
		in.warnf(name, "the file has grown since it was read to its end, and this run does not read the new rows")
	}
	c.finished, c.unread, c.ended = stored.files, found.unread, stored.ended
	c.finishedSize = found.size
	if stored.ended {
		for _, file := range c.unread {
			in.warnf(file.Name, "the file has come since the input was read to its end, and this run does not read it")
		}
		c.unread = nil
		return nil
	}
	if stored.current.size > 0 {
		if err := c.findCurrent(ctx, stored.current); err != nil {
			return err
		}
	}
	// A change in what was read is the better reason to give, but the layout needs the types first.
	typesErr := in.checkColumns(stored.columns)
	if stored.current.size > 0 {
		if err := c.reopen(ctx, stored.current); err != nil {
			return err
		}
		if typesErr == nil {
			return c.checkStyle(stored.departures)
		}
	}
	return typesErr
}

// Unchanged checks an input against the position at its end in an earlier
// attempt. If mayGrow, it may have more rows after those that it had.
func (in *Input) Unchanged(ctx context.Context, saved []byte, mayGrow bool) error {
	stored, err := in.decodeStored(saved)
	if err != nil {
		return err
	}
	found, err := in.compare(ctx, stored.files)
	if err != nil {
		return err
	}
	grown := len(found.grown)+len(found.unread) > 0
	if len(found.gone) > 0 || grown && !mayGrow {
		return changed(in.pattern)
	}
	return in.checkColumns(stored.columns)
}

func changed(name string) error {
	return fault.Stalef("put that part back as it was and retry",
		"%s has changed in the part that was read before the last checkpoint, so going on would mix old rows and new", name)
}

// A comparison says what has become of the files that were read to their end.
type comparison struct {
	gone, grown []string
	unread      []storage.Entry // the input's other files
	size        int64           // on disk, of those that were read
}

func (in *Input) compare(ctx context.Context, finished []prefix) (found comparison, err error) {
	missing := make(map[string]prefix, len(finished))
	for _, was := range finished {
		missing[was.name] = was
	}
	for _, file := range in.files {
		was, read := missing[file.Name]
		if !read {
			found.unread = append(found.unread, file)
			continue
		}
		now, more, err := in.prefixOf(ctx, file, was.size)
		if err != nil {
			return found, err
		}
		if now != was || more == restOfLine {
			return found, changed(file.Name)
		}
		if more == moreLines {
			found.grown = append(found.grown, file.Name)
		}
		found.size += file.Size
		delete(missing, file.Name)
	}
	if len(missing) > 0 {
		err = in.findRenamed(ctx, missing, &found)
	}
	return found, err
}

// findRenamed keeps a file from being read again under a new name.
func (in *Input) findRenamed(ctx context.Context, missing map[string]prefix, found *comparison) error {
	names := map[prefix][]string{} // by content
	for name, was := range missing {
		was.name = ""
		names[was] = append(names[was], name)
	}
	var unread []storage.Entry
	for _, file := range found.unread {
		content, _, err := in.prefixOf(ctx, file, math.MaxInt64)
		if err != nil {
			return err
		}
		content.name = ""
		if len(names[content]) == 0 {
			unread = append(unread, file)
			continue
		}
		names[content] = names[content][1:]
		found.size += file.Size
	}
	found.unread = unread
	for _, gone := range names {
		found.gone = append(found.gone, gone...)
	}
	slices.Sort(found.gone)
	return nil
}

// A sequel is what follows a prefix that ends in a whole record.
type sequel uint8

const (
	nothingMore sequel = iota
	moreLines
	restOfLine // so the last record was not whole after all
)

func (in *Input) sequelOf(last byte, rest []byte) sequel {
	switch {
	case len(bytes.TrimSpace(rest)) == 0:
		return nothingMore
	case in.format.IgnoresBreaks || isBreak(last) || isBreak(rest[0]):
		return moreLines
	}
	return restOfLine
}

// prefixOf reads at most size bytes of a file's text.
func (in *Input) prefixOf(ctx context.Context, file storage.Entry, size int64) (prefix, sequel, error) {
	if in.format.OpenGrid != nil {
		return in.prefixOfGrid(ctx, file, size)
	}
	read, last := in.newPrefix(file.Name), byte('\n')
	text, err := in.openText(ctx, file)
	if err != nil {
		return read, nothingMore, err
	}
	defer text.close()
	for ctx.Err() == nil {
		data, err := text.reader.Peek(peekSize)
		if err != nil && !errors.Is(err, io.EOF) {
			return read, nothingMore, file.Explain(explainRead(err))
		}
		wanted := int(min(int64(len(data)), size-read.size))
		if wanted == 0 {
			return read, in.sequelOf(last, data), nil
		}
		read.add(data[:wanted])
		last = data[wanted-1]
		_, _ = text.reader.Discard(wanted) // they are buffered
	}
	return read, nothingMore, ctx.Err()
}

// findCurrent puts the file that was being read first among the unread ones, whatever it is called now.
func (c *Chunker) findCurrent(ctx context.Context, was prefix) error {
	at := slices.IndexFunc(c.unread, func(file storage.Entry) bool { return file.Name == was.name })
	for i := 0; at < 0 && i < len(c.unread); i++ {
		now, _, err := c.in.prefixOf(ctx, c.unread[i], was.size)
		if err != nil {
			return err
		}
		if now.size == was.size && now.sum == was.sum {
			at = i
		}
	}
	if at < 0 {
		return fault.Stalef("put it back and retry",
			"%s was half read at the last checkpoint, and is no longer part of the input", was.name)
	}
	c.unread = slices.Concat(c.unread[at:at+1], c.unread[:at], c.unread[at+1:])
	return nil
}

func (c *Chunker) reopen(ctx context.Context, was prefix) error {
	if c.in.format.OpenGrid != nil {
		err := c.openGridAt(ctx, was.size)
		if err == nil && (c.read.size != was.size || c.read.sum != was.sum) {
			return changed(c.read.name)
		}
		return err
	}
	if err := c.openAt(ctx, was.size); err != nil {
		return err
	}
	c.isUntouched = false
	if c.skipsLoaded && c.read.size > was.size { // all that was read has proved to lie above the first row
		return nil
	}
	if err := c.fill(peekSize); err != nil {
		return err
	}
	if c.read.size != was.size || c.read.sum != was.sum || c.in.sequelOf(c.lastRead, c.pending) == restOfLine {
		return changed(c.read.name)
	}
	// If the file has grown, the break that ends the last record read may only now be there.
	if !c.in.format.IgnoresBreaks && !isBreak(c.lastRead) {
		_, next := NextLine(batch.View(c.pending))
		c.skip(next)
	} else if c.lastRead == '\r' && bytes.HasPrefix(c.pending, []byte("\n")) {
		c.skip(1)
		c.line--
	}
	return nil
}

// openAt opens the next file and passes over its text up to an offset, or to its end if it is shorter.
func (c *Chunker) openAt(ctx context.Context, offset int64) error {
	if err := c.open(ctx); err != nil {
		return err
	}
	for c.read.size < offset && ctx.Err() == nil {
		if err := c.fill(defaultChunkSize); err != nil {
			return err
		}
		passed := c.pending[:min(int64(len(c.pending)), offset-c.read.size)]
		if len(passed) == 0 {
			break
		}
		if len(passed) > 1 { // the halves of a CRLF would count as two lines
			passed = bytes.TrimSuffix(passed, []byte("\r"))
		}
		c.skip(len(passed))
		c.pending = append(c.owner.buffer[:0], c.pending...)
	}
	return ctx.Err()
}

// checkColumns refuses an input whose first rows now give other columns or types than those of the rows read.
func (in *Input) checkColumns(stored []sampledColumn) error {
	const cure = "undo that change and retry"
	columns := in.sampledColumns()
	if !slices.EqualFunc(columns, stored, func(a, b sampledColumn) bool { return a.name == b.name }) {
		return fault.Stalef(cure,
			"%s has changed since the last checkpoint, and its first rows now have other columns", in.pattern)
	}
	for i, was := range stored {
		switch now := columns[i]; {
		case now == was:
		case in.opts.Declared(was.name) != "" && (now.kind != was.kind || now.notation == was.notation): // types has settled it
		case in.KeepTypes && now.quotedNumbers == was.quotedNumbers:
			in.types[batch.Fold(was.name)] = was.columnType
			in.warnf(in.pattern, "column %q is read with the type that it had before the file was changed, "+
				"like the rows that are loaded already; a new run would read it otherwise (%s settles this)",
				was.name, fault.Key("types"))
		default:
			return fault.Stalef(cure,
				"%s has changed since the last checkpoint, and column %q now has another type than in the rows read before",
				in.pattern, was.name)
		}
	}
	return nil
}
