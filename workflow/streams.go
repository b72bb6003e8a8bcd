package workflow

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/base/trouble"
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
	// BadRows has the first five bad rows of a stream step in a workflow file, also once that has ended.
	BadRows []BadRow `json:"bad_rows,omitempty"`
	// LastError is the latest failure in the step's call stages that was to be tried again, or nil.
	LastError *CallError `json:"last_error,omitempty"`
}

// A BadRow is a row that a stream step could not read, compute or write. Its texts are masked, and cut after 500 bytes.
type BadRow struct {
	// Place is where the input has the row, such as "orders.csv:7", if that is known.
	Place  string `json:"place,omitempty"`
	Stage  string `json:"stage"`
	Reason string `json:"reason"`
	// Row is a JSON object, or the text that could not be parsed.
	Row string `json:"row"`
}

// A CallError is a failed attempt of a call stage. Its message is masked, and cut after 500 bytes.
type CallError struct {
	// Stage is the name that the stage has in the report.
	Stage   string `json:"stage"`
	Message string `json:"message"`
	// Attempt counts those for one row or batch, from 1.
	Attempt int       `json:"attempt"`
	Time    time.Time `json:"at"`
	// Retrying is the number of the step's calls that have failed and are still being tried.
	Retrying int `json:"retrying"`
}

// Streams returns the run's stream jobs, whichever process runs them. A job
// reports about once a second, and when it ends.
func (r *Run) Streams(ctx context.Context) ([]StreamStatus, error) {
	reports, err := r.handle.Reports(ctx)
	streams := make([]StreamStatus, 0, len(reports))
	snapshot := sync.OnceValues(func() (*backend.Snapshot, error) { return r.handle.Inspect(ctx) })
	for _, stored := range reports {
		var report backend.StreamReport
		if json.Unmarshal(stored.Data, &report) != nil {
			continue // nothing depends on it
		}
		if len(report.Trouble.BadRows) > 0 || report.Trouble.LastError != nil {
			now, err := snapshot()
			if err != nil {
				return nil, r.describe(err)
			}
			if step := now.Run.Find(stored.Step); step == nil || step.Round() != report.Round {
				report.Trouble = trouble.Report{} // the step has begun anew since
			}
		}
		state := Running
		if report.Failed {
			state = Failed
		} else if report.Ended {
			state = Completed
		}
		status := StreamStatus{
			Step: stored.Step, Name: stored.Name, State: state, Updated: report.Updated, Report: report.Report,
			LastError: (*CallError)(report.Trouble.LastError),
		}
		for _, row := range report.Trouble.BadRows {
			status.BadRows = append(status.BadRows, BadRow(row))
		}
		streams = append(streams, status)
	}
	return streams, r.describe(err)
}
