package incremental

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"regexp"
	"strings"

	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/stream"
)

// An Item is a JSON object of a source. With a flaw it is a bad row.
type Item struct {
	JSON json.RawMessage
	Flaw error
}

// Unordered gives the new items of a source that may give them in any order, and with old ones among them.
//
// The floor rises only when the source has been read to its end. A resume reads it from its start
// and passes over what it has given, since items may have moved from one page to another meanwhile.
type Unordered struct {
	Options
	// Key names the members that tell items apart. Without it, that is all of them.
	Key   []string
	State *jobstate.State
	// Since opens the source, which may leave out the items below a cursor.
	Since func(ctx context.Context, least Value, resume stream.Resume) (stream.Reader[json.RawMessage], error)
	Warn  func(text string)
	// OutOfOrder, if set, is told of the first item that comes after one with the same key and a higher cursor.
	OutOfOrder func(key, cursor, higher string)
}

// Open implements [stream.Source].
func (u *Unordered) Open(ctx context.Context, resume stream.Resume) (stream.Reader[Item], error) {
	progress, err := Resume(u.State.Memory, resume.Saved)
	if err != nil {
		return nil, err
	}
	r := &unorderedReader{Unordered: u, progress: progress}
	if r.least, err = u.Least(u.State, progress); err != nil {
		return nil, err
	}
	repeatable := u.State.Repeatable
	r.atFloor, r.within = NewSieve(progress.Floor.Rows, repeatable), NewSieve(progress.Within, repeatable)
	r.flawed = NewSieveOfBadRows(progress.Flawed)
	if u.OutOfOrder != nil && u.Key != nil {
		r.highest = map[uint64]string{}
	}
	resume.Saved = nil
	r.items, err = u.Since(ctx, r.least, resume)
	return r, err
}

type unorderedReader struct {
	*Unordered
	Tickets
	items    stream.Reader[json.RawMessage]
	buf      []json.RawMessage
	progress Progress
	least    Value

	atFloor, within, flawed *Sieve
	// highest has a cursor for the hash of each key in this pass, up to mostMarks. It is nil if order is not watched.
	highest map[uint64]string
}

func (r *unorderedReader) Read(ctx context.Context, out []Item) (n int, _ []byte, err error) {
	r.buf = append(r.buf[:0], make([]json.RawMessage, len(out))...)
	got, _, err := r.items.Read(ctx, r.buf)
	for _, item := range r.buf[:got] {
		isNew, flaw := r.sift(item)
		if flaw != nil {
			mark := r.flawed.MarkOf(nil, item)
			if isNew = !r.flawed.Has(mark); isNew {
				r.flawed.Add(mark)
			}
		}
		if isNew {
			out[n], n = Item{item, flaw}, n+1
		}
	}
	if doubt := r.progress.Ceiling.Cursor.Doubt(); doubt != "" && errors.Is(err, io.EOF) {
		r.Warn(doubt)
	}
	r.progress.Floor.Rows, r.progress.Within, r.progress.Flawed = r.atFloor.Given, r.within.Given, r.flawed.Given
	return n, r.Issue(r.progress), err
}

// sift reports whether an item is new, and notes it if so.
func (r *unorderedReader) sift(item json.RawMessage) (isNew bool, flaw error) {
	cursor, version, key, flaw := r.identify(item)
	if flaw != nil {
		return false, flaw
	}
	var orders [3]int
	for i, other := range []Value{r.least, r.progress.Floor.Cursor, r.progress.Ceiling.Cursor} {
		orders[i] = 1
		if other.Text != "" {
			orders[i], flaw = cursor.Compare(other)
		}
		if flaw != nil {
			return false, fmt.Errorf("the cursor %q: %w", r.Cursor, flaw)
		}
	}
	toLeast, toFloor, toCeiling := orders[0], orders[1], orders[2]
	sieve := r.within
	// With a lag, older versions come again, which would stay if the one at the floor were passed over.
	if toFloor == 0 && r.Lag == (Lag{}) {
		sieve = r.atFloor
	}
	mark := sieve.MarkOf(version, item)
	if toLeast < 0 {
		return false, nil
	}
	r.watchOrder(key, cursor)
	if sieve.Has(mark) {
		return false, nil
	}
	sieve.Learn(mark)
	ceiling := &r.progress.Ceiling
	switch {
	case toFloor <= 0 || toCeiling < 0:
	case toCeiling > 0:
		*ceiling = Edge{Cursor: cursor, Rows: append(Marks{}, mark[:]...)}
	default:
		ceiling.Rows = append(ceiling.Rows, mark[:]...)
	}
	return true, nil
}

