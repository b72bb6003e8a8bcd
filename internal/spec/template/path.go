package template

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/base/headercase"
	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// Path names a value: a root such as "inputs", then keys and list indexes.
// After "steps" comes one element for the step's id, however many dots that
// has, and then keys of its output. status('id') is the path {"status", "id"}.
type Path []string

func (p Path) String() string {
	if p[0] == "status" && len(p) == 2 {
		return "status('" + p[1] + "')"
	}
	var out strings.Builder
	for i, key := range p {
		switch {
		case i == 0:
			out.WriteString(key)
		case isIndex(key):
			out.WriteString("[" + key + "]")
		case key != "" && wordLength(key) == len(key):
			out.WriteString("." + key)
		default:
			out.WriteString("['" + key + "']")
		}
	}
	return out.String()
}

func isIndex(key string) bool { return key != "" && strings.Trim(key, "0123456789") == "" }

// wordLength measures the leading run of letters, digits, underscores and hyphens.
func wordLength(text string) int {
	for i := range len(text) {
		if c := text[i]; c != '_' && c != '-' && c < 0x80 && (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z') {
			return i
		}
	}
	return len(text)
}

// parsePath reads a.b[0]['c d'], or returns nil if text is anything more.
func parsePath(text string) Path {
	n := wordLength(text)
	path, rest := Path{text[:n]}, text[n:]
	if !slices.Contains(roots, path[0]) {
		return nil
	}
	for rest != "" {
		if rest[0] == '.' {
			n = wordLength(rest[1:])
			if n == 0 {
				return nil
			}
			path = append(path, rest[1:1+n])
			rest = rest[1+n:]
			continue
		}
		key, after, closed := strings.Cut(rest[1:], "]")
		quoted := len(key) >= 3 && (key[0] == '\'' || key[0] == '"') && key[len(key)-1] == key[0]
		switch {
		case rest[0] != '[' || !closed:
			return nil
		case quoted && !strings.ContainsAny(key[1:len(key)-1], `'"\`):
			key = key[1 : len(key)-1]
		case !isIndex(key):
			return nil
		}
		path = append(path, key)
		rest = after
	}
	return path
}

// canonical gives the one spelling of a path that has several.
func (p Path) canonical(check Checker) Path {
	if p[0] == "iter" {
		p[0] = "loop"
	}
	if p[0] != "steps" || len(p) < 3 {
		return p
	}
	// A nested step's full id adds two elements for each level.
	for p[2] != "output" && len(p) >= 4 {
		id := strings.Join(p[1:4], ".")
		if check(Path{"steps", id}) != nil {
			break
		}
		p = append(Path{"steps", id}, p[4:]...)
		if len(p) < 3 {
			return p
		}
	}
	if p[2] == "output" {
		p = slices.Delete(p, 2, 3)
	}
	return p
}

// MissingError says that a path leads nowhere. has() turns it into false.
type MissingError struct {
	message string
	// The map that lacks the key, if that is the cause. Only an error that is shown pays for a search of it.
	in  map[string]any
	key string
}

func (e *MissingError) Error() string {
	if e.in == nil {
		return e.message
	}
	return e.message + suggest.Tail(e.key, slices.Sorted(maps.Keys(e.in)))
}

// Missing returns a [MissingError].
func Missing(format string, args ...any) error {
	return &MissingError{message: fmt.Sprintf(format, args...)}
}

// Void is a value that a [Scope] may return: it reads as null, and so does any path into it.
type Void struct{}

func (p Path) eval(scope Scope) (any, error) {
	value, err := p.walk(scope)
	if found, ok := value.(headers); ok {
		return map[string]any(found), err
	}
	return value, err
}

// walk is eval, but gives the headers of a response as that type.
func (p Path) walk(scope Scope) (any, error) {
	name := ""
	if len(p) > 1 {
		name = p[1]
	}
	value, err := scope(p[0], name)
	if _, void := value.(Void); void || err != nil {
		return nil, err
	}
	if found, ok := value.(map[string]any); ok && p[0] == "response" && name == headercase.Key {
		value = headers(found)
	}
	for i := 2; i < len(p); i++ {
		if p[i] == headercase.Key {
			if found, isResponse := headercase.Of(value); isResponse {
				value = headers(found)
				continue
			}
		}
		value, err = Child(value, p[:i], p[i])
		if err != nil {
			return nil, err
		}
	}
	return value, nil
}

func (p Path) exists(scope Scope) (bool, error) {
	if len(p) > 1 {
		if value, _ := scope(p[0], p[1]); value == (Void{}) {
			return false, nil
		}
	}
	_, err := p.eval(scope)
	if _, missing := errors.AsType[*MissingError](err); missing {
		return false, nil
	}
	return err == nil, err
}

// Child returns a key of a map or an item of a list, which is found at parent.
func Child(value any, parent Path, key string) (any, error) {
	switch v := value.(type) {
	case headers:
		return Child(map[string]any(v), parent, headercase.Spelling(v, key))
	case map[string]any:
		if child, ok := v[key]; ok {
			return child, nil
		}
		return nil, &MissingError{message: fmt.Sprintf("%s has no key %q", parent, key), in: v, key: key}
	case []any:
		i, err := strconv.Atoi(key)
		if err != nil {
			return nil, Missing("%s is a list, so it has no key %q; pick an item first, as in %s[0]", parent, key, parent)
		}
		if i < 0 || i >= len(v) {
			return nil, Missing("%s has %d items, so it has no item %d (they count from 0)", parent, len(v), i)
		}
		return v[i], nil
	}
	return nil, Missing("%s is %s, so it has no key %q", parent, yamlnode.FromValue(value, yamlnode.Pos{}).Kind, key)
}
