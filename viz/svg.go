package viz

import "github.com/layouttensor/layouttensor/layout"

// SVG returns a layout as a grid of offsets, abridged as by [Text], above a strip of
// the memory that it spans. Each element has the same colour in both: by default, one
// for each row.
//
// The strip gives the coordinate that lies at each offset. An offset that no
// coordinate has is an empty outline, and one that three share reads ×3. A "…" stands for
// a long run of unused offsets, for the middle of a strip of more than 512, or for what
// an abridged grid leaves out.
func SVG(m layout.Mapping, options ...Option) (string, error) {
	s, err := layoutSheet("SVG", m, options)
	if err != nil {
		return "", err
	}
	var c canvas
	c.line(ink, s.title)
	if len(s.rows) == 0 {
		c.line(faint, noElements)
		return c.svg(s.title), nil
	}
	c.grid(s)
	if !s.withoutMemory {
		c.height += lineHeight
		c.strip(s)
	}
	return c.svg(s.title), nil
}

// cellWidth returns the width of a cell that holds text of the given width.
func cellWidth(text int) int { return max(text+10, cellHeight) }

func (c *canvas) grid(s *sheet) {
	margin, characters := s.widths(func(e *cell) int { return length(e.text, e.groupName) })
	b := box{y: c.height, width: cellWidth(normal.width(characters)), height: cellHeight}
	if s.elements[0].groupName != "" {
		b.height += lineHeight - 4
	}
	left := 0
	if margin > 0 {
		left = small.width(margin) + 6
	}
	for x, heading := range s.headings {
		c.centre(box{left + x*b.width, b.y, b.width, lineHeight}, small, faint, heading)
	}
	for _, r := range s.rows {
		if r.newMatrix {
			c.height += lineHeight / 2
		}
		b.y = c.height
		c.centre(box{0, b.y, left, b.height}, small, faint, r.heading)
		for x, e := range r.cells {
			b.x = left + x*b.width
			c.cell(b, e)
		}
	}
}

func (c *canvas) cell(b box, e *cell) {
	if e.skipped {
		c.centre(b, normal, faint, e.text)
		return
	}
	p := paintOf(e.group)
	c.fill(b, p.fill)
	c.centre(box{b.x, b.y + 2, b.width, lineHeight}, small, p.text, e.groupName)
	c.centre(box{b.x, b.y + b.height - cellHeight, b.width, cellHeight}, normal, p.text, e.text)
}
