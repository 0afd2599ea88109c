package layout_test

import (
	"fmt"

	"github.com/layouttensor/layouttensor/layout"
)

func Example() {
	rows, columns := layout.RowMajor(4, 3), layout.ColMajor(4, 3)
	fmt.Println(rows, rows.Offset(2, 1))
	fmt.Println(columns, columns.Offset(2, 1))
	// Output:
	// (4,3):(3,1) 7
	// (4,3):(1,4) 6
}

func ExampleParse() {
	// A 4×4 matrix, stored as four 2×2 tiles.
	tiled, err := layout.Parse("((2,2),(2,2)):((2,8),(1,4))")
	if err != nil {
		fmt.Println(err)
		return
	}
	for row := range 4 {
		fmt.Println(tiled.Offset(row, 0), tiled.Offset(row, 1), tiled.Offset(row, 2), tiled.Offset(row, 3))
	}
	// Output:
	// 0 1 4 5
	// 2 3 6 7
	// 8 9 12 13
	// 10 11 14 15
}

func printGrid(m layout.Mapping) {
	shape := m.Shape()
	for row := range shape[0] {
		line := make([]int, shape[1])
		for column := range line {
			line[column] = m.Offset(row, column)
		}
		fmt.Printf("%2d\n", line)
	}
}

func ExampleTiled() {
	fmt.Println(layout.Tiled([]int{4, 6}, []int{2, 3}))
	_, err := layout.Tiled([]int{4, 6}, []int{2, 4})
	fmt.Println(err)
	// Output:
	// ((2,2),(3,2)):((3,12),(1,6)) <nil>
	// layout: invalid layout: the tile [2 4] does not divide the shape [4 6]
}

func ExampleMorton() {
	z, _ := layout.Morton(4, 8)
	printGrid(z)
	// Output:
	// [ 0  1  4  5 16 17 20 21]
	// [ 2  3  6  7 18 19 22 23]
	// [ 8  9 12 13 24 25 28 29]
	// [10 11 14 15 26 27 30 31]
}

func ExampleLayout_Coords() {
	padded, _ := layout.Parse("(4,3):(4,1)")
	fmt.Println(padded.Coords(9))
	_, err := padded.Coords(7)
	fmt.Println(err)
	// Output:
	// [2 1] <nil>
	// layout: index out of range: no coordinate of (4,3):(4,1) has offset 7
}

func ExampleLayout_OffsetOf() {
	l, _ := layout.Parse("(4,(2,3)):(2,(1,8))")
	c := layout.Tuple(layout.Index(3), layout.Tuple(layout.Index(1), layout.Index(2)))
	fmt.Println(c, l.OffsetOf(c), l.Offset(3, 5), l.Eval(23))
	// Output: (3,(1,2)) 23 23 23
}

func ExampleCoalesce() {
	fmt.Println(layout.Coalesce(layout.ColMajor(2, 3)), layout.Coalesce(layout.RowMajor(2, 3)))
	// Output: 6:1 (2,3):(3,1)
}

func ExampleCompose() {
	matrix := layout.RowMajor(4, 4)
	diagonal, _ := layout.Parse("4:5")
	fmt.Println(layout.Compose(matrix, diagonal))

	// Every other row, and the first three columns.
	rows, _ := layout.Parse("2:2")
	fmt.Println(layout.Compose(matrix, layout.ByMode(rows, layout.RowMajor(3))))

	// A column and a half has no strides.
	_, err := layout.Compose(matrix, layout.RowMajor(6))
	fmt.Println(err)
	// Output:
	// 4:5 <nil>
	// (2,3):(8,1) <nil>
	// layout: not expressible as a layout: (4,4):(4,1) after 6:1: the leaf 6:1 takes uneven steps
}

func ExampleComplement() {
	evens, _ := layout.Parse("4:2")
	fmt.Println(layout.Complement(evens, 24))
	// Output: (2,3):(1,8) <nil>
}

func ExampleLeftInverse() {
	l := layout.RowMajor(4, 5)
	inverse, _ := layout.LeftInverse(l)
	fmt.Println(inverse, l.Eval(7), inverse.Eval(16))
	// Output: (5,4):(4,1) 16 7
}

func ExampleZippedDivide() {
	tiles, _ := layout.ZippedDivide(layout.RowMajor(4, 6), layout.ByMode(layout.RowMajor(2), layout.RowMajor(3)))
	fmt.Println("one tile:")
	printGrid(tiles.Mode(0))
	fmt.Println("where each starts:")
	printGrid(tiles.Mode(1))
	// Output:
	// one tile:
	// [ 0  1  2]
	// [ 6  7  8]
	// where each starts:
	// [ 0  3]
	// [12 15]
}

func ExampleBlockedProduct() {
	l, _ := layout.BlockedProduct(layout.RowMajor(2, 2), layout.ColMajor(2, 3))
	printGrid(l)
	// Output:
	// [ 0  1  8  9 16 17]
	// [ 2  3 10 11 18 19]
	// [ 4  5 12 13 20 21]
	// [ 6  7 14 15 22 23]
}

func ExampleRakedProduct() {
	l, _ := layout.RakedProduct(layout.RowMajor(2, 2), layout.ColMajor(2, 3))
	printGrid(l)
	// Output:
	// [ 0  8 16  1  9 17]
	// [ 4 12 20  5 13 21]
	// [ 2 10 18  3 11 19]
	// [ 6 14 22  7 15 23]
}

func ExampleSwizzle() {
	// No two offsets in a column are the same modulo 4.
	s, _ := layout.NewSwizzle(2, 0, 2)
	printGrid(s.After(layout.RowMajor(4, 4)))
	// Output:
	// [ 0  1  2  3]
	// [ 5  4  7  6]
	// [10 11  8  9]
	// [15 14 13 12]
}
