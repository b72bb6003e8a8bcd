package format

import (
	"context"
	"errors"
	"hash/crc32"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/storage"
)

// Incremental has an input give only what earlier runs have not loaded.
type Incremental struct {
	// Memory and Position are those of its state.
	Memory, Position []byte
	OnChange         OnChange
	// Repeatable says that a row which is written twice does no harm.
	Repeatable bool
	// Settle, if set, is how long a local file must have been left alone before any of it is read.
	Settle *time.Duration
}

// OnChange says what becomes of a file that has changed in the part that was loaded.
type OnChange string

// The choices. The default is to fail.
const (
	Reload OnChange = "reload"
	Skip   OnChange = "skip"
)

// A triage sorts the listed files by what the ledger knows of them.
type triage struct {
	*Input
	folder string // that all the files share
	// unknown has the files that are not what their names stood for, with the place of that line or -1.
	unknown []dueFile
	// orphans has the places of the lines whose files are not under their names.
	orphans map[int]bool
	sampled map[string]bool // the files that this round has read already
	// lengthened has the files whose last loaded row has gone on since.
	lengthened map[string]bool
}

// keepNew returns those of the listed files that this round reads, or has read.
func (in *Input) keepNew(ctx context.Context, listed []storage.Entry, listErr error) (_ []storage.Entry, err error) {
	if len(listed) == 1 && listed[0].Pipe != nil {
		return listed, in.refusef(listed[0].Name, "a pipe cannot be read incrementally", "save it to a file first")
	}
	if in.ledger, err = readLedger(in.opts.Incremental.Memory, in.opts.Incremental.Position); err != nil {
		return nil, err
	}
	t := &triage{Input: in, folder: sharedFolder(in.pattern)}
	t.orphans, t.sampled, t.lengthened = map[int]bool{}, map[string]bool{}, map[string]bool{}
	if listErr != nil && !t.mayBeEmpty(listErr) {
		return nil, listErr
	}
	if err := t.matchNames(ctx, listed); err != nil {
		return nil, err
	}
	if err := t.matchContents(ctx); err != nil {
		return nil, err
	}
	t.followSkipped(ctx)
	if err := t.admitUnknown(ctx); err != nil {
		return nil, err
	}
	t.noteGone()
	return slices.DeleteFunc(listed, func(file storage.Entry) bool {
		_, isDue := in.ledger.due[file.Name]
		return !isDue && !t.sampled[file.Name]
	}), nil
}

func sharedFolder(pattern string) string {
	if storage.IsLocal(pattern) {
		pattern = filepath.ToSlash(filepath.Clean(pattern))
	}
	pattern = storage.BeforeWildcards(pattern)
	return pattern[:strings.LastIndexByte(pattern, '/')+1]
}

// mayBeEmpty tells a folder that has been cleared from a path that is misspelt.
func (t *triage) mayBeEmpty(listErr error) bool {
	if !errors.Is(listErr, fs.ErrNotExist) {
		return false
	}
	if !storage.IsLocal(t.pattern) {
		return storage.IsS3(t.pattern) && storage.IsGlob(t.pattern) || len(t.ledger.lines) > 0
	}
	return storage.Search{Pattern: t.pattern, Dir: t.opts.Dir}.MissingFolder() == "" && (storage.IsGlob(t.pattern) || len(t.ledger.lines) > 0)
}

// matchNames opens only the files whose stamps have changed.
func (t *triage) matchNames(ctx context.Context, listed []storage.Entry) error {
	places := make(map[string]int, len(t.ledger.lines))
	for place, line := range t.ledger.lines {
		if line.isGone {
			t.orphans[place] = true
		} else {
			places[line.name] = place
		}
	}
	for _, entry := range listed {
		file := dueFile{entry: entry, name: strings.TrimPrefix(filepath.ToSlash(entry.Name), t.folder), place: -1}
		place, isKnown := places[file.name]
		if isKnown {
			file.place = place
			isSame, err := t.claim(ctx, file)
			if err != nil {
				return err
			}
			if isSame {
				delete(places, file.name)
				continue
			}
		}
		t.unknown = append(t.unknown, file)
	}
	for _, place := range places {
		t.orphans[place] = true
	}
	return nil
}

