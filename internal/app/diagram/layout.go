package diagram

import (
	"cmp"
	"slices"

	"golang.org/x/text/width"
)

// Sizes in pixels.
const (
	charWidth   = 8 // of the monospace font
	padding     = 12
	headHeight  = 48 // a step's name and caption
	labelHeight = 22 // a group's label
	gapX, gapY  = 20, 32
	maxColumns  = 48 // of a label, before it is shortened
)

type point struct{ x, y int }

// box is a step, or without one the lane that a long edge takes through a row.
type box struct {
	step   *Step
	at     point // within its panel
	size   point
	groups []*panel
	above  []*box
	row    int
}

func (b *box) centre() int { return b.at.x + b.size.x/2 }

// panel is a list of steps laid out in rows, each below those that it waits for.
type panel struct {
	label   string
	size    point
	rows    [][]*box
	heights []int
}

func layOut(label string, steps []Step) *panel {
	p := &panel{label: label}
	edges := edgesOf(steps)
	boxes := make([]*box, len(steps))
	for i, row := range rowsOf(len(steps), edges) {
		boxes[i] = measure(&steps[i])
		p.add(boxes[i], row)
	}
	type laneKey struct{ from, row int }
	lanes := map[laneKey]*box{} // edges from one step share their lanes
	for _, e := range edges {
		from, to := boxes[e.from], boxes[e.to]
		if from.row >= to.row {
			continue // part of a cycle
		}
		for row := from.row + 1; row < to.row; row++ {
			key := laneKey{e.from, row}
			if lanes[key] == nil {
				lanes[key] = &box{above: []*box{from}}
				p.add(lanes[key], row)
			}
			from = lanes[key]
		}
		to.above = append(to.above, from)
	}
	p.place()
	return p
}

// rowsOf gives each step the length of the longest path that leads to it.
func rowsOf(n int, edges []edge) []int {
	before := make([][]int, n)
	for _, e := range edges {
		before[e.to] = append(before[e.to], e.from)
	}
	rows, seen := make([]int, n), make([]bool, n)
	var visit func(int) int
	visit = func(i int) int {
		if !seen[i] {
			seen[i] = true
			for _, from := range before[i] {
				rows[i] = max(rows[i], visit(from)+1)
			}
		}
		return rows[i]
	}
	for i := range rows {
		visit(i)
	}
	return rows
}

func measure(s *Step) *box {
	b := &box{step: s, size: point{max(textWidth(s.ID), textWidth(s.caption())) + 2*padding, headHeight}}
	across := padding
	for _, group := range s.Groups {
		p := layOut(group.Label, group.Steps)
		b.groups = append(b.groups, p)
		across += p.frame().x + padding
		b.size = point{max(b.size.x, across), max(b.size.y, headHeight+p.frame().y+padding)}
	}
	return b
}

// frame is the size of a group with its label and border.
func (p *panel) frame() point {
	return point{max(p.size.x, textWidth(p.label)) + 2*padding, p.top() + p.size.y + padding}
}

func (p *panel) top() int {
	if p.label == "" {
		return padding
	}
	return labelHeight
}

func (p *panel) add(b *box, row int) {
	for len(p.rows) <= row {
		p.rows, p.heights = append(p.rows, nil), append(p.heights, 0)
	}
	b.row = row
	p.rows[row] = append(p.rows[row], b)
	p.heights[row] = max(p.heights[row], b.size.y)
}

// place centres each row, with its boxes in the order of those above them, so
// that few edges cross.
func (p *panel) place() {
	for _, row := range p.rows {
		p.size.x = max(p.size.x, rowWidth(row))
	}
	y := 0
	for i, row := range p.rows {
		slices.SortStableFunc(row, func(a, b *box) int { return cmp.Compare(pull(a), pull(b)) })
		x := (p.size.x - rowWidth(row)) / 2
		for _, b := range row {
			b.at = point{x, y}
			x += b.size.x + gapX
		}
		p.size.y = y + p.heights[i]
		y = p.size.y + gapY
	}
}

func rowWidth(row []*box) int {
	total := -gapX
	for _, b := range row {
		total += b.size.x + gapX
	}
	return total
}

func pull(b *box) int {
	sum := 0
	for _, above := range b.above {
		sum += above.centre()
	}
	return sum / max(len(b.above), 1)
}

func shortened(text string) string {
	runes := []rune(printable(text))
	if len(runes) > maxColumns {
		runes = append(runes[:maxColumns-1], '…')
	}
	return string(runes)
}

func textWidth(text string) int {
	columns := 0
	for _, r := range shortened(text) {
		columns++
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			columns++
		}
	}
	return columns * charWidth
}
