package arm64

import (
	"cmp"
	"maps"
	"slices"
)

// A constant is the two halves of a vector.
type constant [2]uint64

// Constant returns a register that has these halves, and must not be changed.
func (f *Function) Constant(low, high uint64) Register {
	for r, c := range f.constants {
		if c == (constant{low, high}) {
			return r
		}
	}
	r := f.register(vectors)
	f.constants[r] = constant{low, high}
	return r
}

// constantsByUse returns the constants that would gain by a register of their own, the most used first.
func (f *Function) constantsByUse() []Register {
	uses := map[Register]int{}
	for _, i := range f.code {
		for _, o := range i.operands {
			if _, ok := f.constants[o.Register]; ok && i.form != copying {
				uses[o.Register]++
			}
		}
	}
	return slices.SortedFunc(maps.Keys(uses), func(a, b Register) int { return cmp.Or(uses[b]-uses[a], int(a-b)) })
}

// sharedWithin is the most instructions between two uses that share the load of a constant.
const sharedWithin = 4

// withConstants returns the code with the loads of its constants: at the start for those that are held, and else
// at each use. A copy of one is always a load, which leaves the vector units free.
func (f *Function) withConstants(file *File, held []Register) []instruction {
	pool := f.Word()
	code := []instruction{{text: "MOVD $" + poolSymbol + "(SB), R%d", operands: []operand{out(pool)}}}
	load := func(to, from Register) {
		if c := f.constants[from]; c != (constant{}) {
			code = append(code, transfer(true, 16, to, pool, file.offsetOf(c)))
		} else {
			code = append(code, instruction{text: "movi v%d.2d, #0", encoding: 0x6f00e400, operands: []operand{out(to)}})
		}
	}
	for _, r := range held {
		load(r, r)
	}
	loaded, usedAt := map[Register]Register{}, map[Register]int{}
	for place, i := range f.code {
		if i.label != "" {
			clear(loaded)
		}
		if i.form == copying {
			if _, ok := f.constants[i.operands[1].Register]; ok {
				load(i.result(), i.operands[1].Register)
				continue
			}
		}
		i.operands = slices.Clone(i.operands)
		for j, o := range i.operands {
			r := o.Register
			if _, ok := f.constants[r]; !ok || slices.Contains(held, r) {
				continue
			}
			if loaded[r] == 0 || place-usedAt[r] > sharedWithin {
				loaded[r] = f.register(vectors)
				load(loaded[r], r)
			}
			i.operands[j].Register, usedAt[r] = loaded[r], place
		}
		code = append(code, i)
	}
	return code
}
