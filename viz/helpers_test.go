package viz

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/layout"
)

func parsed(t *testing.T, text string) layout.Layout {
	l, err := layout.Parse(text)
	require.NoError(t, err)
	return l
}

// A node is an element of a document.
type node struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Text       string     `xml:",chardata"`
	Children   []node     `xml:",any"`
}

func document(t *testing.T, markup string) (root node) {
	require.NoError(t, xml.Unmarshal([]byte(markup), &root))
	return root
}

func (n node) attribute(name string) string {
	for _, a := range n.Attributes {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// all returns the elements with a tag, or every element if that is empty.
func (n node) all(tag string) (found []node) {
	if tag == "" || n.XMLName.Local == tag {
		found = append(found, n)
	}
	for _, child := range n.Children {
		found = append(found, child.all(tag)...)
	}
	return found
}

func (n node) texts(tag string) (texts []string) {
	for _, found := range n.all(tag) {
		texts = append(texts, strings.TrimSpace(found.Text))
	}
	return texts
}
