// Package tilecode reads the portable form of a tile kernel. Users commit that text, so later
// releases must go on reading it.
//
// It is a module of package gocode, whose scalar PTX runs once for each block. Among those lines stand
// tile instructions. A tile is named by a handle, a 32-bit register that only they, mov and selp touch.
// Each has the kind and the shape of its tile in its opcode, and the handle as its first operand:
//
//	tile.load.bfloat16.128x64 %w3, 1, 0, 1, %x4, %x5;
//	tile.store.bfloat16.128x256 %w9, 0, 0, 1, %x4, %x6;
//	tile.dot.float32.128x256 %w5, %w3, %w4, %w2;
//	tile.cast.bfloat16.128x256 %w9, %w5;
//	tile.map.float32.128x256 %w7, %w5, %w6;
//	tile.reduce.float32.128x1 %w8, %w7;
//
// A load or a store goes on with the tensor's place among the tensors, the axis of its rows and that
// of its columns, and an int64 for each of the tensor's axes. That counts tiles along those two, and
// elements along the others. A side of 1 may have the axis -1. Outside the tensor, a load gives zeros
// and a store is dropped.
//
// Format 5 adds two for a tensor of images, (N, C, H, W). Their rows are channels, and their columns windows or pixels:
//
//	tile.loadwindows.float16.64x256 %w3, 1, %x4, %x5, %x6, %x7, 3, 3, 1, 1, %x8, %x8, 0, 0;
//	tile.storepixels.float16.128x256 %w9, 0, %x4, %x5;
//
// They go on with the tensor's place, and the tile's index along the rows and the columns. The load adds the
// pixel within a window, and the fields of a tile.Window. Checks before them have refused what package tile does.
//
// A dot adds the product of two tiles to a third. A map takes up to three tiles, and repeats those
// that have a side of 1. A reduce leaves one column or one row. Both are followed by their function:
// scalar PTX without checks, which may read any scalar of the block, and changes none.
//
//	tile.element %w20, 1, 0;   a word of an argument's element: the argument, then the word
//	tile.row %x7;              in a map, the element's coordinates in its tile
//	tile.column %x8;
//	tile.yield %w21;           the words of the result, which ends the function
//
// An element of under four bytes has zeros above it. The arguments of a reduce's function are 0 and 1.
package tilecode
