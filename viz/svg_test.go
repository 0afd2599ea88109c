package viz

import (
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/layout"
	"github.com/layouttensor/layouttensor/tensor"
)

var update = flag.Bool("update", false, "rewrite the picture in the docs")

func drawn(t *testing.T, m layout.Mapping, options ...Option) node {
	svg, err := SVG(m, options...)
	require.NoError(t, err)
	return document(t, svg)
}

// stripOf returns what follows the heading of the memory strip, with a hole as "_".
func stripOf(picture node) string {
	var items []string
	shapes := picture.all("")
	start := slices.IndexFunc(shapes, func(n node) bool { return strings.HasPrefix(n.Text, "memory") })
	for _, n := range shapes[start+1:] {
		if n.attribute("fill") == "none" {
			items = append(items, "_")
		} else if n.Text != "" {
			items = append(items, n.Text)
		}
	}
	return strings.Join(items, " ")
}

// fills returns the colour under each text that stands on a rectangle.
func fills(picture node) map[string]string {
	under := map[string]string{}
	shapes := picture.all("")
	for i, n := range shapes[1:] {
		if shapes[i].XMLName.Local == "rect" && n.XMLName.Local == "text" {
			under[n.Text] = shapes[i].attribute("fill")
		}
	}
	return under
}

func TestTheStripShowsWhatLiesAtEachOffset(t *testing.T) {
	for text, want := range map[string]string{
		"(2,2):(1,2)":  "0 0,0 1 1,0 2 0,1 3 1,1",
		"(2,2):(-3,1)": "-3 1,0 -2 1,1 -1 _ 0 0,0 1 0,1",
		"(2,2):(1,1)":  "0 0,0 1 ×2 2 1,1",
		"(5,2):(0,1)":  "0 ×5 1 ×5",
		"2:9":          "0 0 1 _ 2 _ 3 _ 4 _ 5 _ 6 _ 7 _ 8 _ 9 1",
		"2:10":         "0 0 … 10 1",
		"():()":        "0",
	} {
		assert.Equal(t, want, stripOf(drawn(t, parsed(t, text))), text)
	}
}

func TestAnAbridgedStripClaimsNoHoles(t *testing.T) {
	strip := stripOf(drawn(t, parsed(t, "(2,100):(1,2)")))
	assert.Contains(t, strip, "15 1,7 … 184 0,92")
	assert.NotContains(t, stripOf(drawn(t, parsed(t, "((2,50)):((2,4))"))), "_")
	assert.Contains(t, stripOf(drawn(t, layout.RowMajor(32, 32))), "63 1,31 … 960 30,0")
}

func TestAnElementHasOneColourInTheGridAndTheStrip(t *testing.T) {
	l := parsed(t, "((2,2),(3,2)):((3,12),(1,6))")
	under := fills(drawn(t, l, ByTile(2, 3)))
	for row := range 4 {
		for column := range 6 {
			want := palette[row/2*2+column/3].fill
			assert.Equal(t, want, under[strconv.Itoa(l.Offset(row, column))])
			assert.Equal(t, want, under[fmt.Sprint(row, ",", column)])
		}
	}
}

func TestThreadsAndGroupsChooseTheColours(t *testing.T) {
	under := fills(drawn(t, layout.RowMajor(4, 4), ByThread(layout.ColMajor(2, 2))))
	assert.Equal(t, palette[1].fill, under["3,2"])
	assert.Equal(t, palette[1].fill, under["T1"])
	assert.Equal(t, palette[2].fill, under["2,3"])

	picture := drawn(t, layout.RowMajor(3), WithoutMemory(), ByGroup(func(at []int) int { return 33*at[0] - 1 }))
	assert.Equal(t, map[string]string{"0": idle.fill, "1": palette[0].fill, "2": palette[1].fill}, fills(picture))
	assert.NotContains(t, picture.texts("text"), "memory")
}

func TestNeighbouringTilesDifferInColour(t *testing.T) {
	for _, columns := range []int{2, 31, 32, 33, 64, math.MaxInt / 2} {
		group := byTile([]int{2, columns}, []int{1, 1})
		corner, _ := group([]int{0, columns - 1})
		left, _ := group([]int{0, columns - 2})
		below, _ := group([]int{1, columns - 1})
		assert.NotContains(t, []int{left, below}, corner, columns)
	}
}

func TestLabelsStayText(t *testing.T) {
	for label, want := range map[string]string{
		`</text><script>&"'`:     `</text><script>&"'`,
		`" onload="x`:            `" onload="x`,
		"]]>&lt;<!--":            "]]>&lt;<!--",
		"a\u202eb":               "a\ufffdb",
		"a\x00\x1b\uffff\xffb":   "a\ufffd\ufffd\ufffd\ufffdb",
		"two\r\nlines":           "two  lines",
		"%s é 行":                 "%s é 行",
		strings.Repeat("<", 200): strings.Repeat("<", maxLabel-1) + ellipsis,
	} {
		options := []Option{Title(label), Labels(func([]int) string { return label })}
		picture := drawn(t, layout.RowMajor(1), options...)
		assert.Contains(t, picture.texts("text"), want)
		assert.Equal(t, picture.texts("text")[0], picture.attribute("aria-label"))
		for _, n := range picture.all("") {
			assert.Contains(t, []string{"svg", "g", "rect", "text"}, n.XMLName.Local)
		}

		html, err := Table(tensor.Ones[float32](device.CPU(), 1), options...)
		require.NoError(t, err)
		page := document(t, html)
		assert.Equal(t, []string{want}, page.texts("td"))
		assert.Equal(t, picture.texts("text")[:1], page.texts("caption"))
		assert.Len(t, page.all(""), 6)

		text, err := Text(layout.RowMajor(1), options...)
		require.NoError(t, err)
		assert.Contains(t, text, "| "+want+" |")
	}
}

// luminance follows the definition in the Web Content Accessibility Guidelines.
func luminance(r, g, b uint8) float64 {
	linear := func(c uint8) float64 {
		x := float64(c) / 255
		if x <= 0.04045 {
			return x / 12.92
		}
		return math.Pow((x+0.055)/1.055, 2.4)
	}
	return 0.2126*linear(r) + 0.7152*linear(g) + 0.0722*linear(b)
}

func TestTextHasEnoughContrastAndColoursDiffer(t *testing.T) {
	channels := func(hex string) (r, g, b uint8) {
		_, err := fmt.Sscanf(hex, "#%02x%02x%02x", &r, &g, &b)
		require.NoError(t, err)
		return r, g, b
	}
	paints := append(palette[:], idle, paint{paper, faint})
	for i, p := range paints {
		a, b := luminance(channels(p.fill))+0.05, luminance(channels(p.text))+0.05
		assert.GreaterOrEqual(t, max(a/b, b/a), 4.5, p)
		for _, q := range paints[:i] {
			pr, pg, pb := channels(p.fill)
			qr, qg, qb := channels(q.fill)
			assert.Greater(t, math.Hypot(math.Hypot(float64(pr)-float64(qr), float64(pg)-float64(qg)), float64(pb)-float64(qb)), 20.0, "%v and %v", p, q)
		}
	}
}

func TestThePictureInTheDocsIsCurrent(t *testing.T) {
	const path = "../docs/tiled.svg"
	tiled, err := layout.Tiled([]int{4, 12}, []int{2, 4})
	require.NoError(t, err)
	want, err := SVG(tiled, ByTile(2, 4))
	require.NoError(t, err)
	want = "<!-- Generated by go generate ./viz. DO NOT EDIT. -->\n" + want
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
	}
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, want, string(got), "run go generate ./viz")
}
