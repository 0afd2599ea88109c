package gocode

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// To the assembler a mark is a comment, so code with one that this release does not know would
// run, and mean something else.

var (
	marks     = []string{MarkIn, MarkResult, MarkOut, MarkStride, MarkAxis, markCheck, markRecord, markTag, markFact, markMeeting}
	summaries = []string{"parameter", "site", "shared", "table"}
	classes   = []Class{Layout, Index, Panic, Shape, Scattered}
)

// cutHead parts the lines that describe a module from its code. They quote the user's text, which may look like a mark.
func cutHead(text string) (head, code string) {
	at := max(strings.Index(text, "\n.version "), 0)
	return text[:at], text[at:]
}

// unknownLine returns the first line of a module whose meaning this release does not know, or "".
func unknownLine(text string) string {
	head, code := cutHead(text)
	for line := range strings.Lines(head) {
		if strings.TrimSpace(line) == tilesLine {
			continue
		}
		var summary string
		var class Class
		_, err := fmt.Sscanf(line, "// %s %s", &summary, &class)
		if err != nil || !slices.Contains(summaries, summary) || summary == "site" && !slices.Contains(classes, class) {
			return strings.TrimSpace(line)
		}
	}
	for line := range strings.Lines(code) {
		if !isKnown(strings.TrimSpace(line)) {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

// isKnownOfTiles takes an opcode without its "tile.".
func isKnownOfTiles(opcode string) bool {
	parts := strings.Split(opcode, ".")
	if len(parts) != 3 || !slices.Contains([]string{"load", "store", "loadwindows", "storepixels", "dot", "cast", "map", "reduce"}, parts[0]) {
		return slices.Contains([]string{"element", "row", "column", "yield"}, opcode)
	}
	for kind := range dtype.Count {
		if kind.String() == parts[1] {
			return true
		}
	}
	return false
}

func isKnown(line string) bool {
	if rest, ofTiles := strings.CutPrefix(line, "tile."); ofTiles {
		opcode, _, _ := strings.Cut(rest, " ")
		return isKnownOfTiles(opcode) && !strings.Contains(rest, "//")
	}
	if _, comment, marked := strings.Cut(line, "; // "); marked {
		mark, about, _ := strings.Cut(comment, " ")
		if mark == markFact {
			_, err := parseFact(about)
			return err == nil
		}
		return slices.Contains(marks, mark)
	}
	if _, capability, chooses := strings.Cut(line, strings.TrimPrefix(fromLine, "\t")); chooses {
		_, err := strconv.Atoi(capability)
		return err == nil
	}
	target, isTarget := strings.CutPrefix(line, ".target ")
	return !isTarget || target == "sm_75"
}
