package arm64

import (
	"errors"
	"maps"
	"slices"
)

// ErrRegisters means that a function needs more registers than there are. Nothing is spilled.
var ErrRegisters = errors.New("arm64: out of registers")

// usable has a bit for each real register. R18 is the platform's, and from R27 on they are the
// assembler's scratch, the goroutine, the frame pointer and the return address.
var usable = [...]uint32{words: (1<<27 - 1) &^ (1 << 18), vectors: 1<<32 - 1}

type registerSet map[Register]bool

// conflicts returns, for each register, those that are live when it is written, and the reverse.
func (f *Function) conflicts(code []instruction) []registerSet {
	result, atLabel := make([]registerSet, len(f.banks)), map[string]registerSet{}
	for r := range result {
		result[r] = registerSet{}
	}
	// Each walk backward finds more that is live at the labels, until one finds nothing new.
	for grew := true; grew; {
		grew = false
		live := registerSet{}
		for _, i := range slices.Backward(code) {
			if i.label != "" && len(live) > len(atLabel[i.label]) {
				atLabel[i.label], grew = maps.Clone(live), true
			}
			if i.form == ending {
				clear(live)
			}
			maps.Copy(live, atLabel[i.target])
			if r := i.result(); r != 0 {
				delete(live, r)
				for other := range live {
					if f.banks[other] == f.banks[r] && (i.form != copying || other != i.operands[1].Register) {
						result[r][other], result[other][r] = true, true
					}
				}
			}
			for _, o := range i.operands {
				if o.role&reads != 0 {
					live[o.Register] = true
				}
			}
		}
	}
	return result
}

// coalesce makes the two sides of a copy one register, unless they conflict. It returns a function that
// gives the register that stands for each.
func coalesce(code []instruction, conflicts []registerSet) func(Register) Register {
	merged := make([]Register, len(conflicts))
	find := func(r Register) Register {
		for merged[r] != 0 {
			r = merged[r]
		}
		return r
	}
	for _, i := range code {
		if i.form != copying {
			continue
		}
		to, from := find(i.result()), find(i.operands[1].Register)
		if to == from || conflicts[to][from] {
			continue
		}
		merged[to] = from
		for other := range conflicts[to] {
			delete(conflicts[other], to)
			conflicts[other][from], conflicts[from][other] = true, true
		}
	}
	return find
}

// allocate returns the code with the numbers of real registers, and how many vectors that leaves unused.
// Each register takes the lowest that is free, in the order in which they first appear.
func (f *Function) allocate(code []instruction) (result []instruction, spare int, err error) {
	conflicts := f.conflicts(code)
	find, numbers := coalesce(code, conflicts), map[Register]int{}
	spare = 32
	for _, i := range code {
		i.operands = slices.Clone(i.operands)
		for j, o := range i.operands {
			r := find(o.Register)
			if _, done := numbers[r]; !done {
				free := usable[f.banks[r]]
				for other := range conflicts[r] {
					if number, done := numbers[other]; done {
						free &^= 1 << number
					}
				}
				if free == 0 {
					return nil, 0, ErrRegisters
				}
				if numbers[r] = log2(int(free)); f.banks[r] == vectors {
					spare = min(spare, 31-numbers[r])
				}
			}
			i.operands[j].Register = Register(numbers[r])
		}
		if i.form != copying || i.operands[0].Register != i.operands[1].Register {
			result = append(result, i)
		}
	}
	return result, spare, nil
}

// compile returns the final code, with as many constants in registers as fit.
func (f *Function) compile(file *File) ([]instruction, error) {
	f.forwardCopies()
	f.code = withoutDeadCode(f.code)
	f.multiplyByLanes()
	holding := func(held []Register) ([]instruction, int, error) {
		return f.allocate(withoutDeadCode(f.withConstants(file, held)))
	}
	code, spare, err := holding(nil)
	constants := f.constantsByUse()
	// The loads at each use have a register already, which the last constant can take.
	for count := min(spare+1, len(constants)); err == nil && count > 0; count-- {
		if better, _, err := holding(constants[:count]); err == nil {
			return paired(better), nil
		}
	}
	return paired(code), err
}
