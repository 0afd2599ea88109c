// Kernels runs GPU kernels that are written in Go, and checks each against package ops.
// Without a GPU it runs the same functions on the CPU. Read the files in the order of the
// table in checks.go, beside docs/kernels.md.
//
//	go run ./examples/kernels [-rows m] [-cols n]
package main

//go:generate go run github.com/layouttensor/layouttensor/cmd/ltgen

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/layouttensor/layouttensor/device"
)

func run(out io.Writer, dev *device.Device, rows, cols int) error {
	for _, e := range examples {
		if err := e.check(&inputs{dev: dev, rows: rows, cols: cols}); err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
		fmt.Fprintf(out, "%-20s agrees with ops on %v\n", e.name, dev)
	}
	return nil
}

func main() {
	rows := flag.Int("rows", 100, "the rows of a matrix")
	cols := flag.Int("cols", 75, "the columns of a matrix; a vector has rows×cols elements")
	flag.Parse()
	log.SetFlags(0)
	if err := run(os.Stdout, device.Default(), *rows, *cols); err != nil {
		log.Fatal("kernels: ", err)
	}
}
