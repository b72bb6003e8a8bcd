package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

const positionVersion = 1

// A position is a page and how many of its items were read. What the page's URL
// shares with the first one is left out, since that may be a secret.
type position struct {
	Version int      `json:"v"`
	Origin  string   `json:"origin,omitempty"` // scheme, host and path, if they differ
	Query   []string `json:"query,omitempty"`  // the pairs; those of the first URL are only &name
	Skip    int      `json:"skip,omitempty"`
	Done    bool     `json:"done,omitempty"`
}

func split(u *url.URL) (origin string, pairs []string) {
	bare := *u
	bare.RawQuery, bare.Fragment, bare.User = "", "", nil
	return bare.String(), strings.FieldsFunc(u.RawQuery, func(r rune) bool { return r == '&' })
}

// inherited returns what stands for each pair of the first URL: its name, and
// one ampersand more each time that name comes again.
func inherited(pairs []string) []string {
	marks := make([]string, len(pairs))
	for i, pair := range pairs {
		name, _, _ := strings.Cut(pair, "=")
		name = "&" + name
		for slices.Contains(marks, name) {
			name = "&" + name
		}
		marks[i] = name
	}
	return marks
}

func positionOf(page, first *url.URL, skip int) []byte {
	p := position{Version: positionVersion, Skip: skip, Done: page == nil}
	if page != nil {
		firstOrigin, firstPairs := split(first)
		p.Origin, p.Query = split(page)
		if p.Origin == firstOrigin {
			p.Origin = ""
		}
		swap(p.Query, firstPairs, inherited(firstPairs))
	}
	data, _ := json.Marshal(p) // of strings and numbers
	return data
}

func swap(pairs, from, to []string) {
	for i, pair := range pairs {
		if at := slices.Index(from, pair); at >= 0 {
			pairs[i] = to[at]
		}
	}
}

// pageAt returns a nil page after the last.
func pageAt(saved []byte, first *url.URL) (page *url.URL, skip int, err error) {
	var p position
	errForeign := errors.New("the checkpoint was not made by reading this URL; start afresh (--fresh on the command line)")
	switch err := json.Unmarshal(saved, &p); {
	case p.Version > positionVersion:
		return nil, 0, fmt.Errorf("the checkpoint has a page position of version %d, "+
			"and this version of Millrace reads up to %d; upgrade it", p.Version, positionVersion)
	case err != nil || p.Version < 1 || p.Skip < 0:
		return nil, 0, errForeign
	case p.Done:
		return nil, 0, nil
	}
	origin, firstPairs := split(first)
	swap(p.Query, inherited(firstPairs), firstPairs)
	if p.Origin != "" {
		origin = p.Origin
	}
	page, err = url.Parse(origin)
	unfilled := slices.ContainsFunc(p.Query, func(pair string) bool { return strings.HasPrefix(pair, "&") })
	if err != nil || unfilled {
		return nil, 0, errForeign
	}
	page.RawQuery = strings.Join(p.Query, "&")
	return page, p.Skip, nil
}
