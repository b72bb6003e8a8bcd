package parquet

import (
	"fmt"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/internal/data/batch"
)

// A scalar is the type of a leaf. Its values are held raw, as the plain encoding has them.
type scalar struct {
	batch.Type
	physical meta.Type
	// width is the bytes of a value, or 0 if they differ. A bool has one.
	width int
	// perSecond is how many of a time's units make a second.
	perSecond int64
}

var widths = map[meta.Type]int{meta.Boolean: 1, meta.Int32: 4, meta.Int64: 8, meta.Int96: 12, meta.Float: 4, meta.Double: 8}

var (
	millis = meta.TimeUnit{Value: &meta.MilliSeconds{}}
	micros = meta.TimeUnit{Value: &meta.MicroSeconds{}}
	nanos  = meta.TimeUnit{Value: &meta.NanoSeconds{}}
)

// olderAnnotations are what writers had before logical types.
var olderAnnotations = map[deprecated.ConvertedType]meta.LogicalTypeValue{
	deprecated.UTF8: &meta.StringType{}, deprecated.Enum: &meta.EnumType{}, deprecated.Json: &meta.JsonType{},
	deprecated.List: &meta.ListType{}, deprecated.Map: &meta.MapType{}, deprecated.MapKeyValue: &meta.MapType{},
	deprecated.Date:            &meta.DateType{},
	deprecated.TimeMillis:      &meta.TimeType{Unit: millis},
	deprecated.TimeMicros:      &meta.TimeType{Unit: micros},
	deprecated.TimestampMillis: &meta.TimestampType{Unit: millis, IsAdjustedToUTC: true},
	deprecated.TimestampMicros: &meta.TimestampType{Unit: micros, IsAdjustedToUTC: true},
	deprecated.Int8:            &meta.IntType{BitWidth: 8, IsSigned: true},
	deprecated.Int16:           &meta.IntType{BitWidth: 16, IsSigned: true},
	deprecated.Uint8:           &meta.IntType{BitWidth: 8},
	deprecated.Uint16:          &meta.IntType{BitWidth: 16},
	deprecated.Uint32:          &meta.IntType{BitWidth: 32},
	deprecated.Uint64:          &meta.IntType{BitWidth: 64},
}

// annotationOf returns nil if there is none, or one that is not known.
func annotationOf(e *meta.SchemaElement) meta.LogicalTypeValue {
	switch {
	case e.LogicalType.Value != nil || !e.ConvertedType.Valid:
		return e.LogicalType.Value
	case e.ConvertedType.V == deprecated.Decimal:
		return &meta.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
	}
	return olderAnnotations[e.ConvertedType.V]
}

func scalarOf(e *meta.SchemaElement) (*scalar, error) {
	s := &scalar{physical: e.Type.V, width: widths[e.Type.V]}
	switch s.physical {
	case meta.Boolean:
		s.Class = batch.BoolClass
	case meta.Int32, meta.Int64:
		s.Class, s.Size = batch.IntClass, 8*s.width
	case meta.Int96:
		s.Class, s.Scale = batch.LocalTimeClass, 9
	case meta.Float, meta.Double:
		s.Class, s.Size = batch.FloatClass, 8*s.width
	case meta.ByteArray:
		s.Class = batch.BytesClass
	case meta.FixedLenByteArray:
		s.Class, s.Size, s.width = batch.BytesClass, int(e.TypeLength.V), int(e.TypeLength.V)
	}
	if s.Class == batch.OtherClass || s.width <= 0 && s.physical != meta.ByteArray || !s.annotate(e) {
		return nil, damagedf("column %q has no valid type", e.Name)
	}
	s.System, s.Name = system, s.describe()
	return s, nil
}

// annotate reports whether the annotation suits the physical type.
func (s *scalar) annotate(e *meta.SchemaElement) (suits bool) {
	const mostPrecision = 1000
	isInt, isBytes := s.Class == batch.IntClass, s.Class == batch.BytesClass
	switch a := annotationOf(e).(type) {
	case *meta.StringType, *meta.EnumType:
		s.Class, s.Size = batch.TextClass, 0
		return isBytes
	case *meta.NullType: // which tells nothing of what the column holds on another day
		s.Type = batch.Type{Class: s.Class, Size: s.Size, Loose: true}
	case *meta.JsonType:
		s.Class = batch.JSONClass
		return isBytes
	case *meta.UUIDType:
		s.Class = batch.UUIDClass
		return isBytes && s.width == 16
	case *meta.Float16Type:
		s.Class, s.Size = batch.FloatClass, 32
		return isBytes && s.width == 2
	case *meta.IntType:
		s.Size, s.Unsigned = int(a.BitWidth), !a.IsSigned
		return isInt && s.Size > 0 && s.Size <= 8*s.width
	case *meta.DecimalType:
		s.Class, s.Size, s.Scale = batch.DecimalClass, int(a.Precision), int(a.Scale)
		return (isInt || isBytes) && s.Size > 0 && s.Scale >= 0 && max(s.Size, s.Scale) <= mostPrecision
	case *meta.DateType:
		s.Class, s.Size = batch.DateClass, 0
		return s.physical == meta.Int32
	case *meta.TimeType:
		return s.setUnit(batch.TimeOfDayClass, a.Unit) && isInt
	case *meta.TimestampType:
		class := batch.LocalTimeClass
		if a.IsAdjustedToUTC {
			class = batch.InstantClass
		}
		return s.setUnit(class, a.Unit) && s.physical == meta.Int64
	}
	if e.ConvertedType.Valid && e.ConvertedType.V == deprecated.Interval {
		s.Class, s.Size, s.Scale = batch.IntervalClass, 0, 3
		return isBytes && s.width == 12
	}
	return true
}

func (s *scalar) setUnit(class batch.Class, unit meta.TimeUnit) bool {
	if unit.Value == nil {
		return false
	}
	s.Class, s.Size, s.perSecond = class, 0, int64(time.Second/unit.Value.Duration())
	s.Scale = len(fmt.Sprint(s.perSecond)) - 1
	return true
}

var classNames = map[batch.Class]string{
	batch.BoolClass: "boolean", batch.TextClass: "string", batch.BytesClass: "binary", batch.JSONClass: "json",
	batch.UUIDClass: "uuid", batch.DateClass: "date", batch.TimeOfDayClass: "time", batch.IntervalClass: "interval",
	batch.LocalTimeClass: "timestamp", batch.InstantClass: "timestamp in UTC",
}

func (s *scalar) describe() string {
	switch {
	case s.Class == batch.IntClass && s.Unsigned:
		return fmt.Sprint("uint", s.Size)
	case s.Class == batch.IntClass:
		return fmt.Sprint("int", s.Size)
	case s.Class == batch.FloatClass:
		return fmt.Sprint("float", 8*s.width)
	case s.Class == batch.DecimalClass:
		return fmt.Sprintf("decimal(%d,%d)", s.Size, s.Scale)
	}
	return classNames[s.Class]
}

// isInteger reports whether raw values are integers, whatever they stand for.
func (s *scalar) isInteger() bool { return s.physical == meta.Int32 || s.physical == meta.Int64 }

func (s *scalar) isTime() bool {
	return s.Class == batch.DateClass || s.Class == batch.LocalTimeClass || s.Class == batch.InstantClass
}

func (s *scalar) clock() batch.Clock {
	switch s.Class {
	case batch.DateClass:
		return batch.NoClock
	case batch.LocalTimeClass:
		return batch.LocalClock
	}
	return batch.UTCClock
}
