package fusion

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cuda/ptx"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/kernels"
)

// An Ending says how a thin product's sums become the elements that it stores.
type Ending struct {
	Sum, Out dtype.Kind
	// The first Inputs of In are the kinds that the epilogue loads, and it has so many Words of constants.
	In            [kernels.EpilogueInputs]dtype.Kind
	Inputs, Words uint8
	// Cluster is the blocks that share their sums, which past 1 needs compute capability 9.0.
	Cluster uint8
}

// Thin returns the PTX of a thin product's kernel, which stores what an [Epilogue] makes of its sums.
// With early, it may start before the kernel ahead has ended.
func Thin(kernel kernels.Kernel, e Ending, epilogue ptx.Piece, early bool) (string, error) {
	library, err := Library(kernel.Family)
	if err != nil {
		return "", err
	}
	var start, await, first, meet ptx.Writer
	if early {
		// Signalling before the wait would let many products start at once, which was 5% slower in a language model.
		await.Line("griddepcontrol.wait")
		await.Line("griddepcontrol.launch_dependents")
	}
	address, directive := []string{first.Copy(ptx.In(0)), first.Copy(ptx.In(1))}, ""
	if e.Cluster > 1 {
		// A block's shared memory exists only once it has started.
		start.Line("barrier.cluster.arrive.relaxed")
		start.Line("barrier.cluster.wait")
		first.Line(".reg .b64 %%address")
		first.Line("mov.b64 %%address, {%s, %s}", address[0], address[1])
		first.Line("mapa.u64 %%address, %%address, 0")
		first.Line("mov.b64 {%s, %s}, %%address", address[0], address[1])
		meet.Line("barrier.cluster.arrive")
		meet.Line("barrier.cluster.wait")
		directive = fmt.Sprintf("\n.reqnctapercluster %d", e.Cluster)
	} else {
		meet.Line("bar.sync 0")
	}
	module, err := library.Module(kernel.String(), map[string]ptx.Piece{
		"start": start.Piece(), "await": await.Piece(), "first": first.Piece(address...), "meet": meet.Piece(), "load": e.load(), "store": e.store(epilogue),
	})
	return strings.Replace(module, "\n.maxntid", directive+"\n.maxntid", 1), err
}

// In the holes of kernels/product_thin_result.cuh, each address and each element has two words.

// load goes from the inputs' addresses to their elements.
func (e *Ending) load() ptx.Piece {
	var (
		w        ptx.Writer
		elements []string
	)
	w.Line(".reg .b64 %%address")
	for i, kind := range e.In {
		words := []string{w.Copy("0"), w.Copy("0")}
		elements = append(elements, words...)
		if i < int(e.Inputs) {
			form, operand := element(kind, words)
			w.Line("mov.b64 %%address, {%s, %s}", ptx.In(2*i), ptx.In(2*i+1))
			w.Line("ld.global.%s %s, [%%address]", form, operand)
		}
	}
	return w.Piece(elements...)
}

// store takes the result's address, those elements, and the sum.
func (e *Ending) store(epilogue ptx.Piece) ptx.Piece {
	var w ptx.Writer
	arguments := ports(2+2*len(e.In), e.Sum.Words())
	for i, kind := range e.In[:e.Inputs] {
		arguments = append(arguments, ports(2+2*i, kind.Words())...)
	}
	for i := range uintptr(e.Words) {
		arguments = append(arguments, w.Compute("ld.param.b32", fmt.Sprintf("[%s+%d]", ptx.Parameter, unsafe.Offsetof(kernels.ThinProduct{}.Constants)+4*i)))
	}
	form, operand := element(e.Out, w.Splice(epilogue, arguments...))
	w.Line(".reg .b64 %%address")
	w.Line("mov.b64 %%address, {%s, %s}", ptx.In(0), ptx.In(1))
	w.Line("st.global.%s [%%address], %s", form, operand)
	return w.Piece()
}

// element returns the type and the operand with which an instruction moves an element in some words.
func element(kind dtype.Kind, words []string) (form, operand string) {
	if kind.Words() == 2 {
		return "v2.u32", "{" + words[0] + ", " + words[1] + "}"
	}
	return fmt.Sprint("u", 8*kind.Size()), words[0]
}
