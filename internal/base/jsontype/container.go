package jsontype

import (
	"reflect"
	"strings"

	"github.com/millrace/millrace/fp"
)

var fpPath = reflect.TypeFor[fp.Option[int]]().PkgPath()

// containerName returns the name of a type of package fp without its type arguments, or else "".
func containerName(t reflect.Type) string {
	if t.Kind() != reflect.Struct || t.PkgPath() != fpPath {
		return ""
	}
	name, _, _ := strings.Cut(t.Name(), "[")
	return name
}

// isContainer reports whether t encodes itself by handing what it holds to encoding/json.
func isContainer(t reflect.Type) bool {
	name := containerName(t)
	return name == "Option" || name == "Patch" || name == "Result" || strings.HasPrefix(name, "Either")
}

// checkContents checks the type arguments of a container, which reflection shows only as its fields.
func (seen checker) checkContents(t reflect.Type, path string) error {
	for field := range t.Fields() {
		if isResultError(t, field) {
			continue
		}
		if err := seen.check(field.Type, path); err != nil {
			return err
		}
	}
	return nil
}

// isResultError finds the error of a Result, which is known to come back as its message.
func isResultError(t reflect.Type, field reflect.StructField) bool {
	return field.Name == "err" && containerName(t) == "Result"
}
