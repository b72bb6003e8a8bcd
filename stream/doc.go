// Package stream runs typed pipelines at close to the speed of a loop, and
// finishes them after a crash.
//
// A [Stream] is a description, made from a source and changed by operators. An
// operator that changes the items' type is a function, such as [Map]; the rest
// are methods. [Stream.To] or [Stream.ForEach] ends a stream in a [Job], which
// [Job.Run] runs.
//
// # Execution
//
// Stages call each other directly on one goroutine. Another starts only at a
// boundary: [Workers], [Stream.Buffer], a fan-in, a reader that may block, or an
// operator with a timer. [Job.Explain] shows them. Items keep their order unless
// [Unordered] or [Merge] says otherwise. Statistics are always on, and neither
// they nor checkpoints change the plan or the result.
//
// # Ending
//
// At the end of input, folds and partial batches are emitted and sinks publish.
// An early stop, as by [Stream.Take], is the end of input for the stages after
// it and cancels those that feed only it. A failure, a panic or the end of the
// context cancels every stage: nothing more is emitted and nothing is
// published. In each case Run returns only when all its goroutines have ended.
// [Stream.Catch] confines a failure to the stages before it, and [Finally]
// cleans up after any ending.
//
// Operators return no errors. A wrong argument, an option that does not fit or
// a shape that could deadlock is refused when the job starts, before any item
// is read.
//
// # Checkpoints
//
// With [Checkpoint], a barrier travels with the items from the sources to the
// sinks about once a second. It saves each source's position and each stage's
// state, and has each sink prepare what it was given; the checkpoint is then
// stored, the sinks commit and the sources are acknowledged. Running the same
// job again goes on from there. Variables captured by callbacks are not saved.
//
// A job may gain or lose stateless stages between a crash and a resume, but not
// sources, stateful stages or sinks. They are matched by name; see [Name].
package stream
