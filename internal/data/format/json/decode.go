package format

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/data/batch"
)

// A keyPath is a node in the tree of the key sequences seen so far. The path
// that an object takes through it gives its shape, and predicts the next object's keys.
type keyPath struct {
	parent *keyPath
	name   string
	// lead is the text from the value before to this key's value, as first seen.
	lead     string
	likely   *keyPath
	children map[string]*keyPath

	// For objects that end here.
	shape      *batch.Shape
	converters []converter
	repeated   *string
}

// mostKeyPaths bounds the tree for input whose keys are data.
const mostKeyPaths = 1 << 14

type objectReader struct {
	batch.Scanner
	layout *layout
	root   *keyPath
	size   int
}

func (o *objectReader) reset(l *layout) {
	o.layout, o.root, o.size, o.OneLine = l, &keyPath{}, 0, l.in.format == JSONL
}

// read reads the object that starts at i into r. Like a [batch.Scanner], it
// returns the offset after it, or ^offset of a fault.
func (o *objectReader) read(data string, i int, r *batch.Row) (*keyPath, int) {
	if data[i] != '{' {
		return nil, ^i
	}
	if o.size > mostKeyPaths {
		o.reset(o.layout)
	}
	o.Reset()
	path, values := o.root, r.Values[:0]
	for i++; ; {
		if next := path.likely; next != nil && len(data)-i > len(next.lead) && data[i:i+len(next.lead)] == next.lead && data[i+len(next.lead)] > ' ' {
			path, i = next, i+len(next.lead)
		} else {
			start := i
			if i = o.Skip(data, i); i < len(data) && data[i] == '}' {
				break
			}
			if path, i = o.readKey(data, start, i, path); i < 0 {
				return nil, i
			}
		}
		var v batch.Value
		if v, i = o.Value(data, i); i < 0 {
			return nil, i
		}
		values = append(values, v)
	}
	if path.shape == nil {
		o.finish(path)
	}
	r.Shape, r.Values = path.shape, values
	return path, i + 1
}

func (o *objectReader) readKey(data string, start, i int, path *keyPath) (*keyPath, int) {
	if path != o.root {
		if i >= len(data) || data[i] != ',' {
			return nil, ^i
		}
		i = o.Skip(data, i+1)
	}
	name, i := o.Key(data, i)
	if i < 0 {
		return nil, i
	}
	next := path.children[name]
	if next == nil {
		if path.children == nil {
			path.children = map[string]*keyPath{}
		}
		next = &keyPath{parent: path, name: strings.Clone(name), lead: strings.Clone(data[start:i])}
		path.children[next.name] = next
		o.size++
	}
	path.likely = next
	return next, i
}

func (o *objectReader) finish(end *keyPath) {
	end.shape = &batch.Shape{File: o.layout.name}
	seen := map[string]bool{}
	for path := end; path.parent != nil; path = path.parent {
		if seen[path.name] {
			end.repeated = &path.name
		}
		seen[path.name] = true
		end.shape.Names = append(end.shape.Names, path.name)
	}
	slices.Reverse(end.shape.Names)
	end.converters = o.layout.in.converters(end.shape)
	o.size += len(end.shape.Names) / 8
}

// deliver passes on the object that was just read.
func (d *Decoder) deliver(path *keyPath, text string, line int64, emit func(*batch.Row) error) error {
	d.row.Line, d.text = line, text
	if path.repeated != nil {
		return d.bad(line, text, fmt.Sprintf("the object has the key %q twice; keep one of them", *path.repeated))
	}
	if len(path.converters) > 0 {
		if reason := d.convertAll(path.converters, &d.row); reason != "" {
			return d.bad(line, text, reason)
		}
	}
	d.records++
	return emit(&d.row)
}

func (d *Decoder) decodeJSONL(c *Chunk, valid bool, emit func(*batch.Row) error) error {
	data := batch.View(c.data)
	for line := c.line; data != ""; line++ {
		if valid {
			if path, end := d.json.read(data, 0, &d.row); end > 0 {
				if rest, next := nextLine(data[end:]); rest == "" {
					d.end = len(c.data) - len(data) + end + next
					if err := d.deliver(path, data[:end], line, emit); err != nil {
						return err
					}
					data = data[end+next:]
					continue
				}
			}
		}
		text, next := nextLine(data)
		d.end = len(c.data) - len(data) + next
		if err := d.decodeOne(text, line, emit); err != nil {
			return err
		}
		data = data[next:]
	}
	return nil
}

// decodeOne is the careful way, for text that should be one object or nothing.
func (d *Decoder) decodeOne(text string, line int64, emit func(*batch.Row) error) error {
	text, ok := d.repair(text, line)
	if !ok {
		return d.bad(line, text, notUTF8)
	}
	start := d.json.Skip(text, len(text)-len(strings.TrimPrefix(text, "\ufeff")))
	if start == len(text) {
		return nil
	}
	path, end := d.json.read(text, start, &d.row)
	if end >= 0 {
		if end = d.json.Skip(text, end); end == len(text) {
			return d.deliver(path, text[start:], line, emit)
		}
		end = ^end
	}
	at := ^end
	before := text[afterLastBreak([]byte(text[:at])):at]
	where := fmt.Sprintf("column %d", utf8.RuneCountInString(before)+1)
	if breaks := countLines([]byte(text[:at])); breaks > 0 {
		where = fmt.Sprintf("line %d, %s", line+breaks, where)
	}
	var reason string
	switch {
	case text[start] == '[' && d.in.format == JSONL:
		reason = "the line starts a list, not an object; if the file is one JSON array, read it as json"
	case text[start] != '{':
		reason = fmt.Sprintf("a row must be a JSON object, not %s; correct or remove it", batch.Quote(text[start:]))
	case at == len(text) && d.in.format == JSONL:
		reason = "the object does not end on its line; complete it, or read the file as json if its objects span lines"
	default:
		reason = fmt.Sprintf("invalid JSON at %s, before %s; correct it", where, batch.Quote(text[at:min(at+20, len(text))]))
	}
	return d.bad(line, text, reason)
}

func (d *Decoder) decodeJSON(c *Chunk, valid bool, emit func(*batch.Row) error) error {
	data := batch.View(c.data)
	line, counted := c.line, 0
	for i := 0; ; {
		for i = d.json.Skip(data, i); i < len(data) && data[i] == ','; {
			i = d.json.Skip(data, i+1)
		}
		if i == len(data) {
			return nil
		}
		line, counted = line+countLines(c.data[counted:i]), i
		var err error
		path, end := d.json.read(data, i, &d.row)
		if end >= 0 && valid {
			d.end = end
			err = d.deliver(path, data[i:end], line, emit)
		} else {
			if end = endOfElement(data, i); end == 0 {
				end = len(data)
			}
			d.end = end
			err = d.decodeOne(strings.TrimSuffix(data[i:end], ","), line, emit)
		}
		if err != nil {
			return err
		}
		i = end
	}
}
