package live

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestATableCutsItsWidestCellsBeforeItDropsAColumn(t *testing.T) {
	columns := []Column{
		{Head: []string{"n"}, Cells: []string{"1", "100"}, AlignRight: true},
		{Head: []string{"text"}, Cells: []string{strings.Repeat("語", 20), "e\u0301\u202e\t"}},
		{Head: []string{"last"}, Cells: []string{"x", ""}},
	}
	want := "  n  text               last\n" +
		"───  ─────────────────  ────\n" +
		"  1  語語語語語語語語…  x\n" +
		"100  e\u0301\\u202e\\t\n"
	if got, shown := Table(columns, 28); got != want || shown != 3 {
		t.Errorf("got %d columns:\n%swant:\n%s", shown, got, want)
	}
	if _, shown := Table(columns, 26); shown != 2 {
		t.Errorf("got %d columns where two fit", shown)
	}
	if got, _ := Table(columns, 0); !strings.Contains(got, columns[1].Cells[0]) {
		t.Errorf("a cell is cut though no room is given:\n%s", got)
	}
}

func TestNoLineOfATableIsWiderThanItsRoom(t *testing.T) {
	cells := map[rune]int{'a': 1, '語': 2, '😀': 2, '\u0301': 0} // every other sign that may show takes one
	signs := []rune("a語😀\u0301\x1b\n\u009b")
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string {
		runes := make([]rune, random.IntN(30))
		for i := range runes {
			runes[i] = signs[random.IntN(len(signs))]
		}
		return string(runes)
	}
	for range 500 {
		columns := make([]Column, 1+random.IntN(6))
		for i := range columns {
			columns[i] = Column{Head: []string{word()}, Cells: []string{word(), word()}}
		}
		room := 1 + random.IntN(100)
		text, shown := Table(columns, room)
		if shown == 0 || strings.Count(text, "\n") != 4 || strings.ContainsAny(text, "\x1b\u009b") {
			t.Fatalf("%d columns in a room of %d: %q", shown, room, text)
		}
		for line := range strings.SplitSeq(text, "\n") {
			used := 0
			for _, r := range line {
				size, known := cells[r]
				if !known {
					size = 1
				}
				used += size
			}
			if used > room {
				t.Fatalf("%q takes %d cells of %d", line, used, room)
			}
		}
	}
}
