package web

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The names by which APIs speak of further pages, as [bareName] spells them.
var (
	namesNext = regexp.MustCompile(`^(x|xms|odata)?(` +
		`next(page|records)?(url|uri|link|href|token|cursor|offset|marker|key|id|number)?|` +
		`continuation(token)?|(end|after)?cursor)$`)
	saysMore    = regexp.MustCompile(`^x?(has(more|next)(pages?|items|results)?|more(results|records)?)$`)
	countsPages = regexp.MustCompile(`^(x|xwp)?(totalpages|pagecount|lastpage)$`)
	numbersPage = regexp.MustCompile(`^x?(current)?page(number)?$`)
)

// envelopeDepth is how many objects deep a body is searched, as for _links.next or meta.pagination.next.
const envelopeDepth = 3

var punctuation = strings.NewReplacer("_", "", "-", "", ".", "", "@", "", "$", "")

func bareName(name string) string { return punctuation.Replace(strings.ToLower(name)) }

// signOfNext says where the page plainly tells of a next one, or returns "".
func (p *Page) signOfNext() string {
	headers := map[string]json.RawMessage{}
	for name := range p.Header {
		headers[name] = json.RawMessage(p.Header.Get(name))
	}
	if name, _ := signAmong(headers); name != "" {
		return "the header " + name
	}
	if path := signInObject(p.Body, envelopeDepth); path != "" {
		return strconv.Quote(path)
	}
	return ""
}

// signInObject returns the path of a sign. It enters no list, since items have fields of their own.
func signInObject(object []byte, depth int) string {
	var fields map[string]json.RawMessage
	if depth == 0 || json.Unmarshal(object, &fields) != nil {
		return ""
	}
	if name, isLast := signAmong(fields); name != "" || isLast {
		return name
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if bareName(name) == "links" && listsNext(fields[name]) {
			return name
		}
		if path := signInObject(fields[name], depth-1); path != "" {
			return name + "." + path
		}
	}
	return ""
}

// signAmong returns the field that tells of a next page, unless one says that this is the last.
func signAmong(fields map[string]json.RawMessage) (sign string, isLast bool) {
	page, pages, counter := 1, 0, ""
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		bare, value := bareName(name), strings.Trim(string(fields[name]), `"`)
		switch {
		case saysMore.MatchString(bare) && value == "false":
			return "", true
		case saysMore.MatchString(bare) && value == "true", namesNext.MatchString(bare) && leadsOn(fields[name]):
			sign = name
		case countsPages.MatchString(bare):
			pages, _ = strconv.Atoi(value)
			counter = name
		case numbersPage.MatchString(bare):
			page, _ = strconv.Atoi(value)
		}
	}
	if sign == "" && pages > max(page, 1) {
		return counter, false
	}
	return sign, false
}

// leadsOn reports whether a value is more than a way to say "none".
func leadsOn(value json.RawMessage) bool {
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) == nil {
		for name, field := range fields {
			if !strings.HasPrefix(bareName(name), "prev") && leadsOn(field) {
				return true
			}
		}
		return false
	}
	return !slices.Contains([]string{"", "null", "false", "0", "-1", "[]"}, strings.Trim(string(value), `"`))
}

// listsNext reports whether a list of links has one like {"rel": "next"}.
func listsNext(list json.RawMessage) bool {
	type link struct{ Rel string }
	var links []link
	return json.Unmarshal(list, &links) == nil && slices.Contains(links, link{"next"})
}
