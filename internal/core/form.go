package core

import (
	"math/bits"
	"sync/atomic"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/layout"
)

// A form is all that an op's checks see of a plain tensor, which is not lazy, and has a flat layout that is
// not empty. Equal ones are mostly the same, so they are quick to compare.
type form struct {
	outline
	layout layout.Layout
	hash   uint64
	// bytes is that of a recordedValue.
	bytes int
}

type outline struct {
	kind dtype.Kind
	// constant marks a portable tensor of one element. No other portable one has a form.
	constant bool
	rank     int
	axes     [formRank]struct{ size, stride int }
}

// formRank is the highest rank of a form.
const formRank = 6

// recentForms has forms by their hashes.
var recentForms [1 << recentBits]atomic.Pointer[form]

const recentBits = 10

func mix(hash, word uint64) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	return (bits.RotateLeft64(hash, 21) ^ word) * goldenRatio
}

// form takes an outline whose axes a tensor has shown to fit.
func (o *outline) form() *form {
	hash := mix(0, uint64(o.kind)<<1|uint64(ints.OneIf(o.constant)))
	for _, axis := range o.axes[:o.rank] {
		hash = mix(hash, uint64(axis.size)^uint64(axis.stride)<<32)
	}
	place := &recentForms[hash>>(64-recentBits)]
	if f := place.Load(); f != nil && f.equals(o) {
		return f
	}
	f := o.newForm(hash)
	place.Store(f)
	return f
}

func (o *outline) equals(other *outline) bool {
	for i, axis := range o.axes[:o.rank] {
		if axis != other.axes[i] {
			return false
		}
	}
	return o.rank == other.rank && o.kind == other.kind && o.constant == other.constant
}

func (o *outline) newForm(hash uint64) *form {
	sizes, strides := make([]int, o.rank), make([]int, o.rank)
	for i, axis := range o.axes[:o.rank] {
		sizes[i], strides[i] = axis.size, axis.stride
	}
	l := strided(sizes, strides)
	return &form{*o, l, hash, countedBytes(o.kind, &l)}
}

// form returns nil unless the tensor is plain, and has not failed.
func (t *Tensor) form() *form {
	if f := t.knownForm.Load(); f != nil {
		return f
	}
	return t.findForm()
}

func (t *Tensor) findForm() *form {
	l := t.view.Layout
	if t.err != nil || t.lazy || t.deferred != nil || l.NumLeaves() > formRank || l.NumLeaves() != l.Rank() || l.Size() == 0 || t.portable && !t.isConstant() {
		return nil
	}
	o := outline{kind: t.kind, constant: t.portable, rank: l.NumLeaves()}
	for i := range o.rank {
		if l.Mode(i).NumLeaves() != 1 { // a mode may have none
			return nil
		}
		o.axes[i].size, o.axes[i].stride = l.Leaf(i)
	}
	f := o.form()
	t.knownForm.Store(f)
	if t.original != nil { // for its next proxy
		t.original.knownForm.Store(f)
	}
	return f
}
