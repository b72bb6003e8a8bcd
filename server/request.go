package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/base/suggest"
)

// A request reads parameters, and keeps the first mistake in them in err.
type request struct {
	*http.Request
	query url.Values
	err   error
}

func newRequest(r *http.Request, known []string) (*request, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, badRequest("the query cannot be read: %v", err)
	}
	return &request{Request: r, query: query}, checkQuery(query, known)
}

// checkQuery keeps a filter that is misspelt or repeated from being quietly ignored.
func checkQuery(query url.Values, known []string) error {
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch {
		case !slices.Contains(known, name):
			return badRequest("unknown parameter %.40q%s", name, suggest.Tail(name, known))
		case len(query[name]) > 1 && name != "status" && name != "label":
			return badRequest("the parameter %s takes one value, and is given %d times", name, len(query[name]))
		}
	}
	return nil
}

func (r *request) mistake(name, wanted, given string) {
	r.err = cmp.Or(r.err, badRequest("%s takes %s, not %.40q", name, wanted, given))
}

// count returns a whole number from least to most, or else the default.
func (r *request) count(name string, byDefault, least, most int) int {
	text := r.query.Get(name)
	n, err := strconv.Atoi(text)
	switch {
	case text == "":
	case err != nil || n < least || n > most:
		r.mistake(name, fmt.Sprintf("a whole number from %d to %d", least, most), text)
	default:
		return n
	}
	return byDefault
}

func (r *request) flag(name string) bool {
	value, err := strconv.ParseBool(cmp.Or(r.query.Get(name), "false"))
	if err != nil {
		r.mistake(name, "true or false", r.query.Get(name))
	}
	return value
}

func (r *request) time(name string) time.Time {
	text := r.query.Get(name)
	t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1)) // a plus that was not encoded
	if text != "" && err != nil {
		r.mistake(name, "a time such as 2026-03-01T06:00:00Z", text)
	}
	return t
}

// period returns the parameters since and until, of which either may be zero.
func (r *request) period() (since, until time.Time) {
	since, until = r.time("since"), r.time("until")
	if !until.IsZero() && until.Before(since) {
		r.mistake("until", "a time after since", r.query.Get("until"))
	}
	return since, until
}

// oneOf returns a parameter that is one of the choices, or is left out.
func oneOf[T ~string](r *request, name string, choices []T) T {
	given := T(strings.Join(r.query[name], ","))
	if given != "" && !slices.Contains(choices, given) {
		names := make([]string, len(choices))
		for i, choice := range choices {
			names[i] = string(choice)
		}
		r.mistake(name, "one of "+strings.Join(names, ", "), string(given))
	}
	return given
}

// bodyOf decodes a JSON object. An empty body stands for one with no keys.
func bodyOf[T any](r *request) (body T, err error) {
	if r.ContentLength == 0 {
		return body, r.err
	}
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return body, refuse(http.StatusUnsupportedMediaType,
			"the body must be JSON, with the header Content-Type: application/json")
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&body)
	wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case isWrongType && fieldsOf[T]()[wrong.Field] == reflect.Slice && wrong.Type.Kind() != reflect.Slice:
		return body, badRequest("each item of %s must be %s, not a JSON %s",
			wrong.Field, describeType(wrong.Type), wrong.Value)
	case isWrongType && fieldsOf[T]()[wrong.Field] == reflect.Map && wrong.Type.Kind() != reflect.Map:
		return body, badRequest("each of the %s must be %s, not a JSON %s",
			wrong.Field, describeType(wrong.Type), wrong.Value)
	case isWrongType:
		return body, badRequest("%s must be %s, not a JSON %s",
			cmp.Or(wrong.Field, "the body"), describeType(wrong.Type), wrong.Value)
	case err != nil:
		return body, badRequest("the body: %s", explainJSON(err, slices.Sorted(maps.Keys(fieldsOf[T]()))))
	}
	if _, err := decoder.Token(); err != io.EOF {
		return body, badRequest("the body: something follows its JSON object")
	}
	return body, r.err
}

// fieldsOf returns the kinds of a body's fields, by their names in JSON.
func fieldsOf[T any]() map[string]reflect.Kind {
	kinds := map[string]reflect.Kind{}
	for field := range reflect.TypeFor[T]().Fields() {
		kinds[field.Tag.Get("json")] = field.Type.Kind()
	}
	return kinds
}

func explainJSON(err error, fields []string) string {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("it is not JSON: %v, at byte %d", syntax, syntax.Offset)
	}
	quoted, unknown := strings.CutPrefix(err.Error(), "json: unknown field ") // this error has no type
	if name, err := strconv.Unquote(quoted); unknown && err == nil {
		return fmt.Sprintf("unknown field %.40q%s", name, suggest.Tail(name, fields))
	}
	return err.Error()
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Int:
		return "a whole number"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	default:
		return "an object"
	}
}
