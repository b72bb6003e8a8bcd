package backend

// A Replaceable names a step of a workflow, without the numbers of its loops.
type Replaceable struct {
	Workflow *Definition
	Step     string
}

// Functions holds durable functions between their turns.
type Functions struct{}

// Close ends those that are live.
func (*Functions) Close() {}
