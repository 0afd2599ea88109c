// Gopeers times gonum and gorgonia.org/tensor on one of the cases in cases_test.go, for
// scripts/cpu_peers.py. It is a module of its own, so that they are no dependencies of the library.
//
//	gopeers CASE N
//
// For each peer that has the op, it checks the result at a small size, and then prints the
// peer's name and the seconds of a call with a fresh result and with an existing one.
package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/gonum/floats"
)

// A contender is a peer's way to do one case on given inputs.
type contender struct {
	// call writes into its last result if reuse is set.
	call func(reuse bool)
	// result returns the elements in the order of their memory.
	result func() []float64
	// allocates says that call cannot reuse a result.
	allocates bool
}

type entry func(in []array) contender

var peers = map[string]map[string]entry{"gonum": gonumEntries, "gorgonia": gorgoniaEntries}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: gopeers CASE N")
	}
	name, n := os.Args[1], must(strconv.Atoi(os.Args[2]))
	p, known := problems(n)[name]
	if !known {
		return
	}
	in := p.inputs(100)
	for peer, entries := range peers {
		enter, hasOp := entries[name]
		if !hasOp {
			continue
		}
		if !isRight(name, enter) {
			log.Fatalf("%s gives another result for %s", peer, name)
		}
		c := enter(in)
		fresh := seconds(func() { c.call(false) })
		existing := fresh
		if !c.allocates {
			existing = seconds(func() { c.call(true) })
		}
		fmt.Println(peer, fresh, existing)
	}
}

// isRight uses a size at which a running sum in float32 is still close.
func isRight(name string, enter entry) bool {
	p := problems(512)[name]
	in := p.inputs(1)
	c, want := enter(in), must(p.reference(in).ToSlice())
	return !slices.ContainsFunc([]bool{false, true}, func(reuse bool) bool {
		c.call(reuse)
		return !floats.EqualApprox(c.result(), want, 1e-4)
	})
}

// seconds returns the time of one call in the median round. As in timing.py, slow calls get fewer repeats.
func seconds(call func()) float64 {
	round := func(calls int) float64 {
		start := time.Now()
		for range calls {
			call()
		}
		return time.Since(start).Seconds() / float64(calls)
	}
	calls, rounds := 3, 5
	if first := round(1); first > 0.3 {
		calls, rounds = 1, 1
	} else if first > 0.03 {
		calls = 1
	}
	times := make([]float64, rounds)
	for i := range times {
		times[i] = round(calls)
	}
	slices.Sort(times)
	return times[rounds/2]
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
