// Package pipeline runs a stream step: a [Plan] of a source, stages and outputs.
//
// A step is one straight stream of batches, each a chunk of the input. On each
// core a worker makes tables of a batch, takes those through all stages and encodes
// their rows. A batch has a lane for each output, and carries its bad rows along, so
// that one sink at the end sees everything in the order of the input.
package pipeline

import (
	"context"
	"encoding/json"
	"io"

	"github.com/millrace/millrace/internal/base/confine"
	"github.com/millrace/millrace/stream"
)

// Env is what a stream step needs from its surroundings. Every field may be left out.
type Env struct {
	// Dir is where relative paths start.
	Dir string
	// Fence confines the files that the step may use.
	Fence *confine.Fence
	// Store keeps the checkpoints. A step whose input cannot rewind leaves it alone.
	Store stream.Store
	// StateDir is a folder of this step alone, for state that does not fit in memory or in a checkpoint.
	// It need not exist.
	StateDir string
	// Lasting is for an incremental step.
	Lasting Lasting
	// Stdin and Stdout stand for the path "-".
	Stdin  io.Reader
	Stdout io.Writer
	// Notify is told each guess about an input, and each warning, once. Calls never overlap.
	Notify func(Notice)
	// Progress is called as the step goes on, up to some thousand times a second.
	// Calls never overlap.
	Progress func(Progress)
	// Hook gets the events of the step's stream. Their reports count rows, and
	// list the source, the stages and the outputs as the config does. Their contexts carry a trouble.Report.
	Hook    stream.Hook
	Secrets Secrets
	// Mask hides all secrets in a text for the step's report.
	Mask func(string) string
	// LogRetry is given a line for each failed call that is tried again. Calls may overlap.
	LogRetry func(string)
	// Succeeded is called once, if the step has.
	Succeeded func(Summary)

	// ChunkSize is the bytes of input in a batch, or 0 for the default. Tests vary it, and it must not change a result.
	ChunkSize int
}

// A Notice is a line for the user.
type Notice struct {
	Text string
	// Warning marks something that may need mending, as against a detected setting.
	Warning bool
}

// Progress says how far a step has come.
type Progress struct {
	// Rows is the number of rows read, those before a resume included.
	Rows int64
	// Done and Total are bytes of input. Total is 0 if it is not known.
	Done, Total int64
	// ResumedFrom is the number of rows that had been read at the checkpoint
	// from which the step went on, or 0.
	ResumedFrom int64
}

// Result counts rows. Written is the sum over all sinks.
type Result struct {
	Read     int64 `json:"read"`
	Written  int64 `json:"written"`
	Rejected int64 `json:"rejected"`
}

// A Summary is the output of a step.
type Summary struct {
	Result
	Outputs []OutputCount `json:"outputs"` // in the order of the branches
	// An incremental step has one of these.
	Cursor json.RawMessage `json:"cursor,omitempty"`
	Files  []string        `json:"files,omitzero"`
}

// An OutputCount has the rows that one output has taken. It names only the connector, as a path may hold a secret.
type OutputCount struct {
	To      string `json:"to"`
	Written int64  `json:"written"`
}

// Run runs a plan. An error that another attempt would only repeat, such as a
// bad row, is marked by policy.Permanent.
func Run(ctx context.Context, plan *Plan, env Env) (Result, error) {
	j := newJob(plan, env)
	defer j.closeShared()
	err := j.run(ctx)
	if err == nil && env.Succeeded != nil {
		env.Succeeded(j.summary())
	}
	return j.tally.Result, err
}

func (j *Job) summary() Summary {
	summary := Summary{Result: j.tally.Result}
	for _, b := range j.Branches {
		summary.Outputs = append(summary.Outputs, OutputCount{b.Kind, b.meter.written()})
	}
	return summary
}
