// Package fingerprint tells whether the Go source of a function is what cmd/ltgen compiled.
// The generator and the running program take the same sum over the tokens of the
// declarations that the function needs. So comments, formatting and the rest of a file
// do not count. It also tells what else the embedded files hold.
package fingerprint

import (
	"crypto/sha256"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"io"
	"maps"
	"net/url"
	"path"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// Format numbers what generated files rely on: the sum, the sites and the conventions of
// the PTX. Users commit those files, so a change needs a new number, and the old must go on working.
// Format 2 has those of format 1, and also checks at the start that it embeds only GPU code.
// Format 3 packs the PTX (see package stored), and has instances, blocks and helpers of other packages.
// Format 4 adds tile kernels (see package tilecode).
// Format 5 adds their instructions for images.
const Format = 5

// A function is written in the oldest format that has what it needs.
const (
	FormatWithoutTiles  = 3
	FormatWithoutImages = 4
)

// Files is the declarations of some source files of one package.
type Files struct {
	byName map[string][]text
}

// text is a declaration as tokens.
type text struct {
	keyword token.Token
	tokens  []word
	marks   []word
	file    string
	syntax  *ast.File
}

type word struct {
	text         string
	offset, line int
}

// Parse reads the contents of files, given by their names.
func Parse(sources map[string][]byte) (*Files, error) {
	files := &Files{byName: map[string][]text{}}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		positions := token.NewFileSet()
		syntax, err := parser.ParseFile(positions, name, sources[name], parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		file := positions.File(syntax.Package)
		tokens := scan(sources[name])
		for _, d := range Declarations(syntax) {
			from, to := tokenAt(tokens, file.Offset(d.From)), tokenAt(tokens, file.Offset(d.To))
			files.byName[d.Name] = append(files.byName[d.Name], text{d.Keyword, tokens[from:to], d.markTokens(), name, syntax})
		}
	}
	return files, nil
}

// scan leaves out what only depends on where the lines break, and the case of numbers, which gofmt changes.
func scan(source []byte) []word {
	file := token.NewFileSet().AddFile("", -1, len(source))
	var s scanner.Scanner
	s.Init(file, source, nil, 0)
	var tokens []word
	for {
		pos, kind, literal := s.Scan()
		switch kind {
		case token.EOF:
			return tokens
		case token.IDENT, token.CHAR, token.STRING:
		case token.INT, token.FLOAT, token.IMAG:
			literal = strings.ToLower(literal)
		case token.RPAREN, token.RBRACK, token.RBRACE:
			if last := len(tokens) - 1; last >= 0 && (tokens[last].text == "," || tokens[last].text == ";") {
				tokens = tokens[:last]
			}
			fallthrough
		default:
			literal = kind.String()
		}
		tokens = append(tokens, word{literal, file.Offset(pos), file.PositionFor(pos, false).Line})
	}
}

func tokenAt(tokens []word, offset int) int {
	return sort.Search(len(tokens), func(i int) bool { return tokens[i].offset >= offset })
}

// Sum hashes the declarations of the names. That a name has none counts too, as with a
// predeclared one. An import is named as the source names it, and also by its path where
// that does not end in the name.
func (f *Files) Sum(names []string) string {
	hash := sha256.New()
	for _, name := range names {
		fmt.Fprintf(hash, "name %s\n", name)
		for _, t := range f.byName[name] {
			t.write(hash, names)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

func (t text) write(w io.Writer, names []string) {
	if build := Constraint(t.syntax); build != nil {
		fmt.Fprintf(w, "build %s\n", build)
	}
	var imports []string
	for _, spec := range t.syntax.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		local := path.Base(imported)
		if spec.Name != nil {
			local = spec.Name.Name
		}
		mentioned := slices.ContainsFunc(t.tokens, func(w word) bool { return w.text == local })
		if local == "." || mentioned && slices.Contains(names, local) || local != imported && slices.Contains(names, imported) {
			imports = append(imports, local+" "+imported)
		}
	}
	slices.Sort(imports)
	fmt.Fprintf(w, "import %q\n%s\n", imports, t.keyword)
	for _, token := range t.tokens {
		fmt.Fprintf(w, "%d %s\n", len(token.text), token.text)
	}
}

// Site names the token at an offset in a declaration's file, in ASCII without spaces.
// It holds for as long as the sum does.
func (f *Files) Site(name string, offset int) string {
	return fmt.Sprintf("%s#%d", url.QueryEscape(name), tokenAt(f.byName[name][0].tokens, offset))
}

// SiteAt is a site in a file that cannot change.
func SiteAt(file string, line int) string { return url.QueryEscape(fmt.Sprint(file, ":", line)) }

// SiteIn is a site in the files of another package.
func SiteIn(path, site string) string { return url.QueryEscape(path) + "@" + site }

// CutPackage undoes SiteIn. The path is empty for any other site.
func CutPackage(site string) (path, rest string) {
	escaped, rest, found := strings.Cut(site, "@")
	if !found {
		return "", site
	}
	path, _ = url.QueryUnescape(escaped)
	return path, rest
}

// Where returns the file:line of a site, or the site itself if these files lack it.
func (f *Files) Where(site string) string {
	escaped, number, isToken := strings.Cut(site, "#")
	name, _ := url.QueryUnescape(escaped)
	if !isToken {
		return name
	}
	index, err := strconv.Atoi(number)
	found := f.byName[name]
	if err != nil || len(found) == 0 || index < 0 || index >= len(found[0].tokens) {
		return site
	}
	return fmt.Sprintf("%s:%d", found[0].file, found[0].tokens[index].line)
}
