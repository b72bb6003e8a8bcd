package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The columns of a full table.
const (
	caseColumn = iota
	oursColumn
	peerColumn
	theirsColumn
	ratioColumn
	floorColumn
	goalColumn
	bytesColumn
	allocationsColumn
	otherColumn
	fullColumns
)

const (
	pageHead    = "| Case | Ours | Against | Its time | Ratio | Floor | Goal | Memory |\n|---|--:|---|--:|--:|--:|--:|--:|\n"
	tallyFormat = "Of this section's floors, %d of %d hold, and of its goals %d of %d.\n"
)

// A row is a line of a section's table, read back so that kept sections count too.
type row struct {
	section, name, peer, ratio, floor, goal string
	cells                                   []string
}

func rowsOf(page string) (rows []row) {
	var r row
	ours := ""
	for text := range strings.Lines(page) {
		if title, ok := strings.CutPrefix(text, "## "); ok {
			r.section = strings.TrimSpace(title)
		}
		cells := strings.Split(strings.TrimSuffix(strings.TrimPrefix(text, "| "), " |\n"), " | ")
		if len(cells) <= bytesColumn || cells[caseColumn] == "Case" {
			continue
		}
		if cells[caseColumn] != "" {
			r.name, ours = cells[caseColumn], cells[oursColumn]
		}
		cells[caseColumn], cells[oursColumn] = r.name, ours
		r.peer, r.ratio, r.floor, r.goal = cells[peerColumn], cells[ratioColumn], cells[floorColumn], cells[goalColumn]
		r.cells = cells
		rows = append(rows, r)
	}
	return rows
}

// abridge ends a section's text with the rows that help a user to choose or to tune, and with a count of all its
// floors and goals. A row that misses its floor or is part of the summary stays. Text that has been abridged is returned as it is.
func (s section) abridge(text string) string {
	prose, _, isFull := strings.Cut(text, tableHead)
	if !isFull {
		return text
	}
	rows, hidden := rowsOf("## "+s.title+"\n"+text), whole(s.hidden)
	table, last := "", ""
	for _, r := range rows {
		isSummed := slices.ContainsFunc(summedSuites, func(suite summedSuite) bool { return suite.has(r) })
		if hidden.MatchString(r.name) && !isSummed && !strings.Contains(r.floor, missed) {
			continue
		}
		cells := append(slices.Clone(r.cells[:bytesColumn]), r.memory())
		if r.name == last {
			cells[caseColumn], cells[oursColumn] = "", ""
		}
		table, last = table+line(cells...), r.name
	}
	prose += pageHead + table
	if t := tallyOf(rows); t.floors+t.goals > 0 {
		prose += "\n" + fmt.Sprintf(tallyFormat, t.floorsMet, t.floors, t.goalsMet, t.goals)
	}
	return prose
}

var perRun = regexp.MustCompile(`(\S+?)(k?) B/run`)

// memory keeps what a user must provide, and not what is only allocated and collected.
func (r row) memory() string {
	if peak, ok := strings.CutSuffix(r.cells[bytesColumn], " peak"); ok {
		return peak
	}
	if len(r.cells) == fullColumns {
		if found := perRun.FindStringSubmatch(r.cells[otherColumn]); found != nil {
			return found[1] + " " + found[2] + "B a run"
		}
	}
	return ""
}

type tally struct{ floorsMet, floors, goalsMet, goals int }

func tallyOf(rows []row) (t tally) {
	count := func(cell string, all, met *int) {
		if cell != "" {
			*all++
			if !strings.Contains(cell, missed) {
				*met++
			}
		}
	}
	for _, r := range rows {
		count(r.floor, &t.floors, &t.floorsMet)
		count(r.goal, &t.goals, &t.goalsMet)
	}
	return t
}

var tallyLine = regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(tallyFormat), "%d", `(\d+)`))

// shortfalls adds up the tallies of abridged sections, and lists the floors that are missed.
func shortfalls(sections string) string {
	var sums [4]int
	for _, found := range tallyLine.FindAllStringSubmatch(sections, -1) {
		for i := range sums {
			n, _ := strconv.Atoi(found[i+1]) // they are digits
			sums[i] += n
		}
	}
	text := fmt.Sprintf("%d of %d floors and %d of %d goals are met.\n", sums[0], sums[1], sums[2], sums[3])
	var list string
	for _, r := range rowsOf(sections) {
		if floor, _, under := strings.Cut(r.floor, missed); under {
			list += line(r.section, r.name, r.peer, r.ratio, strings.Trim(floor, "*"))
		}
	}
	if list != "" {
		text += "\n| Section | Under its floor | Against | Ratio | Floor |\n|---|---|---|--:|--:|\n" + list
	}
	return text
}