// claim reports whether a file begins as the line at its place says, and if so makes the rest of it due.
func (t *triage) claim(ctx context.Context, file dueFile) (bool, error) {
	line := t.ledger.lines[file.place]
	if line.name == file.name && !line.isGone && line.isStampOf(file.entry) {
		t.sampled[file.entry.Name] = line.loadedAs != ""
		return true, nil
	}
	if line.size == 0 { // any file begins so, even one that was loaded under another name
		return false, nil
	}
	if t.mustWait(ctx, file.entry) { // what it is will be seen later
		return line.name == file.name && !line.isGone, nil
	}
	now, more, err := t.prefixOf(ctx, file.entry, line.size)
	if err != nil || !now.hasContentOf(line.prefix) {
		return false, err
	}
	if more == restOfLine {
		t.lengthened[file.entry.Name] = true
		return false, nil
	}
	isDone := !line.isCut && (more == nothingMore || line.isStampOf(file.entry)) // a footer may follow
	line.name, line.isGone, line.stored, line.stamp = file.name, false, file.entry.Size, 0
	if isDone {
		line.stamp = stampOf(file.entry)
		t.sampled[file.entry.Name] = line.loadedAs != ""
	} else {
		file.start = now
		t.ledger.due[file.entry.Name] = file
	}
	if line.loadedAs != "" {
		line.loadedAs = file.entry.Outer()
	}
	t.ledger.set(file.place, line)
	return true, nil
}

func (p prefix) hasContentOf(other prefix) bool {
	return p.size == other.size && p.sum == other.sum && p.check == other.check
}

// A likeness is what two files with the same start share, and can be learned without reading far.
type likeness struct {
	size int64
	head uint32
}

// matchContents finds the files that have been renamed.
func (t *triage) matchContents(ctx context.Context) error {
	if len(t.orphans) == 0 || len(t.unknown) == 0 {
		return nil
	}
	alike, sizes := map[likeness][]int{}, map[int64]bool{}
	for place := range t.ledger.lines {
		if line := t.ledger.lines[place]; t.orphans[place] && line.size > 0 {
			key := likeness{min(line.size, headSize), line.head}
			if t.format.OpenGrid != nil {
				key = likeness{size: line.stored}
			}
			alike[key], sizes[key.size] = append(alike[key], place), true
		}
	}
	var unknown []dueFile
	for _, file := range t.unknown {
		var candidates []int
		for _, key := range t.likenessesOf(ctx, file.entry, sizes) {
			candidates = append(candidates, alike[key]...)
		}
		isFound, err := t.claimAny(ctx, file, candidates)
		if err != nil {
			return err
		}
		if !isFound {
			unknown = append(unknown, file)
		}
	}
	t.unknown = unknown
	return nil
}

// likenessesOf puts the longest first. It passes over a failure, which comes again when the file is read.
func (t *triage) likenessesOf(ctx context.Context, entry storage.Entry, sizes map[int64]bool) (all []likeness) {
	if t.format.OpenGrid != nil {
		return []likeness{{size: entry.Size}}
	}
	text, err := t.openText(ctx, entry)
	if err != nil {
		return nil
	}
	defer text.close()
	head, _ := text.reader.Peek(headSize)
	var last likeness
	for size := range int64(len(head)) + 1 {
		if sizes[size] {
			last = likeness{size, crc32.Update(last.head, castagnoli, head[last.size:size])}
			all = append(all, last)
		}
	}
	slices.Reverse(all)
	return all
}

// claimAny lets a file be longer than one that has only just gone, as a log is that was rotated. Any older one it must equal.
func (t *triage) claimAny(ctx context.Context, file dueFile, candidates []int) (bool, error) {
	var whole *prefix
	for _, place := range candidates {
		was := t.ledger.lines[place]
		mustEqual := was.isGone && !was.isCut
		if mustEqual && whole == nil && t.orphans[place] {
			all, _, _ := t.prefixOf(ctx, file.entry, math.MaxInt64) // a failure comes again when the file is read
			whole = &all
		}
		if !t.orphans[place] || mustEqual && !whole.hasContentOf(was.prefix) && !t.hasOnlyFooterAfter(ctx, file.entry, was.prefix) {
			continue
		}
		file.place = place
		switch isSame, err := t.claim(ctx, file); {
		case err != nil:
			return false, err
		case isSame:
			delete(t.orphans, place)
			t.reportRenamed(file, was)
			return true, nil
		}
	}
	return false, nil
}

// hasOnlyFooterAfter reports whether a file begins with what was loaded, and has no row after that.
func (t *triage) hasOnlyFooterAfter(ctx context.Context, entry storage.Entry, loaded prefix) bool {
	c := &Chunker{in: t.Input, size: defaultChunkSize, unread: []storage.Entry{entry}}
	defer c.Close()
	if t.format.OpenGrid != nil || c.reopen(ctx, loaded) != nil {
		return false
	}
	size, err := c.findCut()
	return err == nil && size == 0 && !c.read.isCut
}

