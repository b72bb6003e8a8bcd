package sqldb

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// A field is a struct's field that has a column.
type field struct {
	cell
	column, name string
	index        []int
}

// isRow reports whether t stands for several columns rather than one.
func isRow(t reflect.Type) bool {
	_, optional := optionOf(t)
	return t.Kind() == reflect.Struct && !optional && formOf(t) == asJSON
}

func fieldsOf(t reflect.Type) ([]field, error) {
	fields, err := appendFields(nil, t, nil)
	if err == nil && len(fields) == 0 {
		err = fmt.Errorf("%s has no exported fields to be columns", t)
	}
	return fields, err
}

func appendFields(fields []field, t reflect.Type, outer []int) (_ []field, err error) {
	for f := range t.Fields() {
		tag, index := cmp.Or(f.Tag.Get("db"), f.Tag.Get("json")), slices.Concat(outer, f.Index)
		column, _, _ := strings.Cut(tag, ",")
		if f.Anonymous && column == "" && isRow(f.Type) {
			if fields, err = appendFields(fields, f.Type, index); err != nil {
				return nil, err
			}
			continue
		}
		if tag == "-" || !f.IsExported() {
			continue
		}
		c, err := cellOf(f.Type)
		if err != nil {
			return nil, fmt.Errorf(`the field %s of %s cannot be a column; tag it db:"-", or give its type Scan and Value: %w`, f.Name, t, err)
		}
		column = cmp.Or(column, snakeCase(f.Name))
		if slices.ContainsFunc(fields, func(other field) bool { return other.column == column }) {
			return nil, fmt.Errorf("two fields of %s have the column %q; give one another db tag", t, column)
		}
		fields = append(fields, field{c, column, f.Name, index})
	}
	return fields, nil
}

// snakeCase turns HTTPStatus into http_status, and UserID into user_id.
func snakeCase(name string) string {
	var snake strings.Builder
	letters := []rune(name)
	for i, r := range letters {
		if i > 0 && unicode.IsUpper(r) && letters[i-1] != '_' &&
			(!unicode.IsUpper(letters[i-1]) || i+1 < len(letters) && unicode.IsLower(letters[i+1])) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(r))
	}
	return snake.String()
}
