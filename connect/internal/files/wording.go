package files

import (
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
)

// inGo words the options that a message names as this package's functions.
var inGo fault.Wording = func(option fault.Option) string {
	name, value := "", option.Value
	for word := range strings.SplitSeq(option.Key, "_") {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	switch {
	case option.Key == "types" && value == "":
		return "the field's type"
	case option.Key == "types":
		return "use a " + value + " field"
	case option.Key == "date_order" && value == "":
		return "DayFirst or MonthFirst"
	case option.Key == "date_order":
		return "set DayFirst() or MonthFirst()"
	case option.Key == "on_change":
		return strings.ToUpper(value[:1]) + value[1:] + "Changed()"
	case option.Key == "settle":
		return "Settle(0)"
	case option.Key == "escape":
		return "EscapeBackslash()"
	case value == "":
		return name
	}
	switch option.Key {
	case "allow_empty", "ragged", "create_dirs": // these take no argument
		value = ""
	case "decimal", "thousands": // these take a rune
		value = "'" + strings.Trim(value, `"`) + "'"
	case "quote":
		value = strconv.QuoteRune(rune(value[1]))
	case "null_values":
		value = value[1 : len(value)-1]
	}
	return name + "(" + value + ")"
}
