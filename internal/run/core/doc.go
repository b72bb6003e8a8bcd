// Package core is the state machine of a workflow run. It has no goroutine,
// clock, randomness or I/O and evaluates no expression, so that every back end
// can drive it and get the same run.
//
// A shell feeds a [Run] one [Input] at a time: a step has returned, a timer has
// fired, a signal has come. The run answers in [Effects], with a frame of
// events and a list of commands. The shell makes the frame durable, then
// carries out the commands in order, and their outcomes are later inputs.
//
// The state changes only by folding an [Event] into it, and every consequence
// of an input is an event in the same frame. Replaying frames therefore decides
// nothing, and old journals stay valid when the rules change. After a replay,
// the input [Recover] issues the commands that were outstanding.
//
// A [Graph] is a tree of lists of nodes. A run makes a [Scope] each time it
// enters a list, such as for one iteration of a loop, with a [Step] for each
// node. The run itself is a step too: its lists are the workflow's steps and
// its two hooks.
//
// A retry may bring a [Revision], which begins steps anew or moves the run to an
// edited graph. That is an event too, so no frame is ever rewritten.
package core
