package backend

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/base/trouble"
	"github.com/millrace/millrace/stream"
)

// reportEvery spaces out the reports of a stream that checkpoints often.
const reportEvery = 400 * time.Millisecond

// A StreamReport is what [Env.Report] carries.
type StreamReport struct {
	Updated time.Time `json:"updated_at"`
	Ended   bool      `json:"ended"`
	Failed  bool      `json:"failed"` // the step has the error, with its secrets masked
	stream.Report
	Trouble trouble.Report `json:"trouble,omitzero"`
	// Round is that of the step. A report stays until the next round has one.
	Round int `json:"round,omitempty"`
}

// Watch returns a hook that reports a step's stream as it goes.
func Watch(env Env, name string) stream.Hook {
	var mu sync.Mutex
	var last time.Time
	return stream.HookFunc(func(ctx context.Context, e stream.Event) {
		if e.Stage != "" || e.Kind == stream.EventStarted { // a short stream costs one write
			return
		}
		mu.Lock()
		defer mu.Unlock()
		report := StreamReport{time.Now(), e.Kind == stream.EventEnded, e.Err != nil, e.Report, trouble.Of(ctx), roundOf(env)}
		if report.Ended || report.Updated.Sub(last) >= reportEvery {
			data, _ := json.Marshal(report) // numbers and text
			env.Report(name, data)
			last = report.Updated
		}
	})
}
