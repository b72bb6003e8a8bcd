// Package stdio keeps standard input and output for a protocol, out of the reach of steps.
package stdio
