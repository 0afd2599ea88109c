package arm64

import "slices"

// writeCounts returns how many instructions write each register.
func (f *Function) writeCounts() []int {
	counts := make([]int, len(f.banks))
	for _, i := range f.code {
		counts[i.result()]++
	}
	return counts
}

// forwardCopies reads the original in place of a copy, where neither ever changes.
func (f *Function) forwardCopies() {
	counts, originals := f.writeCounts(), map[Register]Register{}
	for _, i := range f.code {
		for j, o := range i.operands {
			if original := originals[o.Register]; original != 0 {
				i.operands[j].Register = original
			}
		}
		if i.form == copying && counts[i.result()] == 1 && counts[i.operands[1].Register] <= 1 {
			originals[i.result()] = i.operands[1].Register
		}
	}
}

// withoutDeadCode drops the instructions whose results nothing reads.
func withoutDeadCode(code []instruction) []instruction {
	for {
		read := map[Register]bool{0: true}
		for _, i := range code {
			for _, o := range i.operands {
				read[o.Register] = read[o.Register] || o.role == reads
			}
		}
		before := len(code)
		if code = slices.DeleteFunc(code, func(i instruction) bool { return !read[i.result()] }); len(code) == before {
			return code
		}
	}
}

// multiplyByLanes loads one lane in place of a spread element that is only ever a factor. On Arm's
// own cores, spreading takes the turn of a multiplication.
func (f *Function) multiplyByLanes() {
	counts, users := f.writeCounts(), map[Register][]*instruction{}
	for place, i := range f.code {
		for _, o := range i.operands {
			if o.role == reads {
				users[o.Register] = append(users[o.Register], &f.code[place])
			}
		}
	}
	for place, i := range f.code {
		factor := i.result()
		if i.form != spreading || counts[factor] > 1 || slices.ContainsFunc(users[factor], func(user *instruction) bool {
			return user.form != multiplyAdding || user.size != i.size || user.operands[1].Register == user.operands[2].Register
		}) {
			continue
		}
		f.code[place] = transfer(true, i.size, factor, i.operands[1].Register, 0)
		for _, user := range users[factor] {
			other := user.operands[1].Register
			if other == factor {
				other = user.operands[2].Register
			}
			*user = timesFirstLane(i.size, user.result(), other, factor)
		}
	}
}
