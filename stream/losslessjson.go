package stream

import (
	textual "encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"
)

// refuseLossyJSON refuses what a checkpoint lets pass, since under a budget the loss would come with every item.
func refuseLossyJSON(t reflect.Type) error {
	if part := lossyPart(t, map[reflect.Type]bool{}); part != "" {
		return fmt.Errorf("a state goes through JSON after each item, and %s has %s; change the type", t, part)
	}
	return nil
}

func encodesItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[json.Marshaler]()) || pointer.Implements(reflect.TypeFor[textual.TextMarshaler]())
}

func lossyPart(t reflect.Type, seen map[reflect.Type]bool) string {
	if seen[t] || encodesItself(t) {
		return ""
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Interface:
		return "an interface, whose value would come back as another type"
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return lossyPart(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			tag, kind := field.Tag.Get("json"), field.Type.Kind()
			switch {
			case tag == "-", !field.IsExported() && !field.Anonymous && field.Name != "_":
				return "the field " + field.Name + ", which JSON leaves out"
			case strings.Contains(tag, ",omitempty") && (kind == reflect.Map || kind == reflect.Slice):
				return "the field " + field.Name + ", which omitempty would turn from empty to nil"
			}
			if part := lossyPart(field.Type, seen); part != "" {
				return part
			}
		}
	}
	return ""
}

// marshalValidJSON also fails where JSON has lost a time's zone.
func marshalValidJSON(v reflect.Value) ([]byte, error) {
	data, err := marshalJSON(v)
	if err == nil && mayHaveTime(data) {
		err = refuseZoneRules(v)
	}
	return data, err
}

// mayHaveTime spares most states the walk: JSON has a time as 2006-01-02T15:04:05.
func mayHaveTime(data []byte) bool {
	for i := 3; i+3 < len(data); i++ {
		if data[i] == 'T' && data[i-3] == '-' && data[i+3] == ':' {
			return true
		}
	}
	return false
}

// refuseZoneRules refuses a time whose zone has changes of clock, of which JSON keeps only the present offset.
// It looks only where JSON has been, and so meets no cycle.
func refuseZoneRules(v reflect.Value) (err error) {
	if !v.IsValid() || !v.CanInterface() {
		return nil
	}
	if t, isTime := reflect.TypeAssert[time.Time](v); isTime {
		if from, until := t.ZoneBounds(); t.Location() != time.Local && (!from.IsZero() || !until.IsZero()) {
			return fmt.Errorf("it has a time in the zone %s, which JSON would reduce to an offset; "+
				"keep it in UTC and call In where the zone matters, or give the stage an Encoding", t.Location())
		}
		return nil
	}
	switch v.Kind() {
	case reflect.Pointer:
		return refuseZoneRules(v.Elem())
	case reflect.Struct:
		for i := 0; i < v.NumField() && err == nil && !encodesItself(v.Type()); i++ {
			err = refuseZoneRules(v.Field(i))
		}
	case reflect.Slice, reflect.Array, reflect.Map:
		for _, element := range v.Seq2() {
			if err = refuseZoneRules(element); err != nil {
				break
			}
		}
	}
	return err
}
