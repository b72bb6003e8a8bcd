package diagram

import (
	"cmp"
	"fmt"
	"html"
	"strings"
)

const ink, faint = "#1f2328", "#57606a"

// SVG draws g as an image that stands alone or inside an HTML page. It has no
// script, style sheet or id, so it needs nothing of the page's security policy.
// A page may restyle it by its classes, and by each step's data-status; data-step
// is the step's full id.
func SVG(g Graph) string {
	root := layOut("", g.Steps)
	size := point{root.size.x + 2*padding, root.size.y + 2*padding}
	var c canvas
	c.line(`<svg xmlns="http://www.w3.org/2000/svg" role="img" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="ui-monospace, Menlo, Consolas, monospace" font-size="13">`, size.x, size.y)
	c.line(`<title>%s</title>`, escaped(cmp.Or(g.Title, "workflow")))
	c.rect("paper", point{}, size, plain.fill, "none")
	c.panel(root, point{padding, padding}, "")
	c.line(`</svg>`)
	return c.String()
}

func escaped(text string) string { return html.EscapeString(printable(text)) }

type canvas struct{ strings.Builder }

func (c *canvas) line(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

func (c *canvas) rect(class string, at, size point, fill, stroke string) {
	c.line(`<rect class="%s" x="%d" y="%d" width="%d" height="%d" rx="6" fill="%s" stroke="%s"/>`,
		class, at.x, at.y, size.x, size.y, fill, stroke)
}

func (c *canvas) text(class string, at point, colour, text string) {
	if text != "" {
		c.line(`<text class="%s" x="%d" y="%d" text-anchor="middle" fill="%s">%s</text>`,
			class, at.x, at.y, colour, html.EscapeString(shortened(text)))
	}
}

// panel draws steps whose full ids begin with prefix.
func (c *canvas) panel(p *panel, origin point, prefix string) {
	for _, row := range p.rows {
		for _, b := range row {
			for _, above := range b.above {
				c.edge(above, b, origin)
			}
			if b.step != nil {
				c.step(b, point{origin.x + b.at.x, origin.y + b.at.y}, prefix+b.step.ID)
			}
		}
	}
}

// edge runs straight down to the end of its row, and bends only in the gap.
func (c *canvas) edge(from, to *box, origin point) {
	start := point{origin.x + from.centre(), origin.y + from.at.y + from.size.y}
	end := point{origin.x + to.centre(), origin.y + to.at.y}
	const arrow = 6
	c.line(`<path class="edge" d="M%d %dV%dC%[1]d %[4]d %[5]d %[4]d %[5]d %[6]dV%[7]d" fill="none" stroke="%[8]s"/>`,
		start.x, start.y, end.y-gapY, end.y-(gapY+arrow)/2, end.x, end.y-arrow, end.y, faint)
	if to.step != nil {
		c.line(`<path class="arrow" d="M%d %dl-4 -%dh8z" fill="%s"/>`, end.x, end.y, arrow, faint)
	}
}

func (c *canvas) step(b *box, at point, fullID string) {
	s, middle := b.step, at.x+b.size.x/2
	c.line(`<g class="step" data-step="%s" data-status="%s"><title>%s</title>`,
		escaped(fullID), escaped(s.Status), escaped(strings.TrimSpace(s.ID+" "+s.caption())))
	c.rect("box", at, b.size, s.look().fill, s.look().stroke)
	c.text("name", point{middle, at.y + 20}, ink, s.ID)
	c.text("caption", point{middle, at.y + 38}, faint, s.caption())
	across := -padding
	for _, p := range b.groups {
		across += p.frame().x + padding
	}
	corner := point{middle - across/2, at.y + headHeight}
	for _, p := range b.groups {
		frame := p.frame()
		c.rect("group", corner, frame, plain.fill, "#d0d7de")
		c.text("label", point{corner.x + frame.x/2, corner.y + 15}, faint, p.label)
		c.panel(p, point{corner.x + (frame.x-p.size.x)/2, corner.y + p.top()}, fullID+"."+p.label+".")
		corner.x += frame.x + padding
	}
	c.line(`</g>`)
}
