// Hot prints what the standard library's forms and package hot's cost on this
// machine, piece by piece and in combined loops.
//
//	go run ./examples/hot [-n turns]
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"
)

func main() {
	log.SetFlags(0)
	turns := flag.Int("n", 2_000_000, "turns of each loop")
	flag.Parse()
	if err := compare(os.Stdout, *turns); err != nil {
		log.Fatal(err)
	}
}

func compare(w io.Writer, turns int) error {
	if turns <= 0 {
		return fmt.Errorf("-n must be positive, not %d", turns)
	}
	fmt.Fprintf(w, "%-28s %12s %12s %8s\n", "per turn", "standard", "hot", "ratio")
	for _, c := range comparisons {
		var cost [2]float64
		for i, run := range []loop{c.standard, c.tuned} {
			start := time.Now()
			if done := run(turns); done != turns {
				return fmt.Errorf("%s: %d of %d turns were done", c.name, done, turns)
			}
			cost[i] = float64(time.Since(start)) / float64(turns)
		}
		fmt.Fprintf(w, "%-28s %9.1f ns %9.1f ns %7.1fx\n", c.name, cost[0], cost[1], cost[0]/cost[1])
	}
	return nil
}
