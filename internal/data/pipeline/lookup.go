package pipeline

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/stream"
)

// A lookup joins rows with a table that it reads into memory at the start.
type lookup struct {
	from        source
	left, right []string
	prefix      string
	missing     string

	name    string      // of the table, for messages
	columns batch.Shape // those that it adds, before the prefix
	keys    keySet
	entries []lookupEntry
	values  []byte
}

// A lookupEntry has its packed values, of which there may be fewer than columns.
type lookupEntry struct {
	start, end int
	line       int64
}

func parseLookup(p *parser, n *yamlnode.Node) stage {
	p.Map(n, "lookup", "from", "on", "prefix", "missing")
	l := &lookup{
		from:    p.source(p.Require(n, "lookup", "from"), "lookup's from"),
		prefix:  p.String(n.Get("prefix"), "prefix"),
		missing: cmp.Or(p.Choice(n.Get("missing"), "missing", "fail", "keep", "drop"), "fail"),
		name:    "the lookup table",
	}
	on := p.Require(n, "lookup", "on")
	if on.Is(yamlnode.Map) {
		for _, field := range on.Fields {
			l.left, l.right = append(l.left, field.Key), append(l.right, p.String(field.Value, "a column"))
		}
	} else {
		l.left = p.columnNames(on, "on")
		l.right = l.left
	}
	if len(l.left) == 0 && !on.Absent() && !on.IsTemplate() {
		p.Add(on.Pos, "on needs at least one column")
	}
	return l
}

func (l *lookup) plan(p *planner, in *batch.Shape) (*batch.Shape, error) {
	if err := p.need(in, l.left...); err != nil {
		return nil, err
	}
	table, err := l.from.open(p.ctx, p.job, 0)
	if err != nil {
		return nil, err
	}
	defer table.close()
	p.job.oneWay = p.job.oneWay || table.digest() == nil
	if err := l.load(p, table); err != nil {
		return nil, err
	}
	// While a missing key fails the step, no row so far can have missed one that is added.
	read := lookupInput{digest: table.digest(), mayGrow: l.missing == "fail" && !p.job.bad.tolerate}
	if files, ok := table.(*fileInput); ok {
		read.files, read.end = files.Input, files.end()
	}
	p.job.lookups = append(p.job.lookups, read)
	if in == nil {
		return nil, nil
	}
	return l.joined(in)
}

func (l *lookup) load(p *planner, table input) error {
	slots := batch.Cache[[]int]{Make: l.slotsOf}
	if sample := table.sample(); sample != nil {
		if err := p.need(sample, l.right...); err != nil {
			return err
		}
		l.name = sample.File
		_, _ = slots.Get(sample) // a header counts even with no row under it
	}
	keys := newKeyer(l.right)
	keys.loose = true
	var values []batch.Value
	return eachRow(p, table, func(r *batch.Row) error {
		key, err := keys.of(r)
		if err != nil || keys.hasNull() {
			return err
		}
		if i, isNew := l.keys.add(key); !isNew {
			return batch.Mistakef("%s repeats %s, first seen on line %d; a lookup table must have each key once, so dedupe it or add a column to on",
				format.Place(r.Shape.File, r.Line), describeKey(l.right, keys.values), l.entries[i].line)
		}
		places, _ := slots.Get(r.Shape)
		values = append(values[:0], make([]batch.Value, len(l.columns.Names))...)
		for i, place := range places {
			if place >= 0 {
				values[place] = r.Values[i]
			}
		}
		start := len(l.values)
		l.values = batch.PackAll(l.values, values)
		l.entries = append(l.entries, lookupEntry{start, len(l.values), r.Line})
		return nil
	})
}

// slotsOf returns where each column of the table goes among those added, or -1 for a key.
func (l *lookup) slotsOf(shape *batch.Shape) ([]int, error) {
	slots := make([]int, len(shape.Names))
	for _, name := range l.right {
		if i := shape.Index(name); i >= 0 {
			slots[i] = -1
		}
	}
	for i, name := range shape.Names {
		if slots[i] < 0 {
			continue
		}
		if slots[i] = l.columns.Index(name); slots[i] < 0 || slices.Contains(slots[:i], slots[i]) {
			slots[i], l.columns.Names = len(l.columns.Names), append(l.columns.Names, name)
		}
	}
	return slots, nil
}

// eachRow reads a whole input, and fails at a bad row.
func eachRow(p *planner, in input, visit emit) error {
	reader, err := in.Open(p.ctx, stream.Resume{})
	if err != nil {
		return err
	}
	defer reader.Close()
	var (
		decoder format.Decoder
		scratch batch.Row
		buf     [1]*Batch
		bad     error
	)
	onBad := func(b badRow) { bad = cmp.Or(bad, batch.Mistakef("%s", b)) }
	for {
		n, _, err := reader.Read(p.ctx, buf[:])
		for _, b := range buf[:n] {
			if err := b.decode(&decoder, trunk, &scratch, visit, onBad); err != nil || bad != nil {
				return cmp.Or(bad, err)
			}
			b.release()
		}
		if err == io.EOF { //nolint:errorlint // a wrapped one is a failure
			return nil
		} else if err != nil {
			return err
		}
	}
}

func describeKey(columns []string, values []batch.Value) string {
	parts := make([]string, len(columns))
	for i, name := range columns {
		parts[i] = name + " " + values[i].Describe()
	}
	return strings.Join(parts, " and ")
}

func (l *lookup) joined(in *batch.Shape) (*batch.Shape, error) {
	names := slices.Clone(in.Names)
	for _, name := range l.columns.Names {
		if name = l.prefix + name; in.Index(name) >= 0 {
			return nil, batch.Mistakef("both the rows and %s have a column %q; set prefix, or drop or rename the column first", l.name, name)
		}
		names = append(names, name)
	}
	return in.With(names), nil
}

func (l *lookup) bind(o outlet) emit {
	keys, shapes, out := newKeyer(l.left), batch.Cache[*batch.Shape]{Make: l.joined}, new(batch.Row)
	keys.loose = true
	return func(r *batch.Row) error {
		key, keyErr := keys.of(r)
		shape, err := shapes.Get(r.Shape)
		if err = cmp.Or(keyErr, err); err != nil {
			return o.reject(r, err)
		}
		copyRow(out, r)
		switch i := l.keys.find(key); {
		case i >= 0:
			out.Values = batch.UnpackAll(out.Values, batch.View(l.values[l.entries[i].start:l.entries[i].end]))
		case l.missing == "drop":
			return nil
		case l.missing == "fail":
			return o.reject(r, fmt.Errorf("%s has no row for %s; add one at its end, or set missing: keep or missing: drop", l.name, describeKey(l.left, keys.values)))
		}
		for out.Shape = shape; len(out.Values) < len(shape.Names); {
			out.Values = append(out.Values, batch.Value{})
		}
		return o.next(out)
	}
}
