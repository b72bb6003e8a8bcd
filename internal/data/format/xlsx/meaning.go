package xlsx

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// A meaning is what a number format makes of a cell's number.
type meaning uint8

const (
	plainNumber meaning = iota
	date
	dateAndTime
	timeOfDay
	duration
	// unknown is that of a style that the workbook lacks.
	unknown
)

// readMeanings finds that of each style.
func (w *workbook) readMeanings() error {
	part := cmp.Or(partOfKind(w.links, "styles"), "xl/styles.xml")
	if w.parts[partKey(part)] == nil {
		return nil
	}
	custom := map[int]meaning{}
	var formats []int // by style
	err := w.eachStart(part, func(s *scanner) {
		if s.name != "numFmts" && s.name != "cellXfs" {
			return
		}
		for list := strings.Clone(s.name); s.nextWithin(list); {
			id, _ := strconv.Atoi(s.attribute("numFmtId")) // none is General
			if s.starts("numFmt") {
				custom[id] = meaningOf(s.attribute("formatCode"))
			} else if s.starts("xf") {
				formats = append(formats, id)
			}
		}
	})
	for _, id := range formats {
		m, isCustom := custom[id]
		if !isCustom {
			m = builtInMeaning(id)
		}
		w.meanings = append(w.meanings, m)
	}
	return err
}

func (w *workbook) meaningOfStyle(style string) meaning {
	style = cmp.Or(style, "0")
	switch i, err := strconv.Atoi(style); {
	case err == nil && i >= 0 && i < len(w.meanings):
		return w.meanings[i]
	case style == "0":
		return plainNumber
	}
	return unknown
}

// builtInMeaning also knows the formats of Chinese, Japanese, Korean and Thai.
func builtInMeaning(id int) meaning {
	switch id {
	case 14, 15, 16, 17, 27, 28, 29, 30, 31, 34, 35, 36, 50, 51, 52, 53, 54, 55, 56, 57, 58, 71, 72, 73, 74, 81:
		return date
	case 22, 77:
		return dateAndTime
	case 18, 19, 20, 21, 32, 33, 45, 47, 75, 76, 78, 80:
		return timeOfDay
	case 46, 79:
		return duration
	}
	return plainNumber
}

var (
	literal     = regexp.MustCompile(`"[^"]*"|[\\_*].`)
	elapsedTime = regexp.MustCompile(`\[(h+|m+|s+)\]`)
	// decoration is a colour, a condition, a locale, or a part of a time that would pass for something else.
	decoration = regexp.MustCompile(`\[[^\]]*\]|am/pm|[.,]0+`)
)

// meaningOf goes by the section of a format code that is for positive numbers.
func meaningOf(code string) meaning {
	code, _, _ = strings.Cut(literal.ReplaceAllString(strings.ToLower(code), ""), ";")
	if elapsedTime.MatchString(code) {
		return duration
	}
	code = decoration.ReplaceAllString(code, "")
	hasDay, hasClock := strings.ContainsAny(code, "yd"), strings.ContainsAny(code, "hs")
	switch {
	case strings.ContainsAny(code, "0#?") || strings.Contains(code, "general"): // its letters are a unit
		return plainNumber
	case hasDay && hasClock:
		return dateAndTime
	case hasClock:
		return timeOfDay
	case hasDay || strings.Contains(code, "m"):
		return date
	}
	return plainNumber
}
