package arm64

import "fmt"

// An Address is Base + Index × Scale + Offset. Index may be none, and Scale is a power of two.
type Address struct {
	Base, Index   Register
	Scale, Offset int
}

// Locate sets a register to an address.
func (f *Function) Locate(to Register, at Address) {
	if at.Index != 0 {
		f.Go(fmt.Sprintf("ADD R%%d<<%d, R%%d, R%%d", log2(at.Scale)), to, at.Index, at.Base)
		at.Base = to
	}
	if at.Offset != 0 {
		f.Go(fmt.Sprintf("ADD $%d, R%%d, R%%d", at.Offset), to, at.Base)
	} else if to != at.Base {
		f.Copy(to, at.Base)
	}
}

// Local returns the address of so many new bytes in the function's frame.
func (f *Function) Local(bytes int) Register {
	result := f.Word()
	f.frameBytes += bytes
	f.Go(fmt.Sprintf("MOVD $local-%d(SP), R%%d", f.frameBytes), result)
	return result
}

// reach returns a base and an offset that an instruction on so many bytes can take.
func (f *Function) reach(at Address, bytes int) (base Register, offset int) {
	near := at.Offset >= -256 && at.Offset < 256 || at.Offset >= 0 && at.Offset%bytes == 0 && at.Offset/bytes < 4096
	if near {
		offset, at.Offset = at.Offset, 0
	}
	return f.based(at), offset
}

// based returns an address in a register, which must not be changed.
func (f *Function) based(at Address) Register {
	if at.Index == 0 && at.Offset == 0 {
		return at.Base
	}
	if f.located[at] == 0 {
		result := f.Word()
		f.Locate(result, at)
		f.located[at] = result
	}
	return f.located[at]
}

// transfer returns the load or the store of a vector's first bytes.
func transfer(loads bool, bytes int, v, base Register, offset int) instruction {
	i := instruction{text: "st", encoding: 0x3c000000 | uint32(log2(bytes))&3<<30 | uint32(bytes/16)<<23, operands: []operand{in(v, rd), in(base, rn)}}
	if loads {
		i.text, i.encoding, i.operands[0] = "ld", i.encoding|1<<22, out(v)
	}
	if offset >= 0 && offset%bytes == 0 {
		i.encoding |= 1<<24 | uint32(offset/bytes)<<10
	} else {
		i.text, i.encoding = i.text+"u", i.encoding|uint32(offset)&0x1ff<<12
	}
	i.text += fmt.Sprintf("r %s%%d, [x%%d, #%d]", letter(bytes), offset)
	if bytes == 16 {
		i.form, i.offset = map[bool]form{true: loading, false: storing}[loads], offset
	}
	return i
}

// Load reads 1, 2, 4, 8 or 16 bytes, and clears the rest of the vector.
func (f *Function) Load(bytes int, at Address) Register {
	base, offset := f.reach(at, bytes)
	result := f.register(vectors)
	f.add(transfer(true, bytes, result, base, offset))
	return result
}

// Store writes the first 1, 2, 4, 8 or 16 bytes of a vector.
func (f *Function) Store(bytes int, v Register, at Address) {
	base, offset := f.reach(at, bytes)
	f.add(transfer(false, bytes, v, base, offset))
}

// Spread reads one element to each lane.
func (f *Function) Spread(size int, at Address) Register {
	result := f.fresh("ld1r {"+lanes(16, size)+"}, [x%d]", 0x4d40c000|uint32(log2(size))<<10, in(f.based(at), rn))
	f.mark(spreading, size)
	return result
}

// Prefetch asks for an address to be brought to the cache of level 1 or 2.
func (f *Function) Prefetch(level int, at Address) {
	offset := 0
	if at.Offset >= 0 && at.Offset%8 == 0 && at.Offset/8 < 4096 {
		offset, at.Offset = at.Offset, 0
	}
	f.add(instruction{
		text: fmt.Sprintf("prfm pldl%dkeep, [x%%d, #%d]", level, offset), encoding: 0xf9800000 | uint32(offset/8)<<10 | uint32(level-1)<<1,
		operands: []operand{in(f.based(at), rn)},
	})
}

// paired returns the code with one instruction for any two neighbours that move adjacent vectors.
func paired(code []instruction) (result []instruction) {
	for i := 0; i < len(code); i++ {
		a := code[i]
		if i+1 < len(code) && adjacent(a, code[i+1]) {
			i++
			second := code[i].operands[0]
			second.shift = rt2
			pair := instruction{text: "stp", encoding: 0xad000000 | uint32(a.offset/16)&0x7f<<15, operands: []operand{a.operands[0], second, a.operands[1]}}
			if a.form == loading {
				pair.text, pair.encoding = "ldp", pair.encoding|1<<22
			}
			pair.text += fmt.Sprintf(" q%%d, q%%d, [x%%d, #%d]", a.offset)
			a = pair
		}
		result = append(result, a)
	}
	return result
}

func adjacent(a, b instruction) bool {
	return (a.form == loading || a.form == storing) && b.form == a.form && a.operands[1] == b.operands[1] &&
		(a.form == storing || a.operands[0] != b.operands[0]) && b.offset == a.offset+16 && a.offset%16 == 0 && a.offset < 1024
}