// reportRenamed warns unless the file has kept its time, as it does in a move.
func (t *triage) reportRenamed(file dueFile, was ledgerLine) {
	_, hasMore := t.ledger.due[file.entry.Name]
	switch {
	case was.isStampOf(file.entry):
	case hasMore:
		t.warnf(file.entry.Name, "it begins with all that was loaded from %s, so it is taken for that file, and only the rest is read", was.name)
	default:
		t.warnf(file.entry.Name, "it has just the content that was loaded from %s, so it is taken for that file, and not loaded again", was.name)
	}
}

// skipMark tells a skipped file by its size, in the upper half, and its content. It is 0 if the file cannot be read.
func (t *triage) skipMark(ctx context.Context, entry storage.Entry) uint64 {
	whole, _, err := t.prefixOf(ctx, entry, math.MaxInt64)
	if err != nil {
		return 0
	}
	return uint64(entry.Size)<<32 | uint64(whole.sum)
}

func (t *triage) noteSkipped(ctx context.Context, file dueFile) {
	line := t.ledger.lines[file.place]
	if mark := t.skipMark(ctx, file.entry); mark != line.stamp {
		line.stamp = mark
		t.ledger.set(file.place, line)
	}
}

// followSkipped gives the line of a skipped file the name that the file has now, so that it still counts as changed.
func (t *triage) followSkipped(ctx context.Context) {
	bySize := map[uint32][]*dueFile{}
	for i, file := range t.unknown {
		size := uint32(file.entry.Size)
		bySize[size] = append(bySize[size], &t.unknown[i])
	}
	for place, line := range t.ledger.lines {
		if !t.orphans[place] || line.stamp == 0 {
			continue
		}
		alike := bySize[uint32(line.stamp>>32)]
		isSame := func(file *dueFile) bool { return t.skipMark(ctx, file.entry) == line.stamp }
		hasStayed := func(file *dueFile) bool { return file.place == place && isSame(file) }
		hasMoved := func(file *dueFile) bool {
			return (file.place < 0 || t.ledger.lines[file.place].stamp != line.stamp) && isSame(file)
		}
		if at := slices.IndexFunc(alike, hasMoved); at >= 0 && !slices.ContainsFunc(alike, hasStayed) {
			alike[at].place, line.name, line.isGone = place, alike[at].name, false
			t.ledger.set(place, line)
		}
	}
}

// admitUnknown makes the new files due, and deals with those that have changed.
func (t *triage) admitUnknown(ctx context.Context) error {
	for _, file := range t.unknown {
		hasChanged := file.place >= 0 && t.orphans[file.place] && t.ledger.lines[file.place].name == file.name
		if hasChanged {
			delete(t.orphans, file.place)
			hasChanged = t.ledger.lines[file.place].size > 0
		} else {
			file.place = -1 // its line has followed the file that had the name
		}
		change := "the file has changed in the part that was loaded"
		if t.lengthened[file.entry.Name] {
			change += ": its last row had no line break, and was loaded before all of it was written"
		}
		switch choice := t.opts.Incremental.OnChange; {
		case t.mustWait(ctx, file.entry):
		case hasChanged && choice == Skip:
			t.noticef(file.entry.Name, "%s, and is skipped", change)
			t.noteSkipped(ctx, file)
		case hasChanged && choice != Reload:
			return t.refusef(file.entry.Name, change,
				"put it back as it was, or set %s to load all of it again beside the rows that it has given, or %s to leave it",
				fault.Set("on_change", Reload), fault.Set("on_change", Skip))
		case hasChanged && !t.opts.Incremental.Repeatable:
			t.warnf(file.entry.Name, "%s; all of it is loaded again, and the rows that it gave before stay in the output", change)
			fallthrough
		default:
			t.ledger.due[file.entry.Name] = file
		}
	}
	return nil
}

func (t *triage) noteGone() {
	for place := range t.orphans {
		line := t.ledger.lines[place]
		if line.isGone {
			continue
		}
		if line.isCut {
			t.warnf(t.folder+line.name, "the file is gone, and only a part of it had been loaded; put it back to load the rest")
		}
		line.isGone = true
		t.ledger.set(place, line)
	}
}

// leaveOutLoaded readies a chunker to read what is due.
func (c *Chunker) leaveOutLoaded() {
	c.skipsLoaded, c.unread = true, nil
	for _, file := range c.in.files {
		if _, isDue := c.in.ledger.due[file.Name]; isDue {
			c.unread = append(c.unread, file)
		} else {
			c.finishedSize += file.Size
		}
	}
}

// openNext opens the next file at its first record that is to be read.
func (c *Chunker) openNext(ctx context.Context) error {
	var start prefix
	if c.skipsLoaded {
		start = c.in.ledger.due[c.unread[0].Name].start
	}
	switch {
	case start.size > 0:
		return c.reopen(ctx, start)
	case c.in.format.OpenGrid != nil:
		return c.openGridAt(ctx, 0)
	}
	return c.open(ctx)
}
