package layout

import "strings"

// A tree is the nesting of a layout, with a dot for each leaf: the tree of
// (4,(2,3)):(2,(1,8)) is "(.(..))".
type tree string

// flat stands for any tree without nesting, so that common layouts build none.
const flat tree = ""

func (t tree) leaves() int { return strings.Count(string(t), ".") }

// end returns where the mode that starts at start ends.
func (t tree) end(start int) int {
	depth := 0
	for i := start; ; i++ {
		switch t[i] {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth == 0 {
			return i + 1
		}
	}
}

func (t tree) rank() int {
	rank := 0
	for at := 1; t[at] != ')'; at = t.end(at) {
		rank++
	}
	return rank
}

// mode returns top-level mode i and the index of its first leaf.
func (t tree) mode(i int) (sub tree, firstLeaf int) {
	at := 1
	for range i {
		at = t.end(at)
	}
	return t[at:t.end(at)], t[:at].leaves()
}

func (t tree) depth() int {
	depth, deepest := 0, 0
	for _, c := range t {
		switch c {
		case '(':
			depth++
			deepest = max(deepest, depth)
		case ')':
			depth--
		}
	}
	return deepest
}

// simplified returns flat where that prints the same.
func (t tree) simplified() tree {
	if t != "(.)" && t.depth() <= 1 {
		return flat
	}
	return t
}

// canonical drops the parentheses around single leaves.
func (t tree) canonical() tree {
	for strings.Contains(string(t), "(.)") {
		t = tree(strings.ReplaceAll(string(t), "(.)", "."))
	}
	return t.simplified()
}
