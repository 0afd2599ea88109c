package ops_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// Inside Fuse, slices and the ops that have precedents give placeholders. Almost any other use makes a
// whole tensor of one, so these tests look at theirs as late as they can.

// eachTwice runs a test on each device, and again once its ops have precedents.
func eachTwice(t *testing.T, test func(*testing.T, *device.Device)) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		test(t, dev)
		test(t, dev)
	})
}

// fuseKnown is Fuse for a function whose parameter the recording knows already.
func fuseKnown[R any](f func(floatTensor) R) func(floatTensor) R {
	return ops.Fuse(func(x floatTensor) R {
		ops.Neg(x)
		return f(x)
	})
}

func TestACopyOfATensorOutlastsAChangeOfTheOriginal(t *testing.T) {
	text, err := json.Marshal(vector[float32](device.CPU(), 7))
	require.NoError(t, err)
	eachTwice(t, func(t *testing.T, dev *device.Device) {
		holds(t, fuseKnown(func(x floatTensor) floatTensor {
			result, view, decoded := ops.MulScalar(x, 10), x.Slice(tensor.From(2)), ops.AddScalar(x, 1)
			*result, *view = *view, *result
			before := *decoded
			require.NoError(t, json.Unmarshal(text, decoded))
			return ops.Concat(0, ops.Neg(result), result, ops.Neg(view), &before, decoded.To(dev))
		})(vector[float32](dev, 1, 2, 3)), -3, 3, -10, -20, -30, 2, 3, 4, 7)
	})
}

func TestAParameterMayBeOverwrittenWithItsOwnView(t *testing.T) {
	eachTwice(t, func(t *testing.T, dev *device.Device) {
		x := vector[float32](dev, 1, 2, 3)
		holds(t, fuseKnown(func(x floatTensor) floatTensor {
			whole := *x
			*x = *x.Slice(tensor.From(2))
			return ops.Concat(0, whole.Contiguous(), x)
		})(x), 1, 2, 3, 3)
		holds(t, x, 3)
	})
}

func TestPlaceholdersEndWithTheirCall(t *testing.T) {
	eachTwice(t, func(t *testing.T, dev *device.Device) {
		var leaked []floatTensor
		leak := fuseKnown(func(x floatTensor) floatTensor {
			leaked = []floatTensor{ops.Neg(x), x.Slice(tensor.All()), new(*ops.Neg(x))}
			return ops.Neg(leaked[0])
		})
		check := func(x floatTensor) floatTensor {
			for _, gone := range leaked {
				for _, err := range []error{ops.Add(x, gone).Err(), ops.Assign(x, gone), gone.Slice().Err(), gone.Err()} {
					require.ErrorIs(t, err, tensor.ErrReleased)
					assert.ErrorContains(t, err, "Keep")
				}
			}
			return x
		}
		x := vector[float32](dev, 1, 2)
		holds(t, check(leak(x)), 1, 2)
		holds(t, fuseKnown(check)(leak(x)), 1, 2)
		holds(t, fuseKnown(func(x floatTensor) floatTensor { return check(leak(x)) })(x), 1, 2)
	})
}

func TestPlaceholdersLastThroughStops(t *testing.T) {
	eachTwice(t, func(t *testing.T, dev *device.Device) {
		for _, period := range []int{1, 3, 100} {
			sameUnderFuse(t, dev, func(u floatTensor) floatTensor {
				inside := u.Slice(tensor.From(1)).Slice(tensor.Until(-1), tensor.From(1).Step(2))
				older, old := ops.Neg(inside), ops.Neg(inside)
				for turn := range 10 {
					older, old = old, ops.Sub(old, ops.Add(older, inside))
					require.NoError(t, ops.Assign(inside, ops.Sub(old, u.Slice(tensor.From(2), tensor.Until(12)))))
					require.NoError(t, ops.Assign(older, ops.AddScalar(older, 1)))
					if turn%period == period-1 {
						older = ops.AddScalar(older, u.At(1, 1))
					}
				}
				return ops.Add(older, old)
			})
		}
	})
}

