package viz

import (
	"fmt"
	"html"
	"strings"
)

// Sizes in pixels.
const (
	pagePadding = 12
	cellHeight  = 26
	lineHeight  = 14
)

// A font is a size of monospaced type, and the most that a character advances in it.
type font struct {
	size    int
	advance float64
}

var (
	normal = font{13, 7.9}
	small  = font{10, 6.1}
)

func (f font) width(characters int) int { return int(float64(characters)*f.advance) + 1 }

// A canvas collects the shapes of an SVG, and grows to hold them. It uses no ids and no
// style sheet, which would clash with those of other pictures on a page.
type canvas struct {
	body          strings.Builder
	width, height int
}

type box struct{ x, y, width, height int }

func (c *canvas) hold(right, bottom int) {
	c.width, c.height = max(c.width, right), max(c.height, bottom)
}

// rect leaves a pixel of paper on each side.
func (c *canvas) rect(b box, attributes string) {
	c.hold(b.x+b.width, b.y+b.height)
	fmt.Fprintf(&c.body, `<rect x="%d" y="%d" width="%d" height="%d" %s/>`+"\n", b.x+1, b.y+1, b.width-2, b.height-2, attributes)
}

func (c *canvas) fill(b box, colour string) { c.rect(b, `fill="`+colour+`"`) }

// centre writes text in the middle of a box.
func (c *canvas) centre(b box, f font, colour, text string) {
	if text == "" {
		return
	}
	c.hold(b.x+b.width, b.y+b.height)
	baseline := b.y + b.height/2 + f.size*3/8
	fmt.Fprintf(&c.body, `<text x="%d" y="%d" font-size="%d" fill="%s">%s</text>`+"\n", b.x+b.width/2, baseline, f.size, colour, html.EscapeString(text))
}

// line writes text at the left, below all else.
func (c *canvas) line(colour, text string) {
	if text == "" {
		return
	}
	baseline := c.height + normal.size
	c.hold(normal.width(length(text)), c.height+normal.size+lineHeight/2)
	fmt.Fprintf(&c.body, `<text x="0" y="%d" font-size="%d" fill="%s" text-anchor="start">%s</text>`+"\n", baseline, normal.size, colour, html.EscapeString(text))
}

// svg puts the picture on paper of its own, so that it is legible on any background.
func (c *canvas) svg(description string) string {
	const frame = `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" aria-label="%[3]s">
<rect width="%[1]d" height="%[2]d" rx="6" fill="%[4]s"/>
<g transform="translate(%[5]d %[5]d)" font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace" text-anchor="middle">
%[6]s</g>
</svg>
`
	return fmt.Sprintf(frame, c.width+2*pagePadding, c.height+2*pagePadding, html.EscapeString(description), paper, pagePadding, &c.body)
}
