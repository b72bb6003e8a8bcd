// Package killpoint names the moments between two durable writes, so that a test
// can kill the process at each. No program that is released sets [Hook].
package killpoint

// A Point is such a moment. None is passed for each row or each step.
type Point string

// The points, in the order in which a run passes them.
const (
	Rotated   Point = "rotated"    // a new refresh token is in the vault, and its access token has not been used
	Prepared  Point = "prepared"   // the sinks have prepared, and the checkpoint is not stored
	Appended  Point = "appended"   // the checkpoint is stored, and no sink has committed
	Output    Point = "output"     // one output of a stream step has committed, and perhaps not the next
	Committed Point = "committed"  // the sinks have committed, and the sources are not acknowledged
	Retired   Point = "retired"    // a stream has tidied up, and its step's result is not stored
	Ending    Point = "ending"     // the run's last event is about to be stored
	LastEvent Point = "last-event" // it is stored, and nobody has been told
	Printed   Point = "printed"    // the command has printed the outcome, and has not exited
)

// Hook is set by a test binary before it starts any work.
var Hook func(Point)

// Reach calls the hook, if there is one.
func Reach(point Point) {
	if Hook != nil {
		Hook(point)
	}
}