func TestPlaceholdersLastThroughAFullRecording(t *testing.T) {
	const turns = 6000
	eachTwice(t, func(t *testing.T, dev *device.Device) {
		x := vector[float32](dev, 1, 2)
		holds(t, fuseKnown(func(x floatTensor) floatTensor {
			first, view, total := ops.Neg(x), x.Slice(tensor.From(1)), ops.Neg(x)
			for range turns {
				total = ops.Sub(total, first)
				require.NoError(t, ops.Assign(view, ops.AddScalar(view, 1)))
			}
			return ops.Concat(0, first, total)
		})(x), -1, -2, turns-1, 2*turns-2)
		holds(t, x, 1, 2+turns)
	})
}

func TestReleasingAPlaceholder(t *testing.T) {
	eachTwice(t, func(t *testing.T, dev *device.Device) {
		holds(t, fuseKnown(func(x floatTensor) floatTensor {
			owner, view := ops.Neg(x), x.Slice(tensor.From(1))
			ofOwner, ofView, copied := owner.Slice(tensor.From(1)), view.Slice(tensor.All()), *view
			sum := ops.Sub(ofView, ofOwner)
			owner.Release()
			view.Release()
			for _, gone := range []floatTensor{ofOwner, &copied} {
				for _, err := range []error{ops.Neg(gone).Err(), ops.Assign(sum, gone), ops.Assign(gone, sum), gone.Slice().Err()} {
					require.ErrorIs(t, err, tensor.ErrReleased)
				}
			}
			return ops.Add(sum, ofView)
		})(vector[float32](dev, 1, 2)), 6)
	})
}

func TestAPanicKeepsTheWritesOfPlaceholders(t *testing.T) {
	eachTwice(t, func(t *testing.T, dev *device.Device) {
		var kept floatTensor
		x, state := vector[float32](dev, 1, 2, 3), make([]floatTensor, 1)
		inner := ops.Fuse(func(x floatTensor, state []floatTensor) {
			for range 2 {
				require.NoError(t, ops.Assign(x.Slice(tensor.From(1)), ops.Neg(x.Slice(tensor.Until(2)))))
			}
			kept, state[0] = ops.Keep(ops.AddScalar(x, 1)), ops.Neg(x)
			panic("inside")
		})
		assert.PanicsWithValue(t, "inside", func() { ops.Fuse(inner)(x, state) })
		holds(t, ops.Concat(0, x, kept, state[0]), 1, -1, 1, 2, 0, 2, -1, 1, -1)
	})
}

func TestPlaceholdersHaveTheUsualLayoutsAndErrors(t *testing.T) {
	describe := func(x floatTensor) (all []string) {
		for _, a := range []floatTensor{x, x.T(), x.Flip(0), x.Select(0, 0).Select(0, 1), x.BroadcastTo(2, 3, 4), x.Reshape(1, 3, 1, 2, 1, 2, 1)} {
			for _, r := range []tensor.Range{tensor.All(), tensor.From(-1), tensor.Until(0), tensor.From(1).Step(9), tensor.All().Step(2), tensor.From(5)} {
				for _, view := range []floatTensor{a.Slice(), a.Slice(r), a.Slice(tensor.All(), r)} {
					negated, wide := ops.Neg(view), ops.Cast[float64](view)
					all = append(all, fmt.Sprint(ops.Assign(view, view), view.Layout(), negated.Layout(), wide.Layout(), negated, wide))
				}
			}
		}
		return all
	}
	eachTwice(t, func(t *testing.T, dev *device.Device) {
		x := counting[float32](dev, 3, 4)
		assert.Equal(t, withoutCallers(describe(x)), withoutCallers(fuseKnown(describe)(x)))
	})
}

func TestAPrecedentHoldsOnlyForItsArgumentsAndLayouts(t *testing.T) {
	describe := func(x floatTensor) (all []string) {
		doubled := ops.Add(x, x)
		for _, a := range []floatTensor{x, x.T(), x.Flip(1), doubled, doubled.Narrow(0, 1, 3), doubled.Narrow(-2, 0, 2), x.Reshape(2, 6), x.Unsqueeze(0)} {
			for n := -2; n <= 2; n++ {
				results := append(a.Split(n, 1, 2), ops.Sum(a, n), ops.Max(a, n), ops.Roll(a, n, 0), ops.Roll(a, 1, n), ops.Concat(n, a, a),
					a.Unsqueeze(n), a.Reshape(n, 4), a.Permute(n, 0), a.Narrow(n, 1, 3), a.T(), ops.Eval(a), ops.MulScalar(a, float32(n)),
					ops.MatMul(a, x), ops.MatMul(x, a), ops.Sub(a, x), ops.Sub(tensor.Scalar(float32(n)), a), ops.Where(ops.Less(a, x), a, tensor.Scalar[float32](9)))
				for _, r := range results {
					all = append(all, fmt.Sprint(ops.Neg(r), r.Layout()))
				}
			}
		}
		return all
	}
	eachTwice(t, func(t *testing.T, dev *device.Device) {
		x := counting[float32](dev, 3, 4)
		assert.Equal(t, withoutCallers(describe(x)), withoutCallers(ops.Fuse(describe)(x)))
	})
}

