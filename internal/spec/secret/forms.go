package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// minPart is the least length of a piece of a secret that is masked alone.
// Shorter ones would match by chance.
const minPart = 8

var percentEscape = regexp.MustCompile(`%[0-9A-F]{2}`)

// formsOf returns the ways in which a secret is likely to be printed.
func formsOf(secret string) []string {
	forms := base64Forms(secret)
	for _, part := range append(partsOf(secret), secret, strings.TrimSpace(secret)) {
		forms = slices.Concat(forms, []string{part}, quotedForms(part), urlForms(part))
	}
	return slices.DeleteFunc(forms, func(form string) bool { return form == "" })
}

// partsOf returns what is left of a secret that a command has taken apart: its
// lines, the strings in it if it is JSON, and the password if it is a URL.
func partsOf(secret string) []string {
	var parts []string
	if value, err := yamlnode.DecodeJSON([]byte(secret)); err == nil {
		parts = appendStrings(parts, value)
	}
	for line := range strings.Lines(secret) {
		parts = append(parts, strings.TrimSpace(line))
	}
	if u, err := url.Parse(secret); err == nil {
		password, _ := u.User.Password()
		parts = append(parts, password)
	}
	return slices.DeleteFunc(parts, func(part string) bool { return len(part) < minPart || part == secret })
}

func appendStrings(texts []string, value any) []string {
	switch v := value.(type) {
	case string:
		texts = append(texts, v)
	case []any:
		for _, item := range v {
			texts = appendStrings(texts, item)
		}
	case map[string]any:
		for _, item := range v {
			texts = appendStrings(texts, item)
		}
	}
	return texts
}

func quotedForms(text string) []string {
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	plain, _ := yamlnode.EncodeJSON(text) // a string always encodes
	forHTML, _ := json.Marshal(text)
	var ascii strings.Builder
	for _, unit := range utf16.Encode([]rune(inner(string(plain)))) {
		if unit < 0x80 {
			ascii.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		}
	}
	return []string{
		inner(string(plain)), inner(string(forHTML)), inner(strconv.Quote(text)),
		ascii.String(), strings.ReplaceAll(ascii.String(), "/", `\/`),
	}
}

func urlForms(text string) []string {
	query := url.QueryEscape(text)
	strict := strings.ReplaceAll(query, "+", "%20")
	forms := []string{
		query, strict, strings.ReplaceAll(strict, "%2F", "/"),
		url.PathEscape(text), (&url.URL{Path: text}).EscapedPath(), url.User(text).String(),
	}
	for _, form := range forms {
		forms = append(forms, percentEscape.ReplaceAllStringFunc(form, strings.ToLower))
	}
	return forms
}

// base64Forms also covers a secret inside longer encoded text, such as a Basic
// credential, where it may start at any of three offsets within a group.
func base64Forms(secret string) (forms []string) {
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		whole := encoding.EncodeToString([]byte(secret))
		forms = append(forms, whole, url.QueryEscape(whole))
		for offset := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, offset), secret...))
			// The characters whose six bits all come from the secret.
			if first, end := (offset*8+5)/6, (offset+len(secret))*8/6; end-first >= minPart-2 {
				forms = append(forms, encoded[first:end])
			}
		}
	}
	return forms
}
