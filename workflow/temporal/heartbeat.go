package temporal

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/millrace/millrace/internal/run/journal"
)

// heartbeats tell Temporal that an activity is alive, and how far its streams have come.
type heartbeats struct {
	mu      sync.Mutex
	timer   *time.Timer // nil once stopped
	reports reports
}

// startHeartbeats sends nothing for a step that is quick. The answers bring cancellations.
func (d *driver) startHeartbeats(ctx context.Context) *heartbeats {
	h, info := new(heartbeats), activity.GetInfo(ctx)
	every := min(time.Second, info.HeartbeatTimeout/8)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.timer = time.AfterFunc(every, func() {
		// The SDK's own heartbeat would end the step if the server were slow for
		// a second, so it is only asked to act on a failure.
		patient, cancel := context.WithTimeout(context.WithoutCancel(ctx), info.HeartbeatTimeout)
		defer cancel()
		err := d.client.RecordActivityHeartbeat(patient, info.TaskToken, h.latest())
		if err != nil && ctx.Err() == nil {
			activity.RecordHeartbeat(ctx, h.latest())
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.timer != nil {
			h.timer.Reset(every)
		}
	})
	return h
}

func (h *heartbeats) stop() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.timer.Stop()
	h.timer = nil
}

func (h *heartbeats) add(r journal.Report) {
	const most = 64 // streams of one step
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, known := h.reports.index[[2]string{r.Step, r.Name}]; known || len(h.reports.all) < most {
		h.reports.add(r)
	}
}

func (h *heartbeats) latest() []journal.Report {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.reports.all)
}
