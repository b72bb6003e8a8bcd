package diagram

import (
	"bytes"
	"fmt"
	"image/color"
	"image/png"
	"strings"
	"testing"
)

// colours counts the pixels of each colour in the image of g.
func colours(t *testing.T, g Graph) map[string]int {
	t.Helper()
	data, err := PNG(g)
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	counts, byName := map[color.Color]int{}, map[string]int{}
	for y := range decoded.Bounds().Dy() {
		for x := range decoded.Bounds().Dx() {
			counts[decoded.At(x, y)]++
		}
	}
	for c, n := range counts {
		r, g, b, _ := c.RGBA()
		byName[fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)] = n
	}
	return byName
}

func TestImageShowsStatusesNamesAndEdges(t *testing.T) {
	found := colours(t, orders)
	for _, status := range []string{"completed", "running", "suspended", "failed", "skipped"} {
		if look := looks[status]; found[look.fill] < 1000 || found[look.stroke] < 100 {
			t.Errorf("no box is coloured as %s", status)
		}
	}
	apart := colours(t, Graph{Steps: []Step{{ID: "a", Status: "failed"}, {ID: "b", Status: "failed"}}})
	joined := colours(t, Graph{Steps: []Step{{ID: "a", Status: "failed"}, {ID: "b", Status: "failed", After: []string{"a"}}}})
	if apart[ink] == 0 || joined[faint] < apart[faint]+gapY {
		t.Errorf("%d pixels of names, and %d of the edge", apart[ink], joined[faint]-apart[faint])
	}
}

func TestImageOfOddGraphs(t *testing.T) {
	colours(t, Graph{})
	colours(t, Graph{Steps: []Step{{ID: "注文\x00\xff", After: []string{"b"}}, {ID: "b", After: []string{"注文\x00\xff"}}}})
	var wide Graph
	for i := range 500 {
		wide.Steps = append(wide.Steps, Step{ID: fmt.Sprint("step", i)})
	}
	if _, err := PNG(wide); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("500 steps abreast gave %v", err)
	}
}
