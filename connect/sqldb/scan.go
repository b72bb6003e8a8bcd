package sqldb

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/internal/data/batch"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

type scanFunc func(src any) error

func (f scanFunc) Scan(src any) error { return f(src) }

// scanInto returns what Rows.Scan needs to fill in a value that is zero.
func scanInto(v reflect.Value) any {
	t, pointer := v.Type(), v.Addr().Interface()
	inner, optional := optionOf(t)
	if !optional {
		inner = t
	}
	form := formOf(inner)
	if inner == timeType {
		return scanFunc(func(src any) error { return scanTime(v, src) })
	}
	if form == asItself || form == asValuer {
		return pointer
	}
	return scanFunc(func(src any) (err error) {
		var text []byte
		switch src := src.(type) {
		case nil:
			if !optional && form == asText {
				return fmt.Errorf("a %s cannot be null; use a pointer or an fp.Option", t)
			}
			return nil
		case []byte:
			text = src
		default:
			text = fmt.Append(nil, src)
		}
		if form == asText { // JSON knows how to fill in a pointer or an Option
			text, _ = json.Marshal(string(text))
		}
		if t.Kind() == reflect.Slice && len(text) > 0 && text[0] == '{' {
			return pgtype.NewMap().SQLScanner(pointer).Scan(string(text))
		}
		return json.Unmarshal(text, pointer)
	})
}

// scanTime fills in a time that may be optional. Some drivers give text, in which no offset means UTC.
func scanTime(v reflect.Value, src any) (err error) {
	at, isTime := src.(time.Time)
	switch {
	case src == nil && v.Type() == timeType:
		return fmt.Errorf("a %s cannot be null; use a pointer or an fp.Option", timeType)
	case src == nil:
		return nil
	case !isTime:
		at, _, err = batch.ParseTime(fmt.Sprintf("%s", src), batch.EitherOrder)
	}
	switch target := v.Addr().Interface().(type) {
	case *time.Time:
		*target = at
	case **time.Time:
		*target = &at
	case sql.Scanner:
		return cmp.Or(err, target.Scan(at))
	}
	return err
}

// itemOf makes an item again of a row that has waited in a staging table. A field that is no column stays zero.
func itemOf[T any](fields []field, row sqlio.Row) (item T) {
	names := row.Header.Names
	for kind, text := range encoded.Cells(row.Cells) {
		for _, f := range fields {
			if sqlio.Find(names[:1], f.Column) == 0 && kind != encoded.Null {
				setField(reflect.ValueOf(&item).Elem().FieldByIndex(f.Index), kind, text)
			}
		}
		names = names[1:]
	}
	return item
}

// setField does what it can, since the item only shows which one was refused.
func setField(v reflect.Value, kind encoded.Kind, text string) {
	scanner, scans := scanInto(v).(sql.Scanner)
	switch {
	case scans && kind == encoded.Time:
		at, _, _ := batch.ParseTime(text, batch.EitherOrder)
		_ = scanner.Scan(at)
	case scans:
		_ = scanner.Scan(encoded.Argument(kind, text))
	default:
		object, _ := encoded.ValueOf(kind, text).AppendJSON(nil)
		_ = json.Unmarshal(object, v.Addr().Interface())
	}
}
