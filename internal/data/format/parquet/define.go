package parquet

import (
	"reflect"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/internal/data/batch"
)

// mostDigits is the longest decimal that most readers take.
const mostDigits = 38

// elementsFor returns the field for a declared type, or nil if only the values can tell which one holds them.
func elementsFor(name string, t *batch.Type) []meta.SchemaElement {
	switch {
	case t == nil || t.Loose && t.Stored == "":
		return nil
	case t.System == system && t.Stored != "":
		elements, _ := parseElements([]byte(t.Stored)) // they have been marshalled here
		elements[0].Name = name
		if elements[0].RepetitionType.V == meta.Required { // a later stage or file may bring nulls
			elements[0].RepetitionType.Set(meta.Optional)
		}
		return elements
	case t.Class == batch.ListClass && t.System == "": // a database spells its lists in its own way
		return listOf(name, elementsFor("element", t.Item))
	}
	if e, ok := elementFor(name, t); ok {
		return []meta.SchemaElement{e}
	}
	return nil
}

func listOf(name string, item []meta.SchemaElement) []meta.SchemaElement {
	if item == nil {
		return nil
	}
	one := thrift.New[int32](1)
	list := meta.SchemaElement{Name: name, RepetitionType: thrift.New(meta.Optional), NumChildren: one}
	annotate(&list, &meta.ListType{})
	return append([]meta.SchemaElement{list, {Name: "list", RepetitionType: thrift.New(meta.Repeated), NumChildren: one}}, item...)
}

func elementFor(name string, t *batch.Type) (e meta.SchemaElement, ok bool) {
	e = meta.SchemaElement{Name: name, RepetitionType: thrift.New(meta.Optional)}
	unit := micros
	if t.Scale > 6 {
		unit = nanos
	}
	var annotation meta.LogicalTypeValue
	physical := meta.ByteArray
	switch t.Class {
	case batch.BoolClass:
		physical = meta.Boolean
	case batch.IntClass:
		physical, annotation = integerFor(t)
	case batch.FloatClass:
		physical = meta.Double
		if t.Size == 32 {
			physical = meta.Float
		}
	case batch.DecimalClass:
		if t.Size == 0 || t.Size > mostDigits || t.Scale < 0 || t.Scale > t.Size {
			return e, false
		}
		physical, annotation = decimalFor(t), &meta.DecimalType{Precision: int32(t.Size), Scale: int32(t.Scale)}
	case batch.TextClass:
		annotation = &meta.StringType{}
	case batch.BytesClass:
	case batch.JSONClass:
		annotation = &meta.JsonType{}
	case batch.UUIDClass:
		physical, annotation = meta.FixedLenByteArray, &meta.UUIDType{}
	case batch.DateClass:
		physical, annotation = meta.Int32, &meta.DateType{}
	case batch.TimeOfDayClass:
		physical, annotation = meta.Int64, &meta.TimeType{Unit: unit}
	case batch.LocalTimeClass, batch.InstantClass:
		physical, annotation = meta.Int64, &meta.TimestampType{Unit: unit, IsAdjustedToUTC: t.Class == batch.InstantClass}
	default:
		return e, false
	}
	if e.Type.Set(physical); physical == meta.FixedLenByteArray {
		e.TypeLength.Set(16)
	}
	annotate(&e, annotation)
	return e, true
}

func integerFor(t *batch.Type) (meta.Type, meta.LogicalTypeValue) {
	physical, bits := meta.Int32, 8
	for bits < t.Size {
		bits *= 2
	}
	if t.Size == 0 || bits > 32 {
		physical, bits = meta.Int64, 64
	}
	if bits >= 32 && !t.Unsigned {
		return physical, nil
	}
	return physical, &meta.IntType{BitWidth: int8(bits), IsSigned: !t.Unsigned}
}

func decimalFor(t *batch.Type) meta.Type {
	switch {
	case t.Size <= 9:
		return meta.Int32
	case t.Size <= mostScale:
		return meta.Int64
	}
	return meta.FixedLenByteArray
}

// annotate also gives the older form, where there is one.
func annotate(e *meta.SchemaElement, annotation meta.LogicalTypeValue) {
	e.LogicalType.Value = annotation
	if d, ok := annotation.(*meta.DecimalType); ok {
		e.ConvertedType.Set(deprecated.Decimal)
		e.Precision.Set(d.Precision)
		e.Scale.Set(d.Scale)
	}
	for older, same := range olderAnnotations {
		if _, isTime := same.(*meta.TimeType); !isTime && reflect.DeepEqual(same, annotation) {
			e.ConvertedType.Set(older)
		}
	}
}

// columnOf takes elements that are known to be valid.
func columnOf(elements []meta.SchemaElement) *column {
	s, err := parseSchema(elements)
	if err != nil {
		panic(err)
	}
	return s.columns[0]
}
