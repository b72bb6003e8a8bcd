package diagram

import (
	"encoding/xml"
	"errors"
	"flag"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the drawings in testdata")

var orders = Graph{Title: "orders", Steps: []Step{
	{ID: "fetch", Detail: "http.get", Status: "completed"},
	{ID: "route", Detail: "condition", Status: "running", After: []string{"fetch"}, Groups: []Group{
		{Label: "large", Steps: []Step{
			{ID: "approve", Detail: "reasoning", Status: "suspended"},
			{ID: "pay", Status: "pending", After: []string{"approve"}},
		}},
		{Label: "default", Steps: []Step{{ID: "pay", Status: "skipped"}}},
	}},
	{ID: "audit", Detail: "shell.exec", Status: "failed", After: []string{"fetch"}},
	{ID: "end", Detail: "fs.write", Status: "pending", After: []string{"route", "fetch", "audit", "fetch", "elsewhere"}},
}}

func TestDrawings(t *testing.T) {
	for _, format := range Formats() {
		got, err := Draw(orders, format)
		path := "testdata/orders." + format
		if *update {
			err = errors.Join(err, os.WriteFile(path, []byte(got), 0o644))
		}
		if want, _ := os.ReadFile(path); err != nil || got != string(want) {
			t.Errorf("%s differs (%v); check it, then run the test with -update:\n%s", path, err, got)
		}
	}
	if _, err := Draw(orders, "mermaids"); err == nil || !strings.Contains(err.Error(), `did you mean "mermaid"`) {
		t.Errorf("an unknown format gave %v", err)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const text = "\"]<script>&`%%\x1b[2J\n\x00\xff\u202e"
	g := Graph{Title: text, Steps: []Step{{ID: text, Detail: text, Status: text, Groups: []Group{{Label: text, Steps: []Step{{ID: text}}}}}}}
	if got := Text(g); strings.ContainsAny(got, "\x1b\x00\u202e") || strings.Count(got, "\n") != 4 {
		t.Errorf("text:\n%s", got)
	}
	if got := Mermaid(g); strings.ContainsAny(got, "<&`%\x1b") || strings.Count(got, `"`) != 6 {
		t.Errorf("mermaid:\n%s", got)
	}
	shown := 0
	for decoder := xml.NewDecoder(strings.NewReader(SVG(g))); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if start, ok := token.(xml.StartElement); ok && !slices.Contains([]string{"svg", "title", "g", "rect", "text"}, start.Name.Local) {
			t.Errorf("the SVG has an element %s", start.Name.Local)
		}
		if data, ok := token.(xml.CharData); ok && string(data) == printable(text) {
			shown++
		}
	}
	if shown < 4 {
		t.Errorf("the SVG shows the text %d times", shown)
	}
}

func TestBoxesDoNotOverlapEvenInACycle(t *testing.T) {
	steps := append(slices.Clone(orders.Steps), Step{ID: "a", After: []string{"b", "a"}}, Step{ID: "b", After: []string{"a"}})
	p, drawn := layOut("", steps), 0
	bottom := 0
	for i, row := range p.rows {
		right := 0
		for _, b := range row {
			if b.at.x < right || b.at.y < bottom || b.at.x+b.size.x > p.size.x || b.at.y+b.size.y > p.size.y {
				t.Errorf("%+v overlaps another box or the border", b)
			}
			if right = b.at.x + b.size.x; b.step != nil {
				drawn++
			}
		}
		bottom += p.heights[i]
	}
	if drawn != len(steps) {
		t.Errorf("%d of %d steps are drawn", drawn, len(steps))
	}
}
