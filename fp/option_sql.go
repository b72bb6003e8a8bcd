package fp

import (
	"bytes"
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"time"
)

// Value gives database/sql the value, or NULL for None.
func (o Option[T]) Value() (driver.Value, error) {
	if !o.some {
		return nil, nil
	}
	if _, byPointer := any((*T)(nil)).(driver.Valuer); byPointer {
		return driver.DefaultParameterConverter.ConvertValue(new(o.value))
	}
	return driver.DefaultParameterConverter.ConvertValue(o.value)
}

// Scan reads a column for database/sql: NULL as None, and anything else as
// Rows.Scan would read it into a T. Bytes are copied, since they are the driver's.
func (o *Option[T]) Scan(src any) error {
	if b, ok := src.([]byte); ok {
		src = bytes.Clone(b)
	}
	_, scans := any((*T)(nil)).(scanner)
	if value, same := src.(T); src == nil || same && !scans {
		*o = Option[T]{value, src != nil}
		return nil
	}
	value := new(T)
	if err := convertColumn(reflect.ValueOf(value).Elem(), src); err != nil {
		return fmt.Errorf("fp: cannot scan a column of type %T into an Option[%v]: %w", src, reflect.TypeFor[T](), err)
	}
	*o = Some(*value)
	return nil
}

// scanner is sql.Scanner. Importing database/sql would link it into every
// program that uses an Option, so its conversions are repeated here too.
type scanner interface{ Scan(src any) error }

var errNoConversion = errors.New("there is no such conversion; give the type a Scan method")

func convertColumn(dst reflect.Value, src any) error {
	if s, ok := dst.Addr().Interface().(scanner); ok {
		return s.Scan(src)
	}
	switch from := reflect.ValueOf(src); {
	case from.Type().AssignableTo(dst.Type()), from.Kind() == dst.Kind() && from.CanConvert(dst.Type()):
		dst.Set(from.Convert(dst.Type()))
		return nil
	case dst.Kind() == reflect.Pointer:
		dst.Set(reflect.New(dst.Type().Elem()))
		return convertColumn(dst.Elem(), src)
	case dst.Kind() == reflect.Bool:
		truth, err := driver.Bool.ConvertValue(src)
		dst.SetBool(truth == true)
		return err
	}
	return parseColumn(dst, columnText(src))
}

func columnText(src any) string {
	switch v := src.(type) {
	case []byte:
		return string(v)
	case int64:
		return strconv.FormatInt(v, 10)
	case time.Time:
		return v.Format(time.RFC3339Nano)
	}
	return fmt.Sprint(src)
}

func parseColumn(dst reflect.Value, text string) error {
	switch {
	case dst.CanInt():
		i, err := strconv.ParseInt(text, 10, dst.Type().Bits())
		dst.SetInt(i)
		return err
	case dst.CanUint():
		u, err := strconv.ParseUint(text, 10, dst.Type().Bits())
		dst.SetUint(u)
		return err
	case dst.CanFloat():
		f, err := strconv.ParseFloat(text, dst.Type().Bits())
		dst.SetFloat(f)
		return err
	case dst.Kind() == reflect.String:
		dst.SetString(text)
	case dst.Kind() == reflect.Slice && dst.Type().Elem().Kind() == reflect.Uint8:
		dst.SetBytes([]byte(text))
	default:
		return errNoConversion
	}
	return nil
}
