package notebook

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"html/template"
	"image/png"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/layouttensor/layouttensor/explain"
	"github.com/layouttensor/layouttensor/layout"
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/viz"
)

// maxLines is the tallest grid that is printed.
const maxLines = 40

const onlyOnThePage = "(-html FILE shows a picture here.)"

// Draw adds a layout: as SVG on the page, and in print as text, if that fits.
func (n *Notebook) Draw(m layout.Mapping, options ...viz.Option) {
	text, err := viz.Text(m, options...)
	n.fail(err)
	lines := strings.Split(text, "\n")
	if len(lines) > maxLines || slices.ContainsFunc(lines, func(line string) bool { return utf8.RuneCountInString(line) > lineWidth }) {
		text = onlyOnThePage
	}
	svg, err := viz.SVG(m, options...)
	n.fail(err)
	n.add(text, block{Markup: template.HTML(svg)})
}

// DrawGrid adds a grid whose cells stand for something else than offsets. The function
// gives each cell's text and colour, which is grey if it is negative.
func (n *Notebook) DrawGrid(title string, shape []int, cell func(at []int) (text string, colour int)) {
	n.Draw(layout.RowMajor(shape...), viz.Title(title), viz.WithoutMemory(),
		viz.Labels(func(at []int) string { text, _ := cell(at); return text }),
		viz.ByGroup(func(at []int) int { _, colour := cell(at); return colour }))
}

// Table adds a tensor's elements.
func (n *Notebook) Table(title string, t *tensor.Tensor[float32], options ...viz.Option) {
	html, err := viz.Table(t, append(options, viz.Title(title))...)
	n.fail(err)
	n.add(fmt.Sprintf("%s\n%v", title, t), block{Markup: template.HTML(html)})
}

// Heatmap adds a tensor's heat map to the page.
func (n *Notebook) Heatmap(caption string, t *tensor.Tensor[float32]) {
	picture, err := viz.Heatmap(t)
	var file bytes.Buffer
	if err == nil {
		err = png.Encode(&file, picture)
	}
	n.fail(err)
	n.add(onlyOnThePage, block{Caption: caption, Image: template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes()))})
}

// Launches shows and returns the launches that op plans on an H100, for a row-major
// tensor of the given shape.
func (n *Notebook) Launches(op func(a *tensor.Tensor[float32]) error, shape ...int) ([]explain.Launch, error) {
	gpu := explain.GPU()
	a := tensor.Zeros[float32](gpu, shape...)
	launches, err := explain.Launches(gpu, func() error { return op(a) })
	for _, launch := range launches {
		n.Show("%v", launch)
	}
	if !n.explainedAxes {
		n.explainedAxes = true
		n.Say("(A launch lists its axes, and each operand's strides, from the innermost loop outwards.)")
	}
	return launches, err
}
