package files

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

func jsonParser[T any](options *format.ReadOptions) (parser[T], error) {
	return parser[T]{
		check: func(sample *batch.Shape) error {
			if options.Notify != nil {
				for _, text := range nearMisses(reflect.TypeFor[T](), sample.Names) {
					options.Notify(sample.File+": "+text, true)
				}
			}
			return nil
		},
		bind: func(d *format.RowDecoder) parseFunc[T] {
			var buf []byte
			return func(_ *batch.Row, item *T) error {
				buf = append(buf[:0], d.Text()...)
				return explainJSON(json.Unmarshal(buf, item))
			}
		},
	}, nil
}

// nearMisses describes the fields that encoding/json will leave zero, although a key differs only in what separates its words.
func nearMisses(t reflect.Type, keys []string) (warnings []string) {
	if t.Kind() != reflect.Struct || reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return nil
	}
	for _, f := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		name = cmp.Or(name, f.Name)
		isRead := slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(key, name) })
		if !f.IsExported() || f.Anonymous || name == "-" || isRead {
			continue
		}
		if i := slices.IndexFunc(keys, func(key string) bool { return squeeze(key) == squeeze(name) }); i >= 0 {
			warnings = append(warnings, fmt.Sprintf("the key %q is not read into the field %s; "+
				"tag the field json:%[1]q", keys[i], f.Name))
		}
	}
	return warnings
}

func explainJSON(err error) error {
	misfit, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok || misfit.Field == "" {
		return err
	}
	return fmt.Errorf("key %q holds a JSON %s, which does not fit the type %s; "+
		"correct the value, or change the field's type", misfit.Field, misfit.Value, misfit.Type)
}
