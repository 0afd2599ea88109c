package layout

import (
	"strconv"
	"strings"
)

// maxText is far more than the longest layout needs.
const maxText = 4096

// String returns the layout as shape:strides, the form that [Parse] reads.
func (l Layout) String() string {
	var shape, strides []byte
	next, last := 0, '('
	for _, c := range l.spelled() {
		if c != ')' && last != '(' {
			shape, strides = append(shape, ','), append(strides, ',')
		}
		if c == '.' {
			shape = strconv.AppendInt(shape, int64(l.leaves[next].size), 10)
			strides = strconv.AppendInt(strides, int64(l.leaves[next].stride), 10)
			next++
		} else {
			shape, strides = append(shape, byte(c)), append(strides, byte(c))
		}
		last = c
	}
	return string(shape) + ":" + string(strides)
}

// Parse reads a layout written as shape:strides, such as "8:1", "(4,3):(3,1)" or
// "(4,(2,3)):(2,(1,8))". Spaces and a comma at the end of a tuple are allowed.
// Text longer than 4096 bytes is refused.
func Parse(s string) (Layout, error) {
	if len(s) > maxText {
		return Layout{}, invalid("%d bytes of text, and the limit is %d", len(s), maxText)
	}
	p := parser{text: s}
	sizes, nesting := p.side()
	if !p.accept(':') {
		p.expected("':'")
	}
	strides, strideNesting := p.side()
	if p.skipSpace(); p.at < len(s) {
		p.expected("the end")
	}
	switch {
	case p.err != nil:
		return Layout{}, p.err
	case nesting != strideNesting:
		return Layout{}, invalid("the shape and the strides of %s nest differently", quoted(s))
	}
	leaves := make([]leaf, len(sizes))
	for i := range leaves {
		leaves[i] = leaf{sizes[i], strides[i]}
	}
	return build(leaves, nesting)
}

// A parser keeps its first error, and reads nothing after it.
type parser struct {
	text    string
	at      int
	numbers []int
	nesting tree
	err     error
}

// side reads the shape or the strides.
func (p *parser) side() ([]int, tree) {
	p.numbers, p.nesting = nil, ""
	p.mode(0)
	return p.numbers, p.nesting
}

func (p *parser) mode(depth int) {
	if !p.accept('(') {
		p.number()
		return
	}
	if depth == MaxDepth {
		p.err = invalid("nested deeper than %d", MaxDepth)
		return
	}
	p.nesting += "("
	closed := depth == 0 && p.accept(')')
	for !closed && p.err == nil {
		p.mode(depth + 1)
		comma := p.accept(',')
		if closed = p.accept(')'); !closed && !comma {
			p.expected("',' or ')'")
		}
	}
	p.nesting += ")"
}

func (p *parser) number() {
	rest := p.text[p.at:]
	length := len(rest) - len(strings.TrimLeft(rest, "-0123456789"))
	n, err := strconv.Atoi(rest[:length])
	if err != nil {
		p.expected("'(' or an integer that fits an int")
		return
	}
	p.at += length
	p.numbers = append(p.numbers, n)
	p.nesting += "."
}

func (p *parser) accept(c byte) bool {
	p.skipSpace()
	if p.err != nil || p.at == len(p.text) || p.text[p.at] != c {
		return false
	}
	p.at++
	return true
}

func (p *parser) skipSpace() {
	p.at = len(p.text) - len(strings.TrimLeft(p.text[p.at:], " \t\r\n"))
}

func (p *parser) expected(what string) {
	if p.err == nil {
		p.err = invalid("expected %s at byte %d of %s", what, p.at, quoted(p.text))
	}
}

// quoted keeps an error short, however long the text.
func quoted(text string) string {
	const shown = 80
	if len(text) > shown {
		return strconv.Quote(text[:shown]) + "..."
	}
	return strconv.Quote(text)
}
