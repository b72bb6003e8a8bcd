package step_test

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

func (t twinTable) header(format string) string {
	if format == "csv" {
		var names []string
		for _, c := range t.columns {
			names = append(names, csvText(c.name))
		}
		return strings.Join(names, ",") + "\n"
	}
	return ""
}

func (t twinTable) line(format string, row *twinRow) string {
	if format == "jsonl" {
		return jsonText(row) + "\n"
	}
	var cells []string
	for _, c := range t.columns {
		cells = append(cells, csvText(row.cell(c.name)))
	}
	if len(cells) > 0 && strings.Join(cells, "") == "" {
		cells[0] = `""` // a blank line would be no row
	}
	return strings.Join(cells, ",") + "\n"
}

var jsonEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func jsonText(value any) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case string:
		return `"` + jsonEscapes.Replace(v) + `"`
	case spelling:
		return v.text
	case twinNumber:
		if v.slack > 0 {
			return fmt.Sprintf("«%s±%g»", v.text, v.slack)
		}
		return v.text
	case *twinRow:
		var members []string
		for _, c := range v.cells {
			members = append(members, jsonText(c.name)+":"+jsonText(c.value))
		}
		return "{" + strings.Join(members, ",") + "}"
	case []any:
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = jsonText(item)
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	return fmt.Sprint(value)
}

func csvText(value any) string {
	text, isText := value.(string)
	if !isText && value != nil {
		text = jsonText(value)
	}
	if strings.ContainsAny(text, ",\"\n") {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}

var leadingNumber = regexp.MustCompile(`^-?[0-9.]+(e[-+][0-9]+)?`)

// lineFits compares as text, except where want has «value±slack».
func lineFits(got, want string) bool {
	before, rest, found := strings.Cut(want, "«")
	if !found {
		return got == want
	}
	got, found = strings.CutPrefix(got, before)
	number := leadingNumber.FindString(got)
	if !found || number == "" {
		return false
	}
	about, rest, _ := strings.Cut(rest, "»")
	value, slack, _ := strings.Cut(about, "±")
	float := func(text string) float64 { return nearestFloat(ratOf(text)) }
	return math.Abs(float(number)-float(value)) <= float(slack) && lineFits(got[len(number):], rest)
}

// firstDifference returns "" if there is none.
func firstDifference(got, want string) string {
	gotLines, wantLines := strings.Split(got+"\n(the end)", "\n"), strings.Split(want+"\n(the end)", "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if !lineFits(gotLines[i], wantLines[i]) {
			return "line " + strconv.Itoa(i+1) + ":\n got " + gotLines[i] + "\nwant " + wantLines[i]
		}
	}
	return ""
}
