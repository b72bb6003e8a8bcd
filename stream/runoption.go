package stream

import (
	"errors"
	"time"
)

// A RunOption configures one run of a job.
type RunOption func(*runSettings) error

// runSettings holds what the options of a run have set.
type runSettings struct {
	name     string
	store    Store
	stateDir string
	interval time.Duration
	hooks    []Hook

	samplePeriod time.Duration
}

func newRunSettings(opts []RunOption) (runSettings, error) {
	settings := runSettings{name: "job", interval: time.Second}
	for _, opt := range opts {
		if opt == nil {
			return settings, errors.New("a RunOption is nil")
		}
		if err := opt(&settings); err != nil {
			return settings, err
		}
	}
	return settings, nil
}

// Checkpoint saves the job's progress in store, and resumes from what is there.
// A store that is also a [Hook] observes the run.
func Checkpoint(store Store) RunOption {
	return func(s *runSettings) error {
		s.store = store
		if hook, ok := store.(Hook); ok {
			s.hooks = append(s.hooks, hook)
		}
		if store == nil {
			return errors.New("the store given to Checkpoint is nil; pass one such as Dir(path), or leave the option out")
		}
		return nil
	}
}

// CheckpointEvery sets the time from the end of one checkpoint to the start of
// the next, which is one second by default. Without [Checkpoint] it is still
// how often sinks commit and sources are acknowledged.
func CheckpointEvery(d time.Duration) RunOption {
	return func(s *runSettings) error {
		s.interval = d
		return positive("CheckpointEvery", d)
	}
}

// JobName names the job in events and in the checkpoint store. Jobs that share
// a store need different names. The default is "job".
func JobName(name string) RunOption {
	return func(s *runSettings) error {
		s.name = name
		if name == "" {
			return errors.New("the option JobName needs a name that is not empty")
		}
		return nil
	}
}

// Observe sends the run's events to hook. It may be given more than once.
func Observe(hook Hook) RunOption {
	return func(s *runSettings) error {
		s.hooks = append(s.hooks, hook)
		if hook == nil {
			return errors.New("the hook given to Observe is nil")
		}
		return nil
	}
}
