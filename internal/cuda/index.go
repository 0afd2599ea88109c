package cuda

import (
	"math"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/dtype"
	"github.com/layouttensor/layouttensor/internal/plan"
	"github.com/layouttensor/layouttensor/internal/traffic"
)

// unflagged is above anything that a kernel reports.
const unflagged = math.MaxUint64

// flagged calls queue with the address of a flag that kernels lower, and waits for
// what they leave in it.
func (b *Backend) flagged(queue func(flag uint64) error) (uint64, error) {
	value := dtype.ValueOf[uint64](unflagged)
	flag, err := b.Alloc(len(value))
	if err != nil {
		return 0, err
	}
	defer b.Free(flag)
	if err := b.Write(flag, 0, value[:]); err != nil {
		return 0, err
	}
	if err := queue(flag.Address); err != nil {
		return 0, err
	}
	err = b.Read(value[:], flag, 0)
	return dtype.As[uint64](value), err
}

// Take runs one launch, or several for a nest past 32-bit indices.
func (b *Backend) Take(task *backend.Lookup) (int, error) {
	out, in := plan.Array{Kind: task.Kind, Address: task.Out.Address}, plan.Array{Kind: task.Kind, Address: task.In.Address}
	address, err := b.flagged(func(flag uint64) error {
		for _, piece := range task.Nest.Pieces() {
			l, descriptor := task.Launch(piece, out, in, plan.Array{Kind: dtype.Int64, Address: task.Indices.Address}, flag)
			if err := launch(b, task.Name, l, &descriptor, traffic.Lookup); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || address == unflagged {
		return backend.NoBadIndex, err
	}
	return int(address-out.Address) / task.Kind.Size() / task.Inner, nil
}

// SortIndices waits only for the keys to be made, and queues the passes.
func (b *Backend) SortIndices(task *backend.Sorting) (int, error) {
	from, to := task.Buffers()
	place, err := b.flagged(func(flag uint64) error {
		l, descriptor := task.Keying(from.Address, plan.Array{Kind: dtype.Int64, Address: task.Indices.Address}, flag)
		return launch(b, task.Name, l, &descriptor, traffic.Keying)
	})
	if err != nil || place != unflagged {
		return int(place), err
	}
	tallies, err := backend.AllocArray(b, dtype.Uint32, task.Tallies())
	if err != nil {
		return 0, err
	}
	defer b.Free(tallies)
	for digit := range task.Passes() {
		launches, descriptor := task.Pass(digit, to.Address, from.Address, tallies.Address)
		for _, l := range launches {
			if err := launch(b, task.Name, l, &descriptor, traffic.SortPass); err != nil {
				return 0, err
			}
		}
		from, to = to, from
	}
	return backend.NoBadIndex, nil
}

// AddSorted queues one launch.
func (b *Backend) AddSorted(task *backend.Scattering) error {
	var partials, nextKeys uint64
	if task.Chunks() > 1 {
		partials, nextKeys = task.Partials.Address, task.NextKeys.Address
	}
	out, in := plan.Array{Kind: task.OutKind, Address: task.Out.Address}, plan.Array{Kind: task.InKind, Address: task.In.Address}
	l, descriptor := task.Launch(out, in, task.Keys.Address, partials, nextKeys)
	return launch(b, task.Name, l, &descriptor, traffic.Scattering)
}
