package sqldb

import (
	"fmt"
	"reflect"
	"strings"
	"unicode"

	"github.com/millrace/millrace/internal/data/structmap"
)

// A field is a struct's field that has a column.
type field = structmap.Field[cell]

var fieldRules = structmap.Rules[cell]{
	Key:    "db",
	Column: snakeCase,
	Inline: func(f reflect.StructField, tag structmap.Tag) bool {
		return f.Anonymous && tag.Column == "" && isRow(f.Type)
	},
	Cell: func(owner reflect.Type, f reflect.StructField) (cell, error) {
		c, err := cellOf(f.Type)
		if err != nil {
			return c, fmt.Errorf(`the field %s of %s cannot be a column; tag it db:"-", or give its type Scan and Value: %w`,
				f.Name, owner, err)
		}
		return c, nil
	},
}

// isRow reports whether t stands for several columns rather than one.
func isRow(t reflect.Type) bool {
	_, optional := optionOf(t)
	return t.Kind() == reflect.Struct && !optional && formOf(t) == asJSON
}

func fieldsOf(t reflect.Type) ([]field, error) {
	fields, err := fieldRules.Fields(t)
	if err == nil && len(fields) == 0 {
		err = fmt.Errorf("%s has no exported fields to be columns", t)
	}
	return fields, err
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
