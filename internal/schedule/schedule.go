// Package schedule starts workflows at the times that cron expressions name.
package schedule

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/millrace/millrace/internal/service"
)

// ErrTaken means that a different schedule has the name.
var ErrTaken = errors.New("the name is taken")

// A Spec is a schedule as a user gives it.
type Spec struct {
	Name     string          `json:"name"`
	Workflow string          `json:"workflow"`
	Cron     string          `json:"cron"`
	TZ       string          `json:"tz"`
	CatchUp  string          `json:"catch_up"`
	Overlap  string          `json:"overlap"`
	Inputs   json.RawMessage `json:"inputs"`
}

// A Schedule is a Spec with its defaults filled in, and what has become of it.
type Schedule struct {
	Spec
	Dir       string    `json:"dir"`
	Paused    bool      `json:"paused"`
	CreatedAt time.Time `json:"created_at"`
	NextAt    time.Time `json:"next_at,omitzero"`
	LastAt    time.Time `json:"last_at,omitzero"`
	LastRun   string    `json:"last_run,omitempty"`
	Problem   string    `json:"problem,omitempty"`
}

// A Scheduler is safe for concurrent use.
type Scheduler struct{ service *service.Service }

// New returns the scheduler of a service's database.
func New(s *service.Service) *Scheduler { return &Scheduler{service: s} }

// Add stores a schedule.
func (s *Scheduler) Add(context.Context, Spec) (Schedule, error) {
	return Schedule{}, errors.ErrUnsupported
}

// List returns all schedules.
func (s *Scheduler) List(context.Context) ([]Schedule, error) { return []Schedule{}, nil }

// SetPaused pauses or resumes a schedule.
func (s *Scheduler) SetPaused(context.Context, string, bool) (Schedule, error) {
	return Schedule{}, errors.ErrUnsupported
}

// Remove forgets a schedule.
func (s *Scheduler) Remove(context.Context, string) error { return errors.ErrUnsupported }

// Run fires schedules until ctx ends.
func (s *Scheduler) Run(context.Context) {}
