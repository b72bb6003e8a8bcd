package kafka

import "slices"

// A SourceOption configures [Partitions] or [Group].
type SourceOption func(*sourceSettings)

type sourceSettings struct {
	only      []int32
	latest    bool
	stopAtEnd bool
}

func settingsOf(opts []SourceOption) (s sourceSettings) {
	for _, opt := range opts {
		opt(&s)
	}
	return s
}

// Only makes [Partitions] read these partitions rather than all.
func Only(partitions ...int32) SourceOption {
	return func(s *sourceSettings) { s.only = slices.Compact(slices.Sorted(slices.Values(partitions))) }
}

// StartAtLatest passes over the messages that are there when the job, or the
// group, first starts. The default is to start with the oldest.
func StartAtLatest() SourceOption {
	return func(s *sourceSettings) { s.latest = true }
}

// StopAtEnd ends the input once the messages that were there at the start are
// read. Without it a source waits for more.
func StopAtEnd() SourceOption {
	return func(s *sourceSettings) { s.stopAtEnd = true }
}

// A SinkOption configures a [Sink]. There is none yet: producing is tuned on the client.
type SinkOption func(*sinkSettings)

type sinkSettings struct{}
