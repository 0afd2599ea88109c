package tilecode

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// Parse reads and checks a module, whose code for other capabilities is gone or is comments.
func Parse(module string) (*Program, error) {
	_, rest, _ := strings.Cut(module, "\n.address_size 64\n")
	needs, rest, _ := strings.Cut(rest, ".visible .entry ")
	_, body, found := strings.Cut(rest, "\n{\n")
	if !found {
		return nil, errors.New("the module has no kernel")
	}
	p := &Program{Needs: needs, Types: map[string]Type{}}
	body = strings.TrimSuffix(body, "}\n")
	if at := strings.Index(body, "\n$Lfault"); at >= 0 {
		body, p.Reports = body[:at+1], body[at+1:]
	}
	for rest := statements(body); len(rest) > 0; {
		i, err := parseInstruction(rest[0])
		text := strings.TrimSpace(rest[0])
		if rest = rest[1:]; err == nil && (i.Op == Map || i.Op == Reduce) {
			i.Function, err = parseFunction(rest)
			rest = rest[len(i.Function):]
		}
		if err != nil {
			return nil, fmt.Errorf("%q: %w", text, err)
		}
		p.Code = append(p.Code, i)
	}
	if err := p.findMoves(); err != nil {
		return nil, err
	}
	p.findRuns()
	return p, p.check()
}

// statements cuts code into lines, but keeps those between braces together.
func statements(code string) (all []string) {
	var statement strings.Builder
	depth := 0
	for line := range strings.Lines(code) {
		uncommented, _, _ := strings.Cut(line, "//")
		if strings.TrimSpace(uncommented) == "" {
			continue
		}
		statement.WriteString(line)
		if depth += strings.Count(uncommented, "{") - strings.Count(uncommented, "}"); depth == 0 {
			all = append(all, statement.String())
			statement.Reset()
		}
	}
	return all
}

// split returns the parts of a statement of one line. A guard ends in a space.
func split(statement string) (guard, opcode string, operands []string) {
	statement, _, _ = strings.Cut(strings.TrimSpace(statement), ";")
	if strings.HasPrefix(statement, "@") {
		guard, statement, _ = strings.Cut(statement, " ")
		guard += " "
	}
	opcode, statement, found := strings.Cut(statement, " ")
	if found {
		operands = strings.Split(statement, ", ")
	}
	return guard, opcode, operands
}

// register also finds local memory, which counts as one register named local.
var register = regexp.MustCompile(`%[qwx]\d+|%ctaid\.[xyz]|\.local\b`)

func registersIn(text string) []string {
	names := register.FindAllString(text, -1)
	for i := range names {
		names[i] = strings.TrimPrefix(names[i], ".")
	}
	return names
}

func parseInstruction(text string) (Instruction, error) {
	i := Instruction{Text: text, Reads: registersIn(text)}
	guard, opcode, operands := split(text)
	switch {
	case strings.HasPrefix(opcode, "tile.") && guard == "":
		return parseTile(opcode, operands)
	case strings.Contains(text, "tile."):
		return i, errors.New("a tile instruction stands alone, and has no guard")
	case strings.Count(text, ";") > 1, strings.HasPrefix(opcode, "{"), strings.HasPrefix(opcode, "st."):
		i.Writes = slices.DeleteFunc(slices.Clone(i.Reads), func(name string) bool { return strings.HasPrefix(name, "%ctaid") })
	case strings.HasSuffix(opcode, ":"):
		i.Op = Label
	case opcode == "ret":
		i.Op = Return
	case opcode == "bra" && len(operands) == 1:
		i.Op = Branch
		if strings.HasPrefix(operands[0], "$Lfault") {
			i.Op = Check
		}
	case len(operands) > 0:
		results := operands[0]
		if strings.HasPrefix(results, "{") {
			results, _, _ = strings.Cut(strings.Join(operands, ", "), "}")
		}
		i.Writes = registersIn(results)
	}
	return i, nil
}

func parseTile(opcode string, operands []string) (i Instruction, err error) {
	parts := strings.Split(opcode, ".")
	if len(parts) != 4 || opsByName[parts[1]] == Scalar || len(operands) == 0 {
		return i, errors.New("there is no such instruction")
	}
	i.Op = opsByName[parts[1]]
	if i.Type, err = parseType(parts[2], parts[3]); err != nil {
		return i, err
	}
	if i.Op != Load && i.Op != Store {
		i.Result, i.Args = operands[0], operands[1:]
		return i, nil
	}
	if i.Op == Load {
		i.Result = operands[0]
	} else {
		i.Args = operands[:1]
	}
	if parts[1] == LoadWindows || parts[1] == StorePixels {
		i.Place, err = parsePixels(i.Op, operands[1:])
	} else {
		i.Place, err = parsePlace(operands[1:], i.Type)
	}
	i.Reads = registersIn(strings.Join(operands[1:], " "))
	return i, err
}

func parseType(kind, shape string) (t Type, err error) {
	for t.Kind < dtype.Count && t.Kind.String() != kind {
		t.Kind++
	}
	if _, err := fmt.Sscanf(shape, "%dx%d", &t.Rows, &t.Columns); err != nil || t.Kind == dtype.Count {
		return t, errors.New("there is no such type")
	}
	return t, t.Check()
}

func parsePlace(operands []string, t Type) (p Place, err error) {
	if len(operands) < 4 || len(operands) > 3+MaxRank {
		return p, errors.New("the place has too few operands, or too many")
	}
	p.At = operands[3:]
	if _, err := fmt.Sscan(strings.Join(operands[:3], " "), &p.Tensor, &p.Axes[0], &p.Axes[1]); err != nil {
		return p, err
	}
	for i, side := range [...]int{t.Rows, t.Columns} {
		if axis := p.Axes[i]; axis == NoAxis && side > 1 || axis < NoAxis || axis >= len(p.At) || axis != NoAxis && axis == p.Axes[1-i] {
			return p, errors.New("the tensor has no such axes")
		}
	}
	return p, nil
}

func parseFunction(rest []string) (function []Statement, err error) {
	for _, text := range rest {
		guard, opcode, operands := split(text)
		s := Statement{Role: rolesByName[opcode], Operands: operands}
		switch {
		case s.Role == Plain && (strings.Contains(text, "tile.") || strings.Contains(text, "$Lfault") || opcode == "ret"):
			return nil, fmt.Errorf("its function cannot hold %q", strings.TrimSpace(text))
		case s.Role == Plain:
			s = Statement{Text: text}
		case guard != "" || len(operands) == 0 || s.Role == Element && len(operands) != 3:
			return nil, fmt.Errorf("%q has the wrong operands", strings.TrimSpace(text))
		case s.Role == Element:
			var wordErr error
			s.Argument, err = strconv.Atoi(operands[1])
			if s.Word, wordErr = strconv.Atoi(operands[2]); err != nil || wordErr != nil {
				return nil, errors.Join(err, wordErr)
			}
		}
		if function = append(function, s); s.Role == Yield {
			return function, nil
		}
	}
	return nil, errors.New("its function has no yield")
}
