// Package headercase lets expressions name the headers of an HTTP response in
// any case. A response reaches them as plain JSON, through the journal, a loop
// or a row, so it is known by its shape. The keys of other maps stay exact.
package headercase

import "strings"

// Key is where a response has its headers.
const Key = "headers"

// Of returns the headers of value, if that is a response: a map with a status_code and headers.
func Of(value any) (headers map[string]any, ok bool) {
	fields, _ := value.(map[string]any)
	if _, hasStatus := fields["status_code"]; !hasStatus {
		return nil, false
	}
	headers, ok = fields[Key].(map[string]any)
	return headers, ok
}

// Spelling returns name as headers has it, or unchanged if there is no such header.
func Spelling(headers map[string]any, name string) string {
	if _, exact := headers[name]; exact {
		return name
	}
	found := ""
	for key := range headers {
		if strings.EqualFold(key, name) {
			found = max(found, key) // of several, always the same one
		}
	}
	if found == "" {
		return name
	}
	return found
}
