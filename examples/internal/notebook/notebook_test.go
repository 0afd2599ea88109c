package notebook

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/layout"
	"github.com/layouttensor/layouttensor/tensor"
)

func TestAStoryIsPrintedAndEscaped(t *testing.T) {
	var out strings.Builder
	page, err := Story{"a < b", []Step{{"First", func(n *Notebook) error {
		n.Say("If `i < %d`, go on.", 3)
		n.Show("x && y")
		n.Draw(layout.RowMajor(64))
		return nil
	}}}}.Tell(&out, device.CPU())
	require.NoError(t, err)
	assert.Equal(t, "# a < b\n\n## 1. First\n\nIf `i < 3`, go on.\n\nx && y\n\n"+onlyOnThePage+"\n\n", out.String())
	assert.Contains(t, string(page), "<h1>a &lt; b</h1>\n<h2>1. First</h2>\n<p>If <code>i &lt; 3</code>, go on.</p>\n<pre>x &amp;&amp; y</pre>\n<figure><svg ")
}

func TestAFailedPictureEndsTheStory(t *testing.T) {
	page, err := Story{Steps: []Step{{"First", func(n *Notebook) error {
		n.Heatmap("", nil)
		return nil
	}}}}.Tell(io.Discard, device.CPU())
	require.ErrorIs(t, err, tensor.ErrNil)
	assert.Nil(t, page)
}
