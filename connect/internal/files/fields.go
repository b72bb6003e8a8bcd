package files

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/structmap"
)

// A field is a struct's field that has a CSV column.
type field struct {
	structmap.Field[cell]
	optional bool
}

func fieldsOf(t reflect.Type, reading bool) ([]field, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("the items of a CSV file must be structs, not %s", t)
	}
	mapped, err := fieldRules(reading).Fields(t)
	if err == nil && len(mapped) == 0 {
		err = fmt.Errorf("%s has no exported fields to be CSV columns", t)
	}
	var fields []field
	for _, f := range mapped {
		fields = append(fields, field{f, f.Tag.Has("optional")})
	}
	return fields, err
}

func fieldRules(reading bool) structmap.Rules[cell] {
	return structmap.Rules[cell]{
		Key:    "csv",
		Column: func(field string) string { return field },
		Inline: func(f reflect.StructField, tag structmap.Tag) bool {
			_, isCell := cellOf(f.Type, reading)
			return (f.Anonymous || f.IsExported() && tag.Has("inline")) && !isCell && f.Type.Kind() == reflect.Struct
		},
		Cell: func(owner reflect.Type, f reflect.StructField) (cell, error) {
			c, isCell := cellOf(f.Type, reading)
			if !isCell {
				return c, fmt.Errorf("the field %s of %s is a %s, which cannot be a CSV cell; "+
					`give its type UnmarshalText and MarshalText, or tag it csv:"-"`, f.Name, owner, f.Type)
			}
			return c, nil
		},
	}
}

func squeeze(name string) string { return batch.Squeeze(batch.Fold(name)) }

// matches reports whether a column is the field's, whatever separates its words.
func (f *field) matches(column string) bool { return squeeze(column) == squeeze(f.Column) }

func slotsOf(fields []field, shape *batch.Shape) ([]int, error) {
	slots := make([]int, len(fields))
	for i, f := range fields {
		slots[i] = shape.Index(f.Column)
		if slots[i] < 0 {
			slots[i] = slices.IndexFunc(shape.Names, f.matches)
		}
		if slots[i] < 0 && !f.optional {
			return nil, batch.Mistakef(`for the field %s, %s (a tag such as csv:"%s,optional" lets it be absent)`,
				f.Name, shape.Lacks(f.Column), f.Column)
		}
	}
	return slots, nil
}

func tableParser[T any](options *format.ReadOptions) (parser[T], error) {
	fields, err := fieldsOf(reflect.TypeFor[T](), true)
	if err != nil {
		return parser[T]{}, err
	}
	if options.Header != nil && !*options.Header && options.Columns == nil {
		for _, f := range fields {
			options.Columns = append(options.Columns, f.Column)
		}
	}
	options.TypeOf = func(column string) format.Type {
		i := slices.IndexFunc(fields, func(f field) bool { return f.Column == column })
		if i < 0 {
			i = slices.IndexFunc(fields, func(f field) bool { return f.matches(column) })
		}
		if i < 0 {
			return format.Raw
		}
		return fields[i].Cell.declared
	}
	slotsIn := func(shape *batch.Shape) ([]int, error) { return slotsOf(fields, shape) }
	return parser[T]{
		check: func(shape *batch.Shape) error { _, err := slotsIn(shape); return err },
		bind: func(*format.RowDecoder) parseFunc[T] {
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
		if err := f.Cell.set(item.FieldByIndex(f.Index), r.Values[slot]); err != nil {
			return errors.New(inGo.Sprintf("column %q: %v", r.Shape.Names[slot], err))
		}
	}
	return nil
}

// newRenderer returns the columns, and for one goroutine what makes the cells of an item.
func newRenderer[T any](*format.Format) (*batch.Shape, func(*T) ([]batch.Value, error), error) {
	fields, err := fieldsOf(reflect.TypeFor[T](), false)
	shape, values := &batch.Shape{Fixed: true}, make([]batch.Value, len(fields))
	for _, f := range fields {
		shape.Names = append(shape.Names, f.Column)
	}
	return shape, func(item *T) (_ []batch.Value, err error) {
		value := reflect.ValueOf(item).Elem()
		for i := range fields {
			values[i], err = fields[i].Cell.get(value.FieldByIndex(fields[i].Index))
			if err != nil {
				return nil, fmt.Errorf("field %s: %w", fields[i].Name, err)
			}
		}
		return values, nil
	}, err
}
