package json

import (
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

// A keyPath is a node in the tree of the key sequences seen so far. The path
// that an object takes through it gives its shape, and predicts the next object's keys.
type keyPath struct {
	parent   *keyPath
	name     string
	lead     lead // as first seen
	likely   *keyPath
	children map[string]*keyPath

	// For objects that end here.
	shape    *batch.Shape
	repeated *string
}

// mostKeyPaths bounds the tree for input whose keys are data.
const mostKeyPaths = 1 << 14

type objectReader struct {
	batch.Scanner
	// origin is where rows say that they are from.
	origin string
	root   *keyPath
	size   int
	// cells has the values of the last object.
	cells []cell
}

// A cell is a value by its spelling.
type cell struct {
	text string
	kind batch.Kind
}

func (o *objectReader) forgetKeys() { o.root, o.size = &keyPath{}, 0 }

// read reads the object that starts at i. Like a [batch.Scanner], it
// returns the offset after it, or ^offset of a fault.
func (o *objectReader) read(data string, i int) (*keyPath, int) {
	if data[i] != '{' {
		return nil, ^i
	}
	if o.size > mostKeyPaths {
		o.forgetKeys()
	}
	path := o.root
	o.cells = o.cells[:0]
	for i++; ; {
		var start int
		path, start = o.readExpected(data, i, path)
		i = o.Skip(data, start)
		if i < len(data) && data[i] == '}' {
			break
		}
		path, i = o.readKey(data, start, i, path)
		if i < 0 {
			return nil, i
		}
		c, end := o.value(data, i)
		if end < 0 {
			return nil, end
		}
		o.cells, i = append(o.cells, c), end
	}
	if path.shape == nil {
		o.finish(path)
	}
	return path, i + 1
}

func (o *objectReader) value(data string, i int) (cell, int) {
	v, end := o.Value(data, i)
	if v.Kind == batch.Bool {
		v.S = strconv.FormatBool(v.IsTrue())
	}
	return cell{v.S, v.Kind}, end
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
		next = &keyPath{parent: path, name: strings.Clone(name), lead: newLead(strings.Clone(data[start:i]))}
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
	o.size += len(end.shape.Names) / 8
}
