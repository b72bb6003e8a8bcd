//go:build race

package main

// underRace has the binary built with the detector too.
const underRace = true
