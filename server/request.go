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
		return nil, fmt.Errorf("the query cannot be read: %w", err)
	}
	return &request{Request: r, query: query}, checkQuery(slices.Sorted(maps.Keys(query)), known)
}

func (r *request) mistake(name, wanted string) {
	r.err = cmp.Or(r.err, fmt.Errorf("%s takes %s, not %.40q", name, wanted, r.query.Get(name)))
}

// count returns a whole number from least to most, or else the default.
func (r *request) count(name string, byDefault, least, most int) int {
	text := r.query.Get(name)
	n, err := strconv.Atoi(text)
	switch {
	case text == "":
	case err != nil || n < least || n > most:
		r.mistake(name, fmt.Sprintf("a whole number from %d to %d", least, most))
	default:
		return n
	}
	return byDefault
}

func (r *request) flag(name string) bool {
	value, err := strconv.ParseBool(cmp.Or(r.query.Get(name), "false"))
	if err != nil {
		r.mistake(name, "true or false")
	}
	return value
}

func (r *request) time(name string) time.Time {
	text := r.query.Get(name)
	t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1)) // a plus that was not encoded
	if text != "" && err != nil {
		r.mistake(name, "a time such as 2026-03-01T06:00:00Z")
	}
	return t
}

// bodyOf decodes a JSON object. An empty body stands for one with no keys.
func bodyOf[T any](r *request) (body T, err error) {
	if r.ContentLength == 0 {
		return body, r.err
	}
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return body, refuse(http.StatusUnsupportedMediaType, "the body must be JSON, with the header Content-Type: application/json")
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&body)
	wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case isWrongType:
		return body, fmt.Errorf("%s must be %s, not a JSON %s", cmp.Or(wrong.Field, "the body"), describeType(wrong.Type), wrong.Value)
	case err != nil:
		return body, fmt.Errorf("the body: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	if _, err := decoder.Token(); err != io.EOF {
		return body, errors.New("the body: something follows its JSON object")
	}
	return body, r.err
}

func describeType(t reflect.Type) string {
	return cmp.Or(map[reflect.Kind]string{reflect.String: "a string", reflect.Int: "a whole number", reflect.Bool: "true or false"}[t.Kind()], "an object")
}
