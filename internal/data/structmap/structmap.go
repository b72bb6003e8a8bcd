// Package structmap maps the fields of a Go struct to columns, for the typed connectors.
package structmap

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A Field is a struct's field that has a column. C is how a connector reads and writes its cells.
type Field[C any] struct {
	Cell C
	// Column is the column's name, and Name the field's.
	Column, Name string
	// Index is for [reflect.Value.FieldByIndex].
	Index []int
	Tag   Tag
}

// A Tag is a field's struct tag, split at its commas.
type Tag struct {
	Column  string
	Options []string
}

// Has reports whether the tag has an option.
func (t Tag) Has(option string) bool { return slices.Contains(t.Options, option) }

// Rules are where connectors differ.
type Rules[C any] struct {
	// Key is that of the tag to read. A field without it goes by that of OtherKey, if any, or else its json tag.
	Key, OtherKey string
	// Inline reports whether a field is a struct whose own fields take its place.
	Inline func(reflect.StructField, Tag) bool
	// Cell may refuse a field of owner.
	Cell func(owner reflect.Type, f reflect.StructField) (C, error)
	// Column names the column of a field whose tag does not.
	Column func(field string) string
}

// Fields lists the exported fields of a struct that are not tagged "-". No two have one column.
func (r Rules[C]) Fields(t reflect.Type) ([]Field[C], error) { return r.appendFields(nil, t, nil) }

func (r Rules[C]) appendFields(fields []Field[C], t reflect.Type, outer []int) ([]Field[C], error) {
	for f := range t.Fields() {
		text := cmp.Or(f.Tag.Get(r.Key), f.Tag.Get(r.OtherKey), f.Tag.Get("json"))
		if text == "-" {
			continue
		}
		parts := strings.Split(text, ",")
		tag, index := Tag{parts[0], parts[1:]}, slices.Concat(outer, f.Index)
		if r.Inline(f, tag) {
			var err error
			fields, err = r.appendFields(fields, f.Type, index)
			if err != nil {
				return nil, err
			}
			continue
		}
		if !f.IsExported() {
			continue
		}
		cell, err := r.Cell(t, f)
		if err != nil {
			return nil, err
		}
		column := cmp.Or(tag.Column, r.Column(f.Name))
		if slices.ContainsFunc(fields, func(other Field[C]) bool { return other.Column == column }) {
			return nil, fmt.Errorf("two fields of %s have the column %q; give one another %s tag", t, column, r.Key)
		}
		fields = append(fields, Field[C]{cell, column, f.Name, index, tag})
	}
	return fields, nil
}
