package mysql

import (
	"database/sql/driver"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
)

// tokens matches the placeholders, and all in which what looks like one is none.
var tokens = regexp.MustCompile(`(?s)` + strings.Join([]string{
	`'(?:[^'\\]|\\.)*'`, `"(?:[^"\\]|\\.)*"`, "`[^`]*`",
	`/\*.*?\*/`, `#[^\n]*`, `--(?:\n|[\x00- ][^\n]*)`,
	`[\w$[:^ascii:]]+`, `\?`,
}, "|"))

// bind gives the driver a ? and an argument for each $1, $2 and so on. A ? stands for the argument after the last ?'s.
func bind(statement string, args []any) (string, []any) {
	if len(args) == 0 {
		return statement, nil
	}
	var bound []any
	marks, isBound := 0, false
	statement = tokens.ReplaceAllStringFunc(statement, func(token string) string {
		n := numberOf(token)
		if token == "?" {
			marks++
			n = marks
		}
		if n < 1 || n > len(args) {
			return token
		}
		isBound = true
		literal, isLiteral := numberLiteral(args[n-1])
		if isLiteral {
			return literal
		}
		bound = append(bound, inUTC(args[n-1]))
		return "?"
	})
	if !isBound { // the driver says that they are too many
		return statement, args
	}
	return statement, bound
}

// numberOf returns 0 for a token that is not such as $1.
func numberOf(token string) int {
	digits, isPlaceholder := strings.CutPrefix(token, "$")
	n, err := strconv.Atoi(digits)
	if !isPlaceholder || err != nil {
		return 0
	}
	return n
}

// numberLiteral spells a decimal, which the driver could bind only as a float or as text that is reckoned with as one.
func numberLiteral(arg any) (string, bool) {
	number, isNumber := arg.(json.Number)
	if !isNumber || !batch.IsNumeral(string(number)) {
		return "", false
	}
	whole, decimals := batch.DigitsOf(string(number))
	switch {
	case whole+decimals > mostDigits:
		return "", false
	case len(number) > mostDigits || strings.ContainsAny(string(number), "eE"):
		return string(batch.AppendPlain(nil, string(number))), true
	}
	return string(number), true
}

// inUTC keeps a time from the driver, which would spell it in the zone of its pool.
func inUTC(arg any) any {
	value, _ := driver.DefaultParameterConverter.ConvertValue(arg) // the driver judges what that refuses
	at, isTime := value.(time.Time)
	if !isTime {
		return arg
	}
	return at.UTC().Format(time.DateTime + ".999999999")
}
