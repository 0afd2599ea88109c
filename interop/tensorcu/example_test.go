//go:build cu

package tensorcu_test

import (
	"fmt"
	"log"

	"gorgonia.org/cu"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/interop/tensorcu"
	"github.com/layouttensor/layouttensor/tensor"
)

func Example() {
	dev, err := device.CUDA(0)
	if err != nil {
		log.Fatal(err)
	}
	a := tensor.FromSlice(dev, []uint8{1, 2, 3, 4})
	address, done, err := tensorcu.Export(a)
	if err != nil {
		log.Fatal(err)
	}
	defer done()
	err = tensorcu.Do(dev, func(stream cu.Stream) error { return cu.MemsetD8Async(address+1, 9, 2, stream) })
	fmt.Println(a.At(0), a.At(1), a.At(2), a.At(3), err)
	// Output: 1 9 9 4 <nil>
}
