package tensorio_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/tensorio"
)

func Example() {
	folder, err := os.MkdirTemp("", "tensorio")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "matrix.npy")

	dev := device.Default()
	a := tensor.Arange[float32](dev, 6).Reshape(2, 3)
	if err := tensorio.SaveNPY(path, a.T()); err != nil {
		panic(err)
	}

	info, err := tensorio.StatNPY(path)
	fmt.Printf("%+v %v\n", info, err)

	b, err := tensorio.LoadNPY[float32](dev, path)
	fmt.Println(b.Layout(), err)
	fmt.Println(b.ToSlice())
	// Output:
	// {Type:float32 Shape:[3 2] ColMajor:true} <nil>
	// (3,2):(1,3) <nil>
	// [0 3 1 4 2 5] <nil>
}

func ExampleReadNPY() {
	dev := device.Default()
	var stream bytes.Buffer
	for n := 1; n <= 3; n++ {
		if err := tensorio.WriteNPY(&stream, tensor.Arange[int32](dev, n)); err != nil {
			panic(err)
		}
	}
	for {
		a, err := tensorio.ReadNPY[int32](dev, &stream)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			panic(err)
		}
		fmt.Println(a.ToSlice())
	}
	// Output:
	// [0] <nil>
	// [0 1] <nil>
	// [0 1 2] <nil>
}
