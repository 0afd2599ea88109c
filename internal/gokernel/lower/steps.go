package lower

import (
	"fmt"
	"slices"

	"github.com/layouttensor/layouttensor/internal/gokernel/tilecode"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// A step is an instruction as one launch runs it.
type step struct {
	tilecode.Instruction
	// users has the steps that read the result.
	users []*step
	// lazy says that each part of the result is computed only when a store needs it, which saves registers.
	lazy bool
	// ofEpilogue marks its map, and the loads for that.
	ofEpilogue bool
	// accumulator has the handles that share the registers of a dot's sum, if any do.
	accumulator map[string]bool
	access
}

// spellOut makes steps of the instructions, with the epilogue and the casts that the launch's tensors ask for.
func (p *plan) spellOut(l *Launch) {
	for _, i := range p.Code {
		s := &step{Instruction: i}
		if i.Place.At == nil {
			p.add(s)
			continue
		}
		stored := l.Tensors[i.Place.Tensor].Kind
		switch {
		case i.Op == tilecode.Load && stored != i.Type.Kind:
			s.Type.Kind, s.Result = stored, p.newHandle()
			p.add(s)
			p.add(derived(s, tilecode.Cast, i.Result, i.Type.Kind, s.Result))
			continue
		case i.Op == tilecode.Store && i.Place.Tensor == 0 && l.Epilogue != nil:
			last := derived(s, tilecode.Map, "", stored, slices.Concat(i.Args, p.loadInputs(l, s))...)
			last.Result, last.ofEpilogue = p.newHandle(), true
			s.Args, s.Type = []string{p.add(last)}, last.Type
		case i.Op == tilecode.Store && stored != i.Type.Kind:
			s.Args, s.Type.Kind = []string{p.add(derived(s, tilecode.Cast, p.newHandle(), stored, i.Args...))}, stored
		}
		p.add(s)
	}
	p.findUsers()
}

func (p *plan) add(s *step) (result string) {
	p.steps = append(p.steps, s)
	return s.Result
}

func (p *plan) newHandle() string { return fmt.Sprint("step ", len(p.steps)) }

// derived returns a step beside another, with a result of the same shape.
func derived(s *step, op tilecode.Op, result string, kind dtype.Kind, args ...string) *step {
	t := tilecode.Type{Kind: kind, Rows: s.Type.Rows, Columns: s.Type.Columns}
	return &step{Instruction: tilecode.Instruction{Op: op, Result: result, Args: args, Type: t, Run: s.Run, InLoop: s.InLoop}}
}

// loadInputs loads the epilogue's tiles for a store. One that repeats becomes a row or a column.
func (p *plan) loadInputs(l *Launch, store *step) (handles []string) {
	for i := range l.Epilogue.Inputs {
		s := derived(store, tilecode.Load, p.newHandle(), l.Epilogue.Inputs[i].Kind)
		s.Place = l.inputPlace(i, store.Place)
		for n, side := range [...]*int{&s.Type.Rows, &s.Type.Columns} {
			if s.Place.Axes[n] == tilecode.NoAxis {
				*side = 1
			}
		}
		s.ofEpilogue = true
		handles = append(handles, p.add(s))
	}
	return handles
}

func (p *plan) findUsers() {
	users := map[string][]*step{}
	for _, s := range p.steps {
		for _, arg := range s.Args {
			users[arg] = append(users[arg], s)
		}
	}
	for _, s := range p.steps {
		s.users = users[s.Result]
	}
}

// multiplies reports whether a step takes a tile as a factor.
func (s *step) multiplies(handle string) bool {
	return s.Op == tilecode.Dot && slices.Contains(s.Args[:2], handle)
}

func (s *step) isFactor() bool {
	return slices.ContainsFunc(s.users, func(u *step) bool { return u.multiplies(s.Result) })
}

// isOnlyFactor reports whether the result is never needed in registers.
func (s *step) isOnlyFactor() bool {
	return s.isFactor() && !slices.ContainsFunc(s.users, func(u *step) bool { return !u.multiplies(s.Result) || u.Args[2] == s.Result })
}

func (p *plan) writes(tensor int) bool {
	return slices.ContainsFunc(p.steps, func(s *step) bool { return s.Op == tilecode.Store && s.Place.Tensor == tensor })
}

// findLazy marks the loads, maps and casts that lead only to a store, if nothing that they read changes before it.
func (p *plan) findLazy() {
	writers := map[string]int{}
	for _, s := range p.steps {
		for _, name := range s.Writes {
			writers[name]++
		}
	}
	changes := func(s *step) bool {
		// A map that gives a dot its sum may do so in place.
		givesSum := slices.ContainsFunc(s.users, func(u *step) bool { return u.Op == tilecode.Dot && u.Args[2] == s.Result })
		return s.Op == tilecode.Move || s.Op == tilecode.Dot || givesSum || slices.ContainsFunc(s.Writes, func(name string) bool { return writers[name] > 1 })
	}
	for at, s := range slices.Backward(p.steps) {
		waits := s.Op == tilecode.Map || s.Op == tilecode.Cast || s.Op == tilecode.Load && s.route == direct && !s.ordered
		// Once a map has used an array for the last time, another array may get its memory.
		if !waits || len(s.users) != 1 || s.indexesArrays() {
			continue
		}
		user := s.users[0]
		s.lazy = user.Run == s.Run && (user.lazy || user.Op == tilecode.Store) &&
			!slices.ContainsFunc(p.steps[at:slices.Index(p.steps, user)], changes)
	}
}