func TestAViewOfAPlaceholderFollowsIt(t *testing.T) {
	eachTwice(t, func(t *testing.T, dev *device.Device) {
		holds(t, ops.Fuse(func(x floatTensor) floatTensor {
			released, written, read := ops.Neg(x), ops.Neg(x), ops.Neg(x)
			gone, part, late := released.Narrow(0, 1, 3), written.Narrow(0, 1, 3).Narrow(0, 1, 2), read.Narrow(0, 1, 3)
			released.Release()
			require.ErrorIs(t, ops.Neg(gone).Err(), tensor.ErrReleased)
			require.NoError(t, ops.Assign(part, tensor.Scalar[float32](7)))
			assert.InDelta(t, -1, written.At(0), 0) // which stops the recording
			return ops.Concat(0, written, ops.Neg(late), part)
		})(vector[float32](dev, 1, 2, 3)), -1, -2, 7, 2, 3, 7)
	})
}

// withoutCallers drops the end of each error, which differs under Fuse.
func withoutCallers(all []string) string {
	return regexp.MustCompile(` \(called from [^)]*\)`).ReplaceAllString(strings.Join(all, "\n"), "")
}

func TestAnUnrelatedCallMayCaptureAPlaceholder(t *testing.T) {
	eachTwice(t, func(t *testing.T, dev *device.Device) {
		other := vector[float32](dev, 10, 20)
		holds(t, fuseKnown(func(x floatTensor) floatTensor {
			captured := ops.Neg(x)
			sum := fuseKnown(func(other floatTensor) floatTensor {
				sum := ops.Add(ops.Neg(other), captured)
				require.NoError(t, ops.Assign(captured, ops.Neg(captured)))
				return ops.Add(sum, ops.MulScalar(captured, 100))
			})(other)
			return ops.Concat(0, sum, captured)
		})(vector[float32](dev, 1, 2)), 89, 178, 1, 2)
	})
}

func TestGoroutinesMayShareAPlaceholder(t *testing.T) {
	f := fuseKnown(func(x floatTensor) floatTensor {
		var group sync.WaitGroup
		result, view, parts := ops.Neg(x), x.Slice(tensor.All()), make([]floatTensor, 6)
		for i := range parts {
			group.Go(func() {
				part := ops.Sub(view, result)
				for range 20 {
					part = ops.Add(part, view.Slice(tensor.All()))
					switch i {
					case 0:
						assert.InDelta(t, -1, result.At(0), 0)
					case 1:
						assert.Equal(t, result.Shape(), view.Shape())
					case 2:
						part = ops.Fuse(ops.Neg[float32])(ops.Neg(part))
					}
				}
				parts[i] = part
			})
		}
		group.Wait()
		return ops.Sum(ops.Stack(0, parts...), 0)
	})
	eachTwice(t, func(t *testing.T, dev *device.Device) {
		for range 4 * fusedCalls {
			holds(t, f(vector[float32](dev, 1, 2)), 132, 264)
		}
	})
}

func TestAnInnerCallMayOutlastTheOuterOne(t *testing.T) {
	eachTwice(t, func(t *testing.T, dev *device.Device) {
		begun, returned, done := make(chan struct{}), make(chan struct{}), make(chan floatTensor)
		inner := fuseKnown(func(x floatTensor) floatTensor {
			early := ops.Neg(x)
			close(begun)
			<-returned
			return ops.Keep(ops.Sub(early, x.Slice(tensor.All())))
		})
		ops.Fuse(func(x floatTensor) {
			go func() { done <- inner(x) }()
			<-begun
		})(vector[float32](dev, 1, 2))
		close(returned)
		holds(t, <-done, -2, -4)
	})
}
