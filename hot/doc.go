// Package hot has the parts of loops that run millions of times a second: a
// cancel [Flag] that costs one load, a [Ring] between two goroutines that takes
// no lock, and a [Pool] that reuses its goroutines. None allocates per use.
//
// Flag and Ring are polled, which suits a goroutine that has other work to do.
// A goroutine that would only wait is better off blocked on a channel or a
// context: polling would burn a core.
//
// A size that is not positive is a programming error, and constructors panic
// on it, as make does.
package hot
