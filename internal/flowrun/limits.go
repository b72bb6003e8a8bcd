package flowrun

// Limits says what an operator does not let files do. The zero value allows all.
type Limits struct {
	NoShell bool
	// Folders, if there are any, hold all the files that steps may read or write.
	Folders []string
}
