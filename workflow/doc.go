// Package workflow runs graphs of typed steps and finishes them after a crash.
//
// A [Workflow] is built once, from [Step], [Each], [Sleep], [Await], [Decision],
// [Child] and [Func]. Each returns a [Node], through which later steps read its output.
// An [Engine] runs workflows on a [Backend], and a [Run] watches and steers one
// run, from any process that shares the back end.
//
// # Order
//
// A step starts as soon as the steps named in its [After] have completed or been
// skipped. Steps with no order between them run at the same time. A step that
// waits, for a time, a signal, a decision or a child run, holds no goroutine.
//
// # Crashes
//
// A step's result is in the journal before anything that depends on it starts,
// and a finished step never runs again. A step that was cut off runs again with
// the same [StepInfo.IdempotencyKey], and a stream in it goes on from its
// [Checkpoints]. Attempt counts and timers survive.
//
// Inputs, outputs and signals are stored as JSON of at most [MaxPayload] bytes.
// Steps always get the decoded value, so they see the same with and without a
// crash. A type that JSON would lose is refused when the workflow is registered
// or first started.
//
// # Failure
//
// An error or a panic fails the attempt. Once a step is out of attempts, the
// steps under way are cancelled and waited for, the undos of [Node.Undo] and the
// [OnError] hooks run, and the run fails, unless the step is [Optional] or has a
// fallback. [Run.Retry] goes on from there, if nothing was undone.
package workflow
