package main

import (
	"cmp"
	"fmt"
	"image/color"
	"io"
	"os"
	"path/filepath"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	vgdraw "gonum.org/v1/plot/vg/draw"

	"github.com/layouttensor/layouttensor/interop/tensormat"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

const maxPoints = 4000

func scatter(found *analysis) (*plot.Plot, error) {
	shown := found.scores
	if n := shown.Dim(0); n > maxPoints {
		// A fixed step could miss whole groups, where the rows take turns.
		rows := ops.MulScalar(tensor.Rand[float64](shown.Device(), 3, maxPoints), float64(n))
		shown = ops.Take(shown, ops.Cast[int64](rows), 0)
	}
	scores, err := tensormat.Matrix(shown)
	if err != nil {
		return nil, err
	}
	points := make(plotter.XYs, shown.Dim(0))
	for i := range points {
		points[i] = plotter.XY{X: scores.At(i, 0), Y: scores.At(i, 1)}
	}
	dots, err := plotter.NewScatter(points)
	if err != nil {
		return nil, err
	}
	dots.GlyphStyle = vgdraw.GlyphStyle{Color: color.NRGBA{R: 30, G: 100, B: 180, A: 140}, Radius: 1.5, Shape: vgdraw.CircleGlyph{}}
	p := plot.New()
	p.Title.Text = fmt.Sprintf("%d of %d samples", len(points), found.scores.Dim(0))
	p.X.Label.Text = fmt.Sprintf("component 1 (%.1f%%)", found.share(0))
	p.Y.Label.Text = fmt.Sprintf("component 2 (%.1f%%)", found.share(1))
	p.Add(dots)
	return p, nil
}

// draw does without plot's Save, which empties the file before it looks at the extension.
func draw(out io.Writer, found *analysis, path string) error {
	p, err := scatter(found)
	if err != nil {
		return err
	}
	extension := strings.ToLower(filepath.Ext(cmp.Or(path, ".png")))
	picture, err := p.WriterTo(16*vg.Centimeter, 12*vg.Centimeter, strings.TrimPrefix(extension, "."))
	if err != nil {
		return fmt.Errorf("cannot draw %s: %w", path, err)
	}
	var file *os.File
	if path == "" {
		file, err = os.CreateTemp("", "pca-*.png")
	} else {
		file, err = os.Create(path)
	}
	if err != nil {
		return err
	}
	_, err = picture.WriteTo(file)
	if err := cmp.Or(err, file.Close()); err != nil {
		return err
	}
	fmt.Fprintln(out, "the picture is in", file.Name())
	return nil
}
