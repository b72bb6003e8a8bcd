// Package fp has values that say in their type what may be missing, may have
// failed or is yet to come.
//
// [Option], [Result], [Either], [Either3] to [Either5] and [Patch] are small
// structs, passed by value; making or reading one does not allocate. Their
// names and encodings follow github.com/samber/mo, so code and stored data
// carry over. A decoder that fails leaves its receiver as it was, and one that
// succeeds leaves nothing of the old value.
//
// A method cannot change its type's parameters, so what does is a function
// named after the type: [MapOption], [FlatMapResult], [MatchEither]. [Do] is
// often the shorter way to chain Options and Results.
//
// A [Future] is a computation under way. [Task], [IO] and [State] describe
// computations, and run nothing until asked.
package fp

//go:generate go run ./internal/generate
