package cuda

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cuda/fusion"
	"github.com/layouttensor/layouttensor/internal/cuda/ptx"
	"github.com/layouttensor/layouttensor/internal/gokernel/gocode"
	"github.com/layouttensor/layouttensor/internal/gokernel/lower"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/internal/ir/scalar"
	"github.com/layouttensor/layouttensor/kernels"
)

// Weigh estimates the machine instructions that an epilogue takes for each element. One that calls a
// function, or may not end, weighs more than any other.
func (q *Queue) Weigh(e *backend.Epilogue) (int, error) {
	if weight := e.Weight.Load(); weight > 0 {
		return int(weight), nil
	}
	codes, err := new(jitKey).addMaps(e.Maps)
	if err != nil {
		return 0, err
	}
	weight := math.MaxInt32
	if kernels.Embedded && !slices.ContainsFunc(codes, func(code *gocode.Function) bool { return !code.Total() }) {
		piece, err := q.card.epiloguePiece(e, e.Kinds[e.Operand()], codes)
		if err != nil {
			return 0, err
		}
		if !piece.Calls() {
			weight = max(piece.Weight(), 1)
		}
	}
	e.Weight.Store(int32(weight))
	return weight, nil
}

// Epilogue returns an epilogue for a kernel that stores sums of a kind. The caller adds its inputs.
func (q *Queue) Epilogue(e *backend.Epilogue, sum dtype.Kind, constants []dtype.Value) (*lower.Epilogue, error) {
	var key jitKey
	codes, err := key.addMaps(e.Maps)
	if err != nil {
		return nil, err
	}
	out := &lower.Epilogue{
		Key:   string([]byte{byte(sum), byte(e.Result), byte(len(e.Program))}) + bytesOf(e.Program) + key.functions,
		Piece: func() (ptx.Piece, error) { return q.card.epiloguePiece(e, sum, codes) },
	}
	for _, n := range e.Program {
		if n.Op == op.Constant {
			for i := range n.Kind.Words() {
				out.Words = append(out.Words, binary.LittleEndian.Uint32(constants[n.Index][4*i:]))
			}
		}
	}
	return out, nil
}

func (b *Backend) epiloguePiece(e *backend.Epilogue, sum dtype.Kind, codes []*gocode.Function) (ptx.Piece, error) {
	functions, err := b.piecesOf(codes, 0)
	if err != nil {
		return ptx.Piece{}, err
	}
	return fusion.Epilogue(e.Program, e.Result, sum, functions, b.GPU.Capability)
}

// bytesOf shares the memory of the nodes.
func bytesOf(p scalar.Program) string {
	return unsafe.String((*byte)(unsafe.Pointer(&p[0])), len(p)*int(unsafe.Sizeof(p[0])))
}