var keySeed = maphash.MakeSeed()

func (r *unorderedReader) watchOrder(key []byte, cursor Value) {
	if r.highest == nil {
		return
	}
	hash := maphash.Bytes(keySeed, key)
	higher, isKnown := r.highest[hash]
	if isKnown {
		if order, _ := cursor.Compare(NewValue(higher, cursor.IsNumber)); order < 0 {
			r.OutOfOrder(string(bytes.TrimSpace(key)), cursor.Text, higher)
			r.highest = nil
			return
		}
	}
	if isKnown || len(r.highest) < mostMarks {
		r.highest[hash] = cursor.Text
	}
}

// identify returns an item's cursor, what tells this version of it from all other items, and the key's part of that.
func (r *unorderedReader) identify(item json.RawMessage) (cursor Value, version, key []byte, flaw error) {
	var members map[string]json.RawMessage
	if json.Unmarshal(item, &members) != nil {
		return cursor, nil, nil, fmt.Errorf("the item is no JSON object, so it has no cursor %q", r.Cursor)
	}
	cursor, flaw = valueAt(members, r.Cursor, "cursor")
	if flaw == nil {
		flaw = cursor.Check()
	}
	if flaw != nil || r.Key == nil {
		return cursor, nil, nil, flaw
	}
	version = cursor.appendCanonical(nil)
	keyStart := len(version)
	for _, name := range r.Key {
		part, flaw := valueAt(members, name, "key")
		if flaw != nil {
			return cursor, nil, nil, flaw
		}
		version = fmt.Appendf(version, " %q", part.Text)
	}
	return cursor, version, version[keyStart:], nil
}

// valueAt takes the name of a member, or names of nested ones with dots between.
func valueAt(members map[string]json.RawMessage, name, role string) (Value, error) {
	raw, found := members[name]
	for path := name; !found && strings.Contains(path, "."); {
		var outer string
		outer, path, _ = strings.Cut(path, ".")
		var inner map[string]json.RawMessage
		_ = json.Unmarshal(members[outer], &inner) // what is no object has no members
		members = inner
		raw, found = members[path]
	}
	var text string
	switch raw = bytes.TrimSpace(raw); {
	case !found:
		return Value{}, fmt.Errorf("the item lacks the %s %q", role, name)
	case numeral.Match(raw):
		return NewValue(string(raw), true), nil
	case json.Unmarshal(raw, &text) != nil:
		return Value{}, fmt.Errorf("the %s %q is neither a number nor text", role, name)
	case text == "":
		return Value{}, fmt.Errorf("the %s %q is null or empty", role, name)
	}
	return NewValue(text, false), nil
}

// appendCanonical appends the same bytes for all spellings of a value.
func (v Value) appendCanonical(dst []byte) []byte {
	switch {
	case v.number != nil:
		return append(dst, v.number.String()...)
	case v.isTime:
		return fmt.Appendf(dst, "%d.%09d", v.time.Unix(), v.time.Nanosecond())
	}
	return fmt.Appendf(dst, "%q", v.Text)
}

func (r *unorderedReader) Ack(context.Context, []byte) error { return nil }
func (r *unorderedReader) Close() error                      { return r.items.Close() }

var schemeAndUser = regexp.MustCompile(`^\w+://([^/@]*@)?`)

// BareAddress returns the host and the path of a URL, by which a state knows its source.
func BareAddress(url string) string {
	url, _, _ = strings.Cut(url, "?")
	return schemeAndUser.ReplaceAllString(url, "")
}
