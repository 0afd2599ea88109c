package main

import (
	"regexp"
	"strings"
)

// leftToAVX2 matches the names of the loops that AVX-512 does without.
var leftToAVX2 = regexp.MustCompile("^(" + strings.Join([]string{
	// The order of their terms would follow the width, and so would the bits of their results.
	`(sum|moments)B?Float\d+Along`, `scanFloat\d+Along`,
	// Its alarm has 32 bytes.
	`scanFloat64Across`,
	// They wait for memory, or gain less than half.
	`(add|sub|neg|abs|sign|bit[A-Za-z]+|clamp)(Int|Uint)\d+`, `(minimum|maximum|shift[A-Za-z]+)(Int|Uint)32`,
	`(minimum|maximum)(Int|Uint)(8|16)`, `(sum|scan)(Int|Uint).*`, `prodInt(8|16|32).*`, `argMax.*`, `max8.*`, `nextafter.*`,
	`u?int8To(Int|Uint)\d+`, `u?int16To(Int|Uint)(16|32|64)`, `u?int32To(Int|Uint)(32|64)`, `u?int64To(Int|Uint)64`,
	// They are long, and seldom meet the half types.
	`(a(sin|cos|tan)[h2]?|sinh|cosh|tan|hypot|logAddExp|log2|log10|log1p|expm1|pow|rem|mod|floorDiv)B?Float16`,
}, "|") + ")$")

func paysInAVX512(name string) bool { return !leftToAVX2.MatchString(name) }
