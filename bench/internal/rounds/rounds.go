// Package rounds lets a benchmark with a costly set-up take all its samples in
// one process. Unlike go test's -count, it has the sides take turns.
package rounds

import (
	"iter"
	"os"
	"strconv"
)

// Variable is the environment variable that holds the number of rounds.
const Variable = "MILLRACE_BENCH_ROUNDS"

// Count returns the number of rounds, by default 1.
func Count() int {
	n, _ := strconv.Atoi(os.Getenv(Variable))
	return max(n, 1)
}

// Of yields every side once in each round.
func Of[T any](sides ...T) iter.Seq[T] {
	return func(yield func(T) bool) {
		for i := range Count() * len(sides) {
			if !yield(sides[i%len(sides)]) {
				return
			}
		}
	}
}
