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
		body += "\n## " + s.title + "\n\n" + s.abridge(text)
	}
	page, err := withSummary(method+"\n## Floors and goals\n\n"+shortfalls(body)+body, rowsOf(body))
	if err == nil {
		err = write(pagePath, page)
	}
	if err != nil {
		return err
	}
	readme, err := read(readmePath)
	if err != nil || readme == "" {
		return err
	}
	if readme, err = withSummary(readme, rowsOf(body)); err != nil {
		return fmt.Errorf("%s: %w", readmePath, err)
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
		text += fmt.Sprintf("![%s: ratios of the cases that have a floor or a goal](%s)\n\n", s.title, image)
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
