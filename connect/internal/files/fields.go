package files

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/structmap"
)

// A field is a struct's field that has a column.
type field struct {
	structmap.Field[cell]
	optional bool
}

func (m mapping) fieldsOf(t reflect.Type) ([]field, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("the items of a %s file must be structs, not %s", m.formatName(), t)
	}
	mapped, err := m.rules().Fields(t)
	if err == nil && len(mapped) == 0 {
		err = fmt.Errorf("%s has no exported fields to be %s columns", t, m.formatName())
	}
	var fields []field
	for _, f := range mapped {
		fields = append(fields, field{f, f.Tag.Has("optional")})
	}
	return fields, err
}

func (m mapping) formatName() string {
	return cmp.Or(map[string]string{"csv": "CSV", "parquet": "Parquet"}[m.format.Name], m.format.Name)
}

func (m mapping) rules() structmap.Rules[cell] {
	return structmap.Rules[cell]{
		Key: m.format.Name, OtherKey: "csv",
		Column: func(field string) string { return field },
		Inline: func(f reflect.StructField, tag structmap.Tag) bool {
			c, isCell := m.cellOf(f.Type)
			isScalar := isCell && c.stored.Class != batch.JSONClass
			return (f.Anonymous || f.IsExported() && tag.Has("inline")) && !isScalar && f.Type.Kind() == reflect.Struct
		},
		Cell: func(owner reflect.Type, f reflect.StructField) (cell, error) {
			c, isCell := m.cellOf(f.Type)
			if !isCell {
				return c, fmt.Errorf("the field %s of %s is a %s, which cannot be a %s cell; "+
					`give its type UnmarshalText and MarshalText, or tag it %s:"-"`, f.Name, owner, f.Type, m.formatName(), m.format.Name)
			}
			return c, nil
		},
	}
}

func squeeze(name string) string { return batch.Squeeze(batch.Fold(name)) }

// matches reports whether a column is the field's, whatever separates its words.
func (f *field) matches(column string) bool { return squeeze(column) == squeeze(f.Column) }

// fieldFor returns -1 if no field reads the column.
func fieldFor(fields []field, column string) int {
	if i := slices.IndexFunc(fields, func(f field) bool { return f.Column == column }); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f field) bool { return f.matches(column) })
}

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

func tableParser[T any](kind *format.Format, options *format.ReadOptions) (parser[T], error) {
	fields, err := mapping{format: kind, reading: true}.fieldsOf(reflect.TypeFor[T]())
	if err != nil {
		return parser[T]{}, err
	}
	if options.Header != nil && !*options.Header && options.Columns == nil {
		for _, f := range fields {
			options.Columns = append(options.Columns, f.Column)
		}
	}
	options.Needs = format.Needs{NoOthers: true, Uses: func(column string) bool { return fieldFor(fields, column) >= 0 }}
	options.TypeOf = func(column string) format.Type {
		i := fieldFor(fields, column)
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
func newRenderer[T any](kind *format.Format) (*batch.Shape, func(*T) ([]batch.Value, error), error) {
	fields, err := mapping{format: kind}.fieldsOf(reflect.TypeFor[T]())
	shape, values := &batch.Shape{Fixed: true}, make([]batch.Value, len(fields))
	for _, f := range fields {
		shape.Names, shape.Types = append(shape.Names, f.Column), append(shape.Types, f.Cell.stored)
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
