package json

import (
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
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
	converters []format.Converter
	repeated   *string
}

// mostKeyPaths bounds the tree for input whose keys are data.
const mostKeyPaths = 1 << 14

type objectReader struct {
	batch.Scanner
	// origin is where rows say that they are from.
	origin string
	// converters is nil for rows that no file has.
	converters func(*batch.Shape) []format.Converter
	root       *keyPath
	size       int
}

func (o *objectReader) forgetKeys() { o.root, o.size = &keyPath{}, 0 }

// read reads the object that starts at i into r. Like a [batch.Scanner], it
// returns the offset after it, or ^offset of a fault.
func (o *objectReader) read(data string, i int, r *batch.Row) (*keyPath, int) {
	if data[i] != '{' {
		return nil, ^i
	}
	if o.size > mostKeyPaths {
		o.forgetKeys()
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
	end.shape = &batch.Shape{File: o.origin}
	seen := map[string]bool{}
	for path := end; path.parent != nil; path = path.parent {
		if seen[path.name] {
			end.repeated = &path.name
		}
		seen[path.name] = true
		end.shape.Names = append(end.shape.Names, path.name)
	}
	slices.Reverse(end.shape.Names)
	if o.converters != nil {
		end.converters = o.converters(end.shape)
	}
	o.size += len(end.shape.Names) / 8
}
