package workflow

import (
	"context"
	"encoding/json"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/stream"
)

// StreamStatus is the latest news of a stream job in a step.
type StreamStatus struct {
	// Step is the full id, and Name the one given to [Checkpoints].
	Step string `json:"step,omitempty"`
	Name string `json:"name"`
	// State is Running, Completed or Failed. A job that a crash cut off stays
	// Running until its step is resumed.
	State   State     `json:"status"`
	Updated time.Time `json:"updated_at"`
	stream.Report
}

// Streams returns the run's stream jobs, whichever process runs them. A job
// reports about once a second, and when it ends.
func (r *Run) Streams(ctx context.Context) ([]StreamStatus, error) {
	reports, err := r.handle.Reports(ctx)
	streams := make([]StreamStatus, 0, len(reports))
	for _, stored := range reports {
		var report backend.StreamReport
		if json.Unmarshal(stored.Data, &report) != nil {
			continue // nothing depends on it
		}
		state := Running
		if report.Failed {
			state = Failed
		} else if report.Ended {
			state = Completed
		}
		streams = append(streams, StreamStatus{stored.Step, stored.Name, state, report.Updated, report.Report})
	}
	return streams, r.describe(err)
}
