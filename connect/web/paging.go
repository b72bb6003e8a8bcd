package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// A Page is one answer of an API.
type Page struct {
	URL        *url.URL // that answered, after any redirect
	StatusCode int
	Header     http.Header
	Body       []byte // unpacked, and converted to UTF-8 if the Content-Type names another charset
	// Items is the number of items on the page. It is known to [Next] and not to [Items].
	Items int
}

// ItemsAt says that a page's items are the list under these nested keys, rather than the whole body.
func ItemsAt(keys ...string) Option {
	return Items(func(p *Page) ([]byte, error) {
		list, found, err := p.lookup(keys)
		if err == nil && !found {
			err = fmt.Errorf("the answer has nothing at %q; it is %s", strings.Join(keys, "."), p.excerpt())
		}
		return list, err
	})
}

// Items takes a page's items from the JSON array that list returns. Null is an empty one.
func Items(list func(*Page) ([]byte, error)) Option {
	return Option{"Items", "Pages", func(s *settings) error {
		s.items = list
		if list == nil {
			return errors.New("its function is nil")
		}
		return nil
	}}
}

// Next follows the URL that next returns, which may be relative, until that is
// empty. The default is the "next" of the Link header.
func Next(next func(*Page) (string, error)) Option {
	return Option{"Next", "Pages", func(s *settings) error {
		switch {
		case next == nil:
			return errors.New("its function is nil")
		case s.next != nil:
			return errors.New("give only one of Next, Cursor and Numbered")
		}
		s.next = next
		return nil
	}}
}

// Cursor asks for the next page by setting the query parameter to the value
// under these nested keys of the body, until that is absent, null or empty.
func Cursor(parameter string, keys ...string) Option {
	opt := Next(func(p *Page) (string, error) {
		raw, _, err := p.lookup(keys)
		var cursor string
		switch {
		case err != nil || len(raw) == 0:
		case raw[0] == '-' || raw[0] >= '0' && raw[0] <= '9':
			cursor = string(raw)
		case json.Unmarshal(raw, &cursor) != nil:
			err = fmt.Errorf("the cursor at %q must be text, a number or null", strings.Join(keys, "."))
		}
		if cursor == "" {
			return "", err
		}
		return p.With(map[string]string{parameter: cursor}), nil
	})
	opt.name = "Cursor"
	return opt
}

// Numbered counts pages in the query parameter, from first, until one has no items.
func Numbered(parameter string, first int) Option {
	next := Next(func(p *Page) (string, error) {
		number, err := strconv.Atoi(p.URL.Query().Get(parameter))
		if err != nil {
			return "", fmt.Errorf("a redirect has dropped the parameter %q; give the URL to which it leads", parameter)
		}
		if p.Items == 0 {
			return "", nil
		}
		return p.With(map[string]string{parameter: strconv.Itoa(number + 1)}), nil
	})
	return Option{"Numbered", "Pages", func(s *settings) error {
		s.first = map[string]string{parameter: strconv.Itoa(first)}
		return next.apply(s)
	}}
}

// With returns the page's URL with these query parameters set, and the others as they are.
func (p *Page) With(parameters map[string]string) string {
	return withQuery(p.URL, parameters).String()
}

func withQuery(base *url.URL, parameters map[string]string) *url.URL {
	pairs := slices.DeleteFunc(strings.Split(base.RawQuery, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name)
		_, replaced := parameters[name]
		return replaced || pair == ""
	})
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		pairs = append(pairs, url.QueryEscape(name)+"="+url.QueryEscape(parameters[name]))
	}
	changed := *base
	changed.RawQuery = strings.Join(pairs, "&")
	return &changed
}

// Link returns the target of the Link header's entry with this relation, or "".
func (p *Page) Link(relation string) string {
	rest := strings.Join(p.Header.Values("Link"), ",")
	for {
		_, entry, _ := strings.Cut(rest, "<")
		target, parameters, found := strings.Cut(entry, ">")
		if !found {
			return ""
		}
		var relations string
		relations, rest = readRelations(parameters)
		if slices.Contains(strings.Fields(relations), strings.ToLower(relation)) {
			return target
		}
	}
}

// readRelations reads a link's parameters up to the comma that ends them, outside quotes.
func readRelations(text string) (relations, rest string) {
	start, quoted := 0, false
	for i := 0; i <= len(text); i++ {
		switch {
		case i < len(text)-1 && quoted && text[i] == '\\':
			i++
		case i < len(text) && text[i] == '"':
			quoted = !quoted
		case i == len(text) || !quoted && (text[i] == ';' || text[i] == ','):
			name, value, _ := strings.Cut(strings.ToLower(text[start:i]), "=")
			if relations == "" && strings.TrimSpace(name) == "rel" {
				relations = strings.Trim(value, "\" \t")
			}
			start = i + 1
			if i < len(text) && text[i] == ',' {
				return relations, text[start:]
			}
		}
	}
	return relations, ""
}

// lookup finds the value under nested keys of the body.
func (p *Page) lookup(keys []string) (value json.RawMessage, found bool, err error) {
	value = bytes.TrimSpace(p.Body)
	for _, key := range keys {
		var object map[string]json.RawMessage
		if json.Unmarshal(value, &object) != nil {
			return nil, false, fmt.Errorf("the answer has no JSON object with the key %q; it is %s", key, p.excerpt())
		}
		value, found = object[key]
		if !found {
			return nil, false, nil
		}
	}
	return value, true, nil
}
