package ops_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/layouttensor/layouttensor/device"
)

func forAll(t *testing.T, checkers []checker, property func(t *rapid.T, dev *device.Device, c checker) error) {
	eachChecker(t, checkers, func(t *testing.T, dev *device.Device, c checker) {
		rapid.Check(t, func(t *rapid.T) {
			if err := property(t, dev, c); err != nil {
				t.Fatal(err)
			}
		})
	})
}

func drawView(t *rapid.T, lowestRank int, l limits) view {
	return views(shapes(lowestRank).Draw(t, "shape"), l).Draw(t, "view")
}

func TestRandomViewsClone(t *testing.T) {
	forAll(t, oneOfEachWidth, func(t *rapid.T, dev *device.Device, c checker) error {
		return c.clone(dev, drawView(t, 0, limits{}))
	})
}

func TestRandomViewsUnary(t *testing.T) {
	forAll(t, oneOfEachWidth, func(t *rapid.T, dev *device.Device, c checker) error {
		return c.neg(dev, drawView(t, 0, limits{}))
	})
}

func TestRandomViewsCast(t *testing.T) {
	forAll(t, oneOfEachWidth, func(t *rapid.T, dev *device.Device, c checker) error {
		return c.cast(dev, drawView(t, 0, limits{}), rapid.IntRange(0, 2).Draw(t, "width"))
	})
}

func TestRandomViewsBinary(t *testing.T) {
	forAll(t, oneOfEachWidth, func(t *rapid.T, dev *device.Device, c checker) error {
		operands := operandViews(shapes(0).Draw(t, "shape"), limits{})
		return c.sub(dev, operands.Draw(t, "a"), operands.Draw(t, "b"))
	})
}

func TestRandomViewsTriangle(t *testing.T) {
	forAll(t, oneOfEachWidth, func(t *rapid.T, dev *device.Device, c checker) error {
		a := drawView(t, 2, limits{})
		matrix := a.shape()[len(a.axes)-2:]
		return c.triangle(dev, a, rapid.IntRange(-matrix[0]-1, matrix[1]+1).Draw(t, "k"), rapid.Bool().Draw(t, "upper"))
	})
}

func TestRandomViewsReduce(t *testing.T) {
	forAll(t, accumulated, func(t *rapid.T, dev *device.Device, c checker) error {
		a := drawView(t, 0, limits{})
		return c.reduce(dev, a, axisSets(len(a.axes)).Draw(t, "axes"))
	})
}

func TestRandomViewsAssign(t *testing.T) {
	forAll(t, oneOfEachWidth, func(t *rapid.T, dev *device.Device, c checker) error {
		dst := drawView(t, 0, limits{injective: true})
		return c.assign(dev, dst, operandViews(dst.shape(), limits{}).Draw(t, "source"))
	})
}

func TestRandomViewsAssignWithinOneStorage(t *testing.T) {
	forAll(t, oneOfEachWidth, func(t *rapid.T, dev *device.Device, c checker) error {
		dst := drawView(t, 0, limits{injective: true, flat: true})
		return c.assignWithin(dev, dst, operandViews(dst.shape(), limits{flat: true}).Draw(t, "source"))
	})
}

func TestRandomViewsAssignBetweenWrapsOfOneSlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := oneOfEachWidth[rapid.IntRange(0, 3).Draw(t, "width")]
		dst := drawView(t, 0, limits{injective: true, flat: true})
		src := operandViews(dst.shape(), limits{flat: true}).Draw(t, "source")
		if err := c.assignBetweenWraps(dst, src, rapid.IntRange(0, dst.storage.Size()).Draw(t, "offset")); err != nil {
			t.Fatal(err)
		}
	})
}
