package jsontype

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var (
	errSomeNull = errors.New("an fp.Option or fp.Patch holds nil or None, which JSON cannot tell from holding nothing; " +
		"use None, or an empty slice or map")
	errAbsentPatch = errors.New("an absent fp.Patch would come back from JSON as a null one; " +
		"keep it in a field tagged `json:\",omitzero\"`")
)

// CheckValue finds what [Check] cannot: a container of package fp whose type is
// fine, but which would come back from JSON as another value. It is quick for a
// type that has no such container. The value must have passed json.Marshal, which refuses cycles.
func CheckValue[T any](value *T) error { return CheckReflected(reflect.ValueOf(value).Elem()) }

// CheckReflected is [CheckValue] for an addressable value.
func CheckReflected(value reflect.Value) error {
	if !needsLook(value.Type(), false) {
		return nil
	}
	return checkValue(value, false)
}

var needsOutside, needsContained sync.Map // reflect.Type to bool

// needsLook reports whether t has a container that loses some of its values.
// Contained says that t is within a container itself.
func needsLook(t reflect.Type, contained bool) bool {
	needs := &needsOutside
	if contained {
		needs = &needsContained
	}
	known, ok := needs.Load(t)
	if !ok {
		known = findNeed(t, contained, map[typePlace]bool{})
		needs.Store(t, known)
	}
	return known == true
}

type typePlace struct {
	t         reflect.Type
	contained bool
}

func findNeed(t reflect.Type, contained bool, seen map[typePlace]bool) bool {
	if seen[typePlace{t, contained}] || encodesItself(t) {
		return false
	}
	seen[typePlace{t, contained}] = true
	switch t.Kind() {
	case reflect.Interface:
		return contained
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return findNeed(t.Elem(), contained, seen)
	case reflect.Struct:
		name := containerName(t)
		if name == "Patch" || name == "Option" && mayBeNull(t.Field(0).Type) {
			return true
		}
		for field := range t.Fields() {
			if holdsData(field) && !isResultError(t, field) && findNeed(field.Type, contained || name != "", seen) {
				return true
			}
		}
	}
	return false
}

var knownEncoders sync.Map // reflect.Type to bool

// encodesItself reports whether t is trusted to, so that its insides do not matter.
func encodesItself(t reflect.Type) bool {
	known, ok := knownEncoders.Load(t)
	if !ok {
		_, _, promoted := promotedCodec(t)
		known = !promoted && !isContainer(t) && (has[json.Marshaler](t) || has[encoding.TextMarshaler](t))
		knownEncoders.Store(t, known)
	}
	return known == true
}

func mayBeNull(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Interface:
		return true
	case reflect.Slice, reflect.Map:
		return !encodesItself(t) || t == reflect.TypeFor[json.RawMessage]()
	}
	return containerName(t) == "Option" || containerName(t) == "Patch"
}

func isNull(v reflect.Value) bool {
	switch {
	case !mayBeNull(v.Type()):
		return false
	case containerName(v.Type()) == "Option":
		return !v.FieldByName("some").Bool() || isNull(v.FieldByName("value"))
	case containerName(v.Type()) == "Patch":
		return isNull(v.FieldByName("to"))
	case v.IsNil():
		return true
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		return string(v.Bytes()) == "null"
	}
	return (v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface) && isNull(v.Elem())
}

func checkValue(v reflect.Value, contained bool) error {
	t := v.Type()
	if !needsLook(t, contained) {
		return nil
	}
	switch t.Kind() {
	case reflect.Interface:
		return checkUntyped(v.Elem())
	case reflect.Pointer:
		if !v.IsNil() {
			return checkValue(v.Elem(), contained)
		}
	case reflect.Slice, reflect.Array, reflect.Map:
		for _, item := range v.Seq2() {
			if err := checkValue(item, contained); err != nil {
				return err
			}
		}
	case reflect.Struct:
		return checkStruct(v, contained)
	}
	return nil
}

func checkStruct(v reflect.Value, contained bool) error {
	t := v.Type()
	name := containerName(t)
	switch {
	case name == "Option" && v.FieldByName("some").Bool() && isNull(v.FieldByName("value")):
		return errSomeNull
	case name == "Option" && !v.FieldByName("some").Bool():
		return nil
	case name == "Patch" && !v.FieldByName("present").Bool():
		return errAbsentPatch
	}
	hasArms := name != "" && name != "Option" // of which those not in use are zero
	for field, value := range v.Fields() {
		options := strings.Split(field.Tag.Get("json"), ",")[1:]
		leftOut := value.IsZero() && (hasArms || slices.Contains(options, "omitzero"))
		if leftOut || !holdsData(field) || isResultError(t, field) {
			continue
		}
		if err := checkValue(value, contained || name != ""); err != nil {
			return err
		}
	}
	return nil
}

// checkUntyped looks at what an interface within a container holds. A container
// decodes every number there as a float64, whatever the decoder around it does.
func checkUntyped(v reflect.Value) error {
	var digits string
	switch {
	case !v.IsValid():
		return nil
	case v.CanInt():
		digits = strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		digits = strconv.FormatUint(v.Uint(), 10)
	case v.Type() == reflect.TypeFor[json.Number]():
		digits = v.String()
	default:
		return checkValue(v, true)
	}
	whole, isWhole := new(big.Int).SetString(digits, 10)
	if !isWhole {
		return nil
	}
	if _, accuracy := whole.Float64(); accuracy != big.Exact {
		return fmt.Errorf("the number %s would lose digits as an any within a type of package fp; "+
			"give it a concrete type", digits)
	}
	return nil
}
