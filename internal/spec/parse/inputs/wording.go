package inputs

import (
	"cmp"
	"fmt"
	"math/big"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var (
	plainTypes = map[string]string{
		"string": "text", "integer": "a whole number", "number": "a number", "boolean": "true or false",
		"array": "a list", "object": "a map", "null": "empty",
	}
	plainFormats = map[string]string{
		"date": "a date, such as 2026-03-01", "date-time": "a date and time, such as 2026-03-01T06:00:00Z",
		"time": "a time, such as 06:00:00Z", "email": "an email address", "uri": "a URL, such as https://example.com",
		"uuid": "a UUID", "duration": "a duration, such as PT15M",
	}
)

// describe says in plain words how a value fails its schema.
func describe(fault *jsonschema.ValidationError) string {
	bound := func(relation string, want, got *big.Rat) string {
		return fmt.Sprintf("must be %s %s, not %s", relation, decimal(want), decimal(got))
	}
	switch k := fault.ErrorKind.(type) {
	case *kind.Enum:
		names := make([]string, len(k.Want))
		for i, want := range k.Want {
			names[i] = fmt.Sprint(want)
		}
		got := yamlnode.FromValue(k.Got, yamlnode.Pos{})
		return got.Describe() + " is not allowed" + suggest.Tail(got.Text, names)
	case *kind.Minimum:
		return bound("at least", k.Want, k.Got)
	case *kind.Maximum:
		return bound("at most", k.Want, k.Got)
	case *kind.ExclusiveMinimum:
		return bound("more than", k.Want, k.Got)
	case *kind.ExclusiveMaximum:
		return bound("less than", k.Want, k.Got)
	case *kind.MultipleOf:
		return "must be a multiple of " + decimal(k.Want)
	case *kind.Type:
		wanted := make([]string, len(k.Want))
		for i, name := range k.Want {
			wanted[i] = plainTypes[name]
		}
		return fmt.Sprintf("must be %s, not %s", strings.Join(wanted, " or "), plainTypes[k.Got])
	case *kind.Pattern:
		return "must match the pattern " + k.Want
	case *kind.Format:
		return "must be " + cmp.Or(plainFormats[k.Want], "a valid "+k.Want)
	}
	return describeSize(fault)
}

// describeSize leaves any fault that is not one of size in the library's words.
func describeSize(fault *jsonschema.ValidationError) string {
	size := func(end, unit string, want, got int) string {
		if want != 1 {
			unit += "s"
		}
		return fmt.Sprintf("must have at %s %d %s, not %d", end, want, unit, got)
	}
	switch k := fault.ErrorKind.(type) {
	case *kind.MinLength:
		return size("least", "character", k.Want, k.Got)
	case *kind.MaxLength:
		return size("most", "character", k.Want, k.Got)
	case *kind.MinItems:
		return size("least", "item", k.Want, k.Got)
	case *kind.MaxItems:
		return size("most", "item", k.Want, k.Got)
	case *kind.MinProperties:
		return size("least", "key", k.Want, k.Got)
	case *kind.MaxProperties:
		return size("most", "key", k.Want, k.Got)
	}
	return fault.ErrorKind.LocalizedString(message.NewPrinter(language.English))
}

func decimal(r *big.Rat) string {
	digits, _ := r.FloatPrec() // exact, as it was written in decimal
	return r.FloatString(digits)
}
