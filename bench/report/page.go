package main

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

//go:embed method.md
var method string

// A site is the directory that takes the report: the checkout, except in a trial.
type site string

func (root site) path(name string) string { return filepath.Join(string(root), name) }

func (root site) samples(s section) string { return root.path("bench/results/" + s.pkg + ".txt") }

// read returns "" for a file that does not exist.
func read(path string) (string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return string(data), err
}

func write(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o666)
}

// render writes the page, its charts and the README's table.
func (root site) render() error {
	pagePath, readmePath := root.path("docs/benchmarks.md"), root.path("README.md")
	old, err := read(pagePath)
	if err != nil {
		return err
	}
	var body string
	for _, s := range sections {
		text, err := root.renderSection(s, old)
		if err != nil {
			return fmt.Errorf("%s: %w", root.samples(s), err)
		}
		body += "\n## " + s.title + "\n\n" + text
	}
	if err := write(pagePath, method+"\n## Floors and goals\n\n"+shortfalls(rowsOf(body))+body); err != nil {
		return err
	}
	readme, err := read(readmePath)
	if err != nil || readme == "" {
		return err
	}
	if readme, err = withHeadlines(readme, rowsOf(body)); err != nil {
		return err
	}
	return write(readmePath, readme)
}

// renderSection uses the stored samples or, with none, what the old page says.
func (root site) renderSection(s section, old string) (string, error) {
	printed, err := read(root.samples(s))
	if err != nil {
		return "", err
	}
	if printed == "" {
		_, rest, found := strings.Cut(old, "\n## "+s.title+"\n\n")
		if !found {
			return "Not measured yet.\n", nil
		}
		kept, _, _ := strings.Cut(rest, "\n## ")
		return kept, nil
	}
	taken := parse([]byte(printed))
	if err := taken.complete(); err != nil {
		return "", err
	}
	pairs, text := s.pairs(taken), s.about+"\n\n"+taken.describe()+"\n\n"
	if svg := chart(s.title, pairs); svg != "" {
		image := "images/bench-" + s.pkg + ".svg"
		text += fmt.Sprintf("![%s: ratios from the table below](%s)\n\n", s.title, image)
		err = write(root.path("docs/"+image), svg)
	}
	return text + table(pairs), err
}

func (s samples) describe() string {
	v := s.setting
	text := fmt.Sprintf("%d rounds on %s at revision %s: %s, %s cores, %s/%s, %s.", s.rounds(), v["date"], v["revision"], v["cpu"], v["cores"], v["goos"], v["goarch"], v["go"])
	if v["peers"] != "" {
		text += " Peers: " + v["peers"] + "."
	}
	return text
}

// A row is a line of a section's table, read back so that kept sections count too.
type row struct{ section, name, peer, ratio, floor, goal string }

func rowsOf(page string) (rows []row) {
	var r row
	for text := range strings.Lines(page) {
		if title, ok := strings.CutPrefix(text, "## "); ok {
			r.section = strings.TrimSpace(title)
		}
		cells := strings.Split(strings.TrimPrefix(text, "| "), " | ")
		if len(cells) < 8 || cells[0] == "Case" {
			continue
		}
		if cells[0] != "" {
			r.name = cells[0]
		}
		r.peer, r.ratio, r.floor, r.goal = cells[2], cells[4], cells[5], cells[6]
		rows = append(rows, r)
	}
	return rows
}

// shortfalls counts what is met, and lists the floors that are not.
func shortfalls(rows []row) string {
	var floors, goals, floorsMet, goalsMet int
	tally := func(cell string, all, met *int) {
		if cell != "" {
			*all++
			if !strings.Contains(cell, missed) {
				*met++
			}
		}
	}
	var list string
	for _, r := range rows {
		tally(r.floor, &floors, &floorsMet)
		tally(r.goal, &goals, &goalsMet)
		if floor, _, under := strings.Cut(r.floor, missed); under {
			list += line(r.section, r.name, r.peer, r.ratio, strings.Trim(floor, "*"))
		}
	}
	text := fmt.Sprintf("%d of %d floors and %d of %d goals are met. The tables mark each miss.\n", floorsMet, floors, goalsMet, goals)
	if list != "" {
		text += "\n| Section | Under its floor | Against | Ratio | Floor |\n|---|---|---|--:|--:|\n" + list
	}
	return text
}
