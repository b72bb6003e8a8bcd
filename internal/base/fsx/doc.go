// Package fsx has the file operations that must hold across a crash or between
// processes: replacing a file whole, making a folder's names durable, and locks.
// A lock ends when its file is closed or its process dies, so it needs no time-out.
package fsx
