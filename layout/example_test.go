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
