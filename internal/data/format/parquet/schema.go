package parquet

import (
	"slices"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/internal/data/batch"
)

// A schema has the columns of a file.
type schema struct {
	columns []*column
	leaves  []*leaf
}

// A column is a field at the top of a schema.
type column struct {
	*node
	elements []meta.SchemaElement // as the footer lists them
	leaves   []*leaf
	// first is the place of its first leaf among those of the schema.
	first int
	// unreadable is set if its values would make no sense as they are stored.
	unreadable error
}

// A leaf is a scalar that has pages.
type leaf struct {
	*scalar
	path []string
	// mostDef is the definition level of a slot that has a value. mostRep is the number of lists around it.
	mostDef, mostRep uint8
}

type form uint8

const (
	scalarForm form = iota
	objectForm
	listForm
	mapForm
)

// A node is a value within a column, in the terms of JSON.
type node struct {
	name string
	form form
	// children are the fields of an object, the item of a list, or the key and the value of a map.
	children []*node
	// from and to say which of the column's leaves lie within it.
	from, to int
	// def is the definition level from which on it is not null, and nullable says whether it can be.
	def      uint8
	nullable bool
	// itemRep is the repetition level of all items but the first. With any item, the definition level is over def.
	itemRep uint8
}

// A field is an element with those below it.
type field struct {
	*meta.SchemaElement
	children []field
}

func (f field) isRepeated() bool { return f.RepetitionType.V == meta.Repeated }

// mostDepth keeps each level within a byte.
const mostDepth = 100

func cutField(elements []meta.SchemaElement, depth int) (f field, rest []meta.SchemaElement, err error) {
	if len(elements) == 0 || depth > mostDepth {
		return f, nil, damagedf("its schema is not whole")
	}
	f.SchemaElement, rest = &elements[0], elements[1:]
	for range f.NumChildren.V {
		var child field
		if child, rest, err = cutField(rest, depth+1); err != nil {
			return f, nil, err
		}
		f.children = append(f.children, child)
	}
	return f, rest, nil
}

// parseSchema takes the elements after the root.
func parseSchema(elements []meta.SchemaElement) (*schema, error) {
	s := new(schema)
	for len(elements) > 0 {
		f, rest, err := cutField(elements, 0)
		if err != nil {
			return nil, err
		}
		c := &column{elements: elements[:len(elements)-len(rest)], first: len(s.leaves)}
		if c.node, err = c.nodeOf(f, place{}); err != nil {
			return nil, err
		}
		s.columns, s.leaves, elements = append(s.columns, c), append(s.leaves, c.leaves...), rest
	}
	return s, nil
}

// A place is the path to a field, and the levels there.
type place struct {
	path     []string
	def, rep uint8
}

func (p place) enter(f field) place {
	p.path = append(slices.Clip(p.path), f.Name)
	if f.RepetitionType.V != meta.Required {
		p.def++
	}
	if f.isRepeated() {
		p.rep++
	}
	return p
}

// nodeOf takes the place of the field's parent.
func (c *column) nodeOf(f field, parent place) (*node, error) {
	at := parent.enter(f)
	n, err := c.contentOf(f, at)
	if err != nil {
		return nil, err
	}
	if f.isRepeated() {
		return enclose(listForm, f.Name, parent, n), nil
	}
	n.nullable = at.def > parent.def
	return n, nil
}

func enclose(form form, name string, at place, children ...*node) *node {
	return &node{
		name: name, form: form, children: children, def: at.def, itemRep: at.rep + 1,
		from: children[0].from, to: children[len(children)-1].to,
	}
}

// contentOf is nodeOf for one value of the field, which lies at the place.
func (c *column) contentOf(f field, at place) (_ *node, err error) {
	if len(f.children) == 0 {
		return c.addLeaf(f, at)
	}
	wraps := len(f.children) == 1 && f.children[0].isRepeated()
	switch annotationOf(f.SchemaElement).(type) {
	case *meta.ListType, *meta.MapType:
		if wraps {
			return c.collectionOf(f, at)
		}
	case *meta.VariantType:
		c.unreadable = &flaw{
			"column " + batch.Quote(at.path[0]) + " has the type VARIANT, which cannot be read",
			"have it written as JSON, or leave it out with select or drop",
		}
	}
	children := make([]*node, len(f.children))
	for i, child := range f.children {
		if children[i], err = c.nodeOf(child, at); err != nil {
			return nil, err
		}
	}
	return enclose(objectForm, f.Name, at, children...), nil
}

// collectionOf takes a list or a map. Older writers have no level between a list and its item.
func (c *column) collectionOf(f field, at place) (*node, error) {
	repeated := f.children[0]
	item, err := c.contentOf(repeated, at.enter(repeated))
	if err != nil {
		return nil, err
	}
	_, isMap := annotationOf(f.SchemaElement).(*meta.MapType)
	isItem := repeated.Name == "array" || repeated.Name == f.Name+"_tuple"
	switch {
	case item.form != objectForm:
	case isMap && len(item.children) == 2 && item.children[0].form == scalarForm:
		return enclose(mapForm, f.Name, at, item.children...), nil
	case len(item.children) == 1 && !isItem && !repeated.children[0].isRepeated():
		item = item.children[0]
	}
	return enclose(listForm, f.Name, at, item), nil
}

func (c *column) addLeaf(f field, at place) (*node, error) {
	if !f.Type.Valid {
		return nil, damagedf("column %q has no type", f.Name)
	}
	s, err := scalarOf(f.SchemaElement)
	c.leaves = append(c.leaves, &leaf{scalar: s, path: at.path, mostDef: at.def, mostRep: at.rep})
	return &node{name: f.Name, def: at.def, from: len(c.leaves) - 1, to: len(c.leaves)}, err
}

func (c *column) isFlat() bool { return c.form == scalarForm }

// declared returns the type by which a sink can make the same column.
func (c *column) declared() *batch.Type {
	t := batch.Type{Class: batch.JSONClass, System: system, Name: "nested value"}
	switch {
	case c.isFlat():
		if t = c.leaves[0].Type; t.Loose {
			t.Class, t.Size = batch.OtherClass, 0
		}
	case c.form == listForm && c.children[0].form == scalarForm:
		item := c.leaves[0].Type
		t.Class, t.Item, t.Name = batch.ListClass, &item, "list of "+item.Name
	}
	t.Stored = string(appendElements(nil, c.elements))
	return &t
}

func appendElements(dst []byte, elements []meta.SchemaElement) []byte {
	for i := range elements {
		dst = appendMarshalled(dst, &elements[i])
	}
	return dst
}

func parseElements(data []byte) (elements []meta.SchemaElement, _ error) {
	for len(data) > 0 {
		var e meta.SchemaElement
		size, err := unmarshal(data, &e)
		if err != nil {
			return nil, err
		}
		elements, data = append(elements, e), data[size:]
	}
	return elements, nil
}
