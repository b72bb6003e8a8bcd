package main

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// A chart brings its own background, as a page's theme need not be the system's.
const chartStyle = `<style>
svg{--paper:#fff;--ink:#1f2328;--faint:#59636e;--grid:#d8dee4;--bar:#6cb0f5;--miss:#f0925a;font:12px system-ui,sans-serif}
@media(prefers-color-scheme:dark){svg{--paper:#0d1117;--ink:#e6edf3;--faint:#9198a1;--grid:#30363d;--bar:#1f6feb;--miss:#c2571a}}
text{fill:var(--ink)}.faint{fill:var(--faint)}.end{text-anchor:end}.middle{text-anchor:middle}
.paper{fill:var(--paper)}.bar{fill:var(--bar)}.miss{fill:var(--miss)}
path{fill:none;stroke:var(--ink)}.grid{stroke:var(--grid)}.even{stroke:var(--faint)}.floor{stroke-width:2.5}.goal{fill:var(--paper)}
</style>
`

const (
	chartWidth          = 800
	plotLeft, plotRight = 380, 730
	plotTop, rowHeight  = 62, 20
)

// chart draws ratios as bars on a logarithmic scale: those with a floor or a
// goal, if the section has any. It returns "" for fewer than two.
func chart(title string, pairs []pair) string {
	aimless := func(p pair) bool { return p.floor == 0 && p.goal == 0 }
	aimed := slices.DeleteFunc(slices.Clone(pairs), aimless)
	if len(aimed) == 0 {
		aimed = slices.DeleteFunc(slices.Clone(pairs), func(p pair) bool { return p.peer == "" })
	}
	if len(aimed) < 2 {
		return ""
	}
	least, most := 1.0, 1.0
	for _, p := range aimed {
		for _, ratio := range []float64{p.ratio.Lo, p.ratio.Hi, p.floor, p.goal} {
			if ratio > 0 {
				least, most = min(least, ratio), max(most, ratio)
			}
		}
	}
	least, most = least/1.2, most*1.2
	x := func(ratio float64) float64 {
		return plotLeft + (plotRight-plotLeft)*math.Log(ratio/least)/math.Log(most/least)
	}

	var c canvas
	bottom := plotTop + rowHeight*len(aimed)
	c.add(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">`, chartWidth, bottom+28)
	c.add(`<title>%s</title>%s<rect class="paper" width="100%%" height="100%%" rx="6"/>`, html.EscapeString(title), chartStyle)
	c.add(`<text x="12" y="22"><tspan font-weight="600">%s</tspan><tspan class="faint" dx="8">the other side's time over ours; right of 1× we are faster</tspan></text>`, html.EscapeString(title))
	c.legend(!aimless(aimed[0]))
	for _, tick := range ticks(least, most) {
		class := "grid"
		if tick == 1 {
			class = "even"
		}
		c.add(`<path class="%s" d="M%.1f %dV%d"/><text class="faint middle" x="%.1[2]f" y="%[5]d">%s</text>`, class, x(tick), plotTop, bottom, bottom+16, times(tick))
	}
	for i, p := range aimed {
		y, class := plotTop+rowHeight*i+rowHeight/2, "bar"
		if p.misses(p.floor) {
			class = "miss"
		}
		c.add(`<text class="end" x="%d" y="%d">%s <tspan class="faint">vs %s</tspan></text>`, plotLeft-8, y+4, html.EscapeString(label(p.name)), html.EscapeString(p.peerLabel()))
		c.bar(class, x(1), x(p.ratio.Center), y)
		c.interval(x(p.ratio.Lo), x(p.ratio.Hi), y)
		if p.floor > 0 {
			c.floor(x(p.floor), y)
		}
		if p.goal > 0 {
			c.goal(x(p.goal), y)
		}
		c.add(`<text class="end" x="%d" y="%d">%s</text>`, chartWidth-12, y+4, times(p.ratio.Center))
	}
	c.add(`</svg>`)
	return c.String()
}

func ticks(least, most float64) (all []float64) {
	steps := []float64{1, 2, 5}
	if most/least > 1000 {
		steps = steps[:1]
	}
	for power := math.Floor(math.Log10(least)); power <= math.Log10(most); power++ {
		for _, step := range steps {
			if tick := step * math.Pow(10, power); least <= tick && tick <= most {
				all = append(all, tick)
			}
		}
	}
	return all
}

type canvas struct{ strings.Builder }

func (c *canvas) add(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

func (c *canvas) bar(class string, from, to float64, y int) {
	c.add(`<rect class="%s" x="%.1f" y="%d" width="%.1f" height="12"/>`, class, min(from, to), y-6, max(math.Abs(to-from), 1))
}

func (c *canvas) interval(from, to float64, y int) {
	c.add(`<path d="M%.1f %dv6m0-3H%.1fm0-3v6"/>`, from, y-3, to)
}

func (c *canvas) floor(x float64, y int) { c.add(`<path class="floor" d="M%.1f %dv16"/>`, x, y-8) }

func (c *canvas) goal(x float64, y int) {
	c.add(`<path class="goal" d="M%.1f %dl4 4-4 4-4-4z"/>`, x, y-4)
}

func (c *canvas) legend(targets bool) {
	const y = 43
	caption := func(x int, text string) { c.add(`<text class="faint" x="%d" y="%d">%s</text>`, x, y+4, text) }
	c.bar("bar", 12, 30, y)
	caption(36, "median")
	c.interval(100, 118, y)
	caption(124, "95% interval")
	if targets {
		c.floor(222, y)
		caption(230, "floor")
		c.goal(282, y)
		caption(292, "goal")
		c.bar("miss", 338, 356, y)
		caption(362, "under its floor")
	}
}
