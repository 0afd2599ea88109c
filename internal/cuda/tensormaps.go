package cuda

import (
	"sync"

	"github.com/layouttensor/layouttensor/internal/cuda/driver"
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
)

// maxTensorMaps bounds a stream's cache, which starts again when it is full.
const maxTensorMaps = 2048

// tensorMaps keeps what the driver has encoded, since a loop's tensors come back to the same addresses.
type tensorMaps struct {
	sync.Mutex
	encoded map[driver.TensorMap][launch.TensorMapBytes]byte
}

func (s *stream) encodeMap(to []byte, m *launch.TensorMap) error {
	c, key := &s.tensorMaps, driverMap(m)
	c.Lock()
	defer c.Unlock()
	if encoded, known := c.encoded[key]; known {
		copy(to, encoded[:])
		return nil
	}
	if err := s.ctx.EncodeTensorMap(to, key); err != nil {
		return err
	}
	if c.encoded == nil || len(c.encoded) == maxTensorMaps {
		c.encoded = map[driver.TensorMap][launch.TensorMapBytes]byte{}
	}
	c.encoded[key] = [launch.TensorMapBytes]byte(to)
	return nil
}

func driverMap(m *launch.TensorMap) driver.TensorMap {
	converted := driver.TensorMap{Address: m.Address, ElementBytes: m.ElementBytes, Rank: m.Rank, SwizzleBytes: m.SwizzleBytes}
	for axis := range m.Rank {
		converted.Sizes[axis], converted.Box[axis] = uint64(m.Sizes[axis]), uint32(m.Box[axis])
		if axis > 0 {
			converted.Strides[axis-1] = uint64(m.Strides[axis])
		}
	}
	for i, slide := range m.Slides {
		converted.Lower[i], converted.Upper[i], converted.Steps[i] = int32(slide.Lower), int32(slide.Upper), uint32(slide.Step)
	}
	return converted
}
