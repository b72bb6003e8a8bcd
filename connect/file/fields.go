package file

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// A field is a struct's field that has a CSV column.
type field struct {
	cell
	column, name string
	index        []int
	optional     bool
}

func fieldsOf(t reflect.Type, reading bool) ([]field, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("the items of a CSV file must be structs, not %s", t)
	}
	fields, err := appendFields(nil, t, nil, reading)
	if err == nil && len(fields) == 0 {
		err = fmt.Errorf("%s has no exported fields to be CSV columns", t)
	}
	return fields, err
}

func appendFields(fields []field, t reflect.Type, outer []int, reading bool) (_ []field, err error) {
	for f := range t.Fields() {
		tag := cmp.Or(f.Tag.Get("csv"), f.Tag.Get("json"))
		column, rest, _ := strings.Cut(tag, ",")
		options := strings.Split(rest, ",")
		inline := f.Anonymous || f.IsExported() && slices.Contains(options, "inline")
		index := slices.Concat(outer, f.Index)
		c, supported := cellOf(f.Type, reading)
		switch {
		case tag == "-":
		case inline && !supported && f.Type.Kind() == reflect.Struct:
			if fields, err = appendFields(fields, f.Type, index, reading); err != nil {
				return nil, err
			}
		case !f.IsExported():
		case !supported:
			return nil, fmt.Errorf(`the field %s of %s is a %s, which cannot be a CSV cell; give its type UnmarshalText and MarshalText, or tag it csv:"-"`, f.Name, t, f.Type)
		default:
			column = cmp.Or(column, f.Name)
			if slices.ContainsFunc(fields, func(other field) bool { return other.column == column }) {
				return nil, fmt.Errorf("two fields of %s have the column %q; give one another csv tag", t, column)
			}
			fields = append(fields, field{c, column, f.Name, index, slices.Contains(options, "optional")})
		}
	}
	return fields, nil
}

func squeeze(name string) string { return batch.Squeeze(batch.Fold(name)) }

// matches reports whether a column is the field's, whatever separates its words.
func (f *field) matches(column string) bool { return squeeze(column) == squeeze(f.column) }

func slotsOf(fields []field, shape *batch.Shape) ([]int, error) {
	slots := make([]int, len(fields))
	for i, f := range fields {
		if slots[i] = shape.Index(f.column); slots[i] < 0 {
			slots[i] = slices.IndexFunc(shape.Names, f.matches)
		}
		if slots[i] < 0 && !f.optional {
			return nil, batch.Mistakef(`for the field %s, %s (a tag such as csv:"%s,optional" lets it be absent)`, f.name, shape.Lacks(f.column), f.column)
		}
	}
	return slots, nil
}

func csvParser[T any](options *format.ReadOptions) (parser[T], error) {
	fields, err := fieldsOf(reflect.TypeFor[T](), true)
	if err != nil {
		return parser[T]{}, err
	}
	if options.Header != nil && !*options.Header && options.Columns == nil {
		for _, f := range fields {
			options.Columns = append(options.Columns, f.column)
		}
	}
	options.TypeOf = func(column string) format.Type {
		i := slices.IndexFunc(fields, func(f field) bool { return f.column == column })
		if i < 0 {
			i = slices.IndexFunc(fields, func(f field) bool { return f.matches(column) })
		}
		if i < 0 {
			return format.Raw
		}
		return fields[i].declared
	}
	slotsIn := func(shape *batch.Shape) ([]int, error) { return slotsOf(fields, shape) }
	return parser[T]{
		check: func(shape *batch.Shape) error { _, err := slotsIn(shape); return err },
		bind: func(*format.Decoder) parseFunc[T] {
			cache := batch.Cache[[]int]{Make: slotsIn}
			return func(r *batch.Row, item *T) error {
				slots, err := cache.Get(r.Shape)
				if err != nil {
					return err
				}
				return setFields(reflect.ValueOf(item).Elem(), fields, slots, r)
			}
		},
	}, nil
}

func setFields(item reflect.Value, fields []field, slots []int, r *batch.Row) error {
	for i, slot := range slots {
		f := &fields[i]
		if slot < 0 || r.Values[slot].Kind == batch.Null && f.optional {
			continue
		}
		if err := f.set(item.FieldByIndex(f.index), r.Values[slot]); err != nil {
			return errors.New(inGo.Sprintf("column %q: %v", r.Shape.Names[slot], err))
		}
	}
	return nil
}

// csvRenderer returns the header, and for one goroutine what makes a row of an item.
func csvRenderer[T any]() ([]string, func(*T) (*batch.Row, error), error) {
	fields, err := fieldsOf(reflect.TypeFor[T](), false)
	r := &batch.Row{Shape: &batch.Shape{}, Values: make([]batch.Value, len(fields))}
	for _, f := range fields {
		r.Shape.Names = append(r.Shape.Names, f.column)
	}
	return r.Shape.Names, func(item *T) (_ *batch.Row, err error) {
		value := reflect.ValueOf(item).Elem()
		for i := range fields {
			if r.Values[i], err = fields[i].get(value.FieldByIndex(fields[i].index)); err != nil {
				return nil, fmt.Errorf("field %s: %w", fields[i].name, err)
			}
		}
		return r, nil
	}, err
}
