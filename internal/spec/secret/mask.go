package secret

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// Mask is what stands in a secret's place.
const Mask = "***"

// Masker hides secrets, as they are and in their JSON-escaped, URL-encoded and
// base64 forms. The zero value is ready, and it is safe for concurrent use.
type Masker struct {
	mu      sync.RWMutex
	secrets map[string]secret // by value
	latest  map[string]string // the value that each name had when it was last read
	forms   []string          // of all secrets
	tokens  [][]string        // the forms of each, oldest first
	hidden  []string          // the forms of the secrets and of the tokens
}

type secret struct {
	name  string
	forms []string
}

// Add makes m hide the value of a secret from now on.
func (m *Masker) Add(name, value string) {
	if value == "" {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.secrets == nil {
		m.secrets, m.latest = map[string]secret{}, map[string]string{}
	}
	m.latest[name] = value
	if _, known := m.secrets[value]; known {
		return
	}
	own := distinct(formsOf(value))
	m.secrets[value] = secret{name, own}
	m.forms = distinct(slices.Concat(m.forms, own)) // a copy: readers hold the old one
	m.hidden = distinct(slices.Concat(m.hidden, own))
}

// mostTokens bounds what a long-lived process remembers of tokens that have long expired.
const mostTokens = 64

// AddToken makes m hide a value that no later process could look up, so that nothing is sealed under it.
// Its caller must keep it out of what is stored, as with [Masker.Reader].
func (m *Masker) AddToken(value string) {
	own := distinct(formsOf(value))
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tokens = append(m.tokens, own)
	m.tokens = m.tokens[max(len(m.tokens)-mostTokens, 0):]
	m.hidden = distinct(slices.Concat(m.forms, slices.Concat(m.tokens...)))
}

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

func (m *Masker) latestOf(name string) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.latest[name]
}

// secretsIn returns the secrets that data holds in any form.
func (m *Masker) secretsIn(data []byte) map[string]secret {
	m.mu.RLock()
	found := maps.Clone(m.secrets) // data may be large, and Add must not wait for the search
	m.mu.RUnlock()
	inData := func(form string) bool { return bytes.Contains(data, []byte(form)) }
	maps.DeleteFunc(found, func(_ string, s secret) bool { return !slices.ContainsFunc(s.forms, inData) })
	return found
}

func (m *Masker) namesIn(data []byte) []string {
	var names []string
	for _, s := range m.secretsIn(data) {
		names = append(names, s.name)
	}
	return distinct(names)
}

// Within returns a masker for only those secrets that data holds.
func (m *Masker) Within(data []byte) *Masker {
	within := new(Masker)
	for value, s := range m.secretsIn(data) {
		within.Add(s.name, value)
	}
	return within
}

func (m *Masker) current() []string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.forms
}

func (m *Masker) allHidden() []string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.hidden
}

// Text returns text with each secret replaced by [Mask].
func (m *Masker) Text(text string) string {
	r := redact(text, m.allHidden())
	return r.String()
}

func redact(text string, forms []string) redaction {
	r := redaction{text: text}
	for _, form := range forms {
		r.whole(form)
	}
	return r
}

// Message is Text for an error's message, which may quote only the start or
// the end of a long value.
func (m *Masker) Message(text string) string {
	r := redaction{text: text}
	for _, form := range m.allHidden() {
		r.whole(form)
		r.ends(form)
	}
	return r.String()
}

// JSON masks the strings, keys and numbers of a JSON text, which stays valid and
// keeps its order. A number that shows a secret becomes a string.
func (m *Masker) JSON(data []byte) []byte {
	if len(m.allHidden()) == 0 {
		return data
	}
	if !json.Valid(data) {
		return []byte(m.Text(string(data)))
	}
	out := make([]byte, 0, len(data))
	for len(data) > 0 {
		token, text := nextToken(data)
		data = data[len(token):]
		if masked := m.Text(text); masked != text {
			token, _ = yamlnode.EncodeJSON(masked) // a string always encodes
		}
		out = append(out, token...)
	}
	return out
}

// nextToken returns the string or number that valid JSON starts with and its
// text, or else one byte and no text.
func nextToken(data []byte) (token []byte, text string) {
	switch c := data[0]; {
	case c == '"':
		end := 1
		for ; data[end] != '"'; end++ {
			if data[end] == '\\' {
				end++
			}
		}
		token = data[:end+1]
		text = string(data[1:end])
		if strings.Contains(text, `\`) || !utf8.ValidString(text) {
			_ = json.Unmarshal(token, &text) // it is valid
		}
		return token, text
	case c == '-' || '0' <= c && c <= '9':
		token = data[:len(data)-len(bytes.TrimLeft(data, "+-.0123456789eE"))]
		return token, string(token)
	}
	return data[:1], ""
}

// Error returns err with a masked message. errors.Is and errors.As, and so the
// marks of package policy, still work.
func (m *Masker) Error(err error) error {
	if err == nil {
		return nil
	}
	if masked := m.Message(err.Error()); masked != err.Error() {
		return &maskedError{masked, err}
	}
	return err
}

// maskedError has no Unwrap, so that nothing prints the chain behind it.
type maskedError struct {
	message string
	cause   error
}

func (e *maskedError) Error() string        { return e.message }
func (e *maskedError) Is(target error) bool { return errors.Is(e.cause, target) }
func (e *maskedError) As(target any) bool   { return errors.As(e.cause, target) }
