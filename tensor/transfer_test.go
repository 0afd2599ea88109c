package tensor_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/devicetest"
	"github.com/layouttensor/layouttensor/layout"
	"github.com/layouttensor/layouttensor/tensor"
)

func TestToAnotherDeviceCopiesAnyLayout(t *testing.T) {
	eachOtherDevice(t, func(t *testing.T, dev *device.Device) {
		routes := [][2]*device.Device{{cpu, dev}, {dev, cpu}}
		if dev != standIn {
			routes = append(routes, [2]*device.Device{dev, standIn}, [2]*device.Device{standIn, dev})
		}
		checkOften(t, func(t *rapid.T) {
			route := rapid.SampledFrom(routes).Draw(t, "route")
			owner, view, m := drawView(t, route[0])
			moved := view.To(route[1])
			owner.Release()
			requireRowMajor(t, m, moved)
			require.Same(t, route[1], moved.Device())
		})
	})
}

func TestToTheSameDeviceGivesANewView(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		a := tensor.Arange[int32](dev, 4).Reshape(2, 2).T()
		view := a.To(dev)
		require.True(t, view.Layout().Equal(a.Layout()))
		view.Set(9, 0, 1)
		view.Release()
		holds(t, a, []int{2, 2}, []int32{0, 9, 1, 3})
	})
}

func TestAScalarMovesToAnyDevice(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		moved := tensor.Scalar[int32](7).BroadcastTo(2).To(dev)
		holds(t, moved, []int{2}, []int32{7, 7})
		require.Same(t, dev, moved.Device())
	})
}

func TestLargeTransfersKeepEveryByte(t *testing.T) {
	eachOtherDevice(t, func(t *testing.T, dev *device.Device) {
		sizes := []int{1<<20 - 1, 1 << 20, 1<<20 + 1, 4<<20 + 3}
		if dev != standIn {
			sizes = append(sizes, 8<<20-1, 16<<20, 32<<20+1, 64<<20-5, 100_000_007)
		}
		noise := make([]byte, 1+sizes[len(sizes)-1])
		_, err := rand.NewChaCha8([32]byte{}).Read(noise)
		require.NoError(t, err)
		for _, size := range sizes {
			data := noise[1:][:size] // at an odd address
			moved := tensor.Wrap(data, layout.RowMajor(size)).To(dev)
			require.True(t, bytes.Equal(data, read(t, moved.To(cpu))), "%d bytes", size)
			require.True(t, bytes.Equal(data[3:], read(t, moved.Slice(tensor.From(3)))), "%d bytes from an offset", size)
			moved.Release()

			// The caller may reuse its slice as soon as the call returns.
			reused := bytes.Clone(data)
			copied := tensor.FromSlice(dev, reused)
			clear(reused)
			require.True(t, bytes.Equal(data, read(t, copied)), "%d bytes from a slice", size)
			copied.Release()
		}
	})
}

func TestLargeTransfersOfViews(t *testing.T) {
	eachOtherDevice(t, func(t *testing.T, dev *device.Device) {
		const rows, columns = 1021, 515
		host := tensor.Arange[int32](cpu, rows*columns).Reshape(rows, columns)
		for name, view := range map[string]func(ints) ints{
			"transposed": ints.T,
			"flipped":    func(a ints) ints { return a.Flip(0) },
			"gaps":       func(a ints) ints { return a.Slice(tensor.From(1), tensor.All().Step(2)) },
			"broadcast":  func(a ints) ints { return a.Select(0, 5).BroadcastTo(rows, columns) },
		} {
			want := read(t, view(host))
			require.True(t, sameBits(want, read(t, view(host).To(dev))), "upload, %s", name)
			require.True(t, sameBits(want, read(t, view(host.To(dev)).To(cpu))), "download, %s", name)
		}
	})
}
