package diagram

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math"
	"strconv"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomono"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
	"golang.org/x/image/vector"
)

// Models refuse larger images.
const maxSide, maxPixels = 8000, 16 << 20

// PNG draws g as [SVG] does. The font has Latin, Greek and Cyrillic letters.
func PNG(g Graph) ([]byte, error) {
	root := layOut("", g.Steps)
	size := point{root.size.x + 2*padding, root.size.y + 2*padding}
	if max(size.x, size.y) > maxSide || size.x*size.y > maxPixels {
		return nil, fmt.Errorf("the image would be %d by %d pixels, which is too large to read; "+
			"use a format that is text", size.x, size.y)
	}
	b := bitmap{scale: 1}
	if max(size.x, size.y) <= 1000 { // sharper, while it costs little
		b.scale = 2
	}
	mono, err := opentype.Parse(gomono.TTF)
	if err != nil {
		return nil, err
	}
	b.face, err = opentype.NewFace(mono, &opentype.FaceOptions{Size: float64(13 * b.scale), DPI: 72})
	if err != nil {
		return nil, err
	}
	b.image = image.NewRGBA(image.Rect(0, 0, size.x*b.scale, size.y*b.scale))
	b.fill(point{}, size, plain.fill)
	b.panel(root, point{padding, padding})
	var out bytes.Buffer
	err = png.Encode(&out, b.image)
	return out.Bytes(), err
}

// A bitmap takes the layout's pixels, and draws scale by scale for each.
type bitmap struct {
	image  *image.RGBA
	scale  int
	face   font.Face
	shapes vector.Rasterizer
}

func paint(hex string) *image.Uniform {
	rgb, _ := strconv.ParseUint(hex[1:], 16, 32) // one of this package's constants
	return image.NewUniform(color.RGBA{uint8(rgb >> 16), uint8(rgb >> 8), uint8(rgb), 255})
}

func (b *bitmap) fill(at, size point, colour string) {
	area := image.Rect(at.x*b.scale, at.y*b.scale, (at.x+size.x)*b.scale, (at.y+size.y)*b.scale)
	draw.Draw(b.image, area, paint(colour), image.Point{}, draw.Src)
}

func (b *bitmap) frame(at, size point, fill, stroke string) {
	b.fill(at, size, stroke)
	b.fill(point{at.x + 1, at.y + 1}, point{size.x - 2, size.y - 2}, fill)
}

func (b *bitmap) write(middle point, colour, text string) {
	text = shortened(text)
	pen := font.Drawer{Dst: b.image, Src: paint(colour), Face: b.face, Dot: fixed.P(middle.x*b.scale, middle.y*b.scale)}
	pen.Dot.X -= pen.MeasureString(text) / 2
	pen.DrawString(text)
}

type spot struct{ x, y float64 }

func (b *bitmap) polygon(corners ...spot) {
	var area image.Rectangle
	scale := float64(b.scale)
	for _, c := range corners {
		x, y := int(c.x*scale), int(c.y*scale)
		area = area.Union(image.Rect(x, y, x+1, y+1))
	}
	b.shapes.Reset(area.Dx(), area.Dy())
	to := b.shapes.MoveTo
	for _, c := range corners {
		to(float32(c.x*scale)-float32(area.Min.X), float32(c.y*scale)-float32(area.Min.Y))
		to = b.shapes.LineTo
	}
	b.shapes.ClosePath()
	b.shapes.Draw(b.image, area, paint(faint), image.Point{})
}

// stroke draws a line one pixel wide.
func (b *bitmap) stroke(from, to spot) {
	if length := math.Hypot(to.x-from.x, to.y-from.y); length > 0 {
		dx, dy := (to.y-from.y)/length/2, (from.x-to.x)/length/2
		b.polygon(spot{from.x + dx, from.y + dy},
			spot{to.x + dx, to.y + dy}, spot{to.x - dx, to.y - dy}, spot{from.x - dx, from.y - dy})
	}
}

func (b *bitmap) panel(p *panel, origin point) {
	place := func(of *box, down int) spot {
		return spot{float64(origin.x + of.centre()), float64(origin.y + of.at.y + down)}
	}
	for _, row := range p.rows {
		for _, to := range row {
			for _, from := range to.above {
				b.edge(place(from, from.size.y), place(to, 0), to.step != nil)
			}
			if to.step != nil {
				b.step(to, point{origin.x + to.at.x, origin.y + to.at.y})
			}
		}
	}
}

// edge runs straight down to the end of its row, and bends only in the gap.
func (b *bitmap) edge(start, end spot, pointed bool) {
	const arrow, pieces = 6, 24
	last := start
	for i := range pieces + 1 {
		t := float64(i) / pieces
		across, down := t*t*(3-2*t), 1.5*t*(1-t)+t*t*t // a cubic Bézier curve with both handles halfway down
		next := spot{start.x + (end.x-start.x)*across, end.y - gapY + (gapY-arrow)*down}
		b.stroke(last, next)
		last = next
	}
	b.stroke(last, end)
	if pointed {
		b.polygon(end, spot{end.x - 4, end.y - arrow}, spot{end.x + 4, end.y - arrow})
	}
}

func (b *bitmap) step(of *box, at point) {
	look, middle := of.step.look(), at.x+of.size.x/2
	b.frame(at, of.size, look.fill, look.stroke)
	b.write(point{middle, at.y + 20}, ink, of.step.ID)
	b.write(point{middle, at.y + 38}, faint, of.step.caption())
	left := middle + padding/2
	for _, group := range of.groups {
		left -= (group.frame().x + padding) / 2
	}
	for _, group := range of.groups {
		size, top := group.frame(), at.y+headHeight
		b.frame(point{left, top}, size, plain.fill, "#d0d7de")
		b.write(point{left + size.x/2, top + 15}, faint, group.label)
		b.panel(group, point{left + (size.x-group.size.x)/2, top + group.top()})
		left += size.x + padding
	}
}
