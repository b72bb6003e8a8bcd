package jetstream

// A SourceOption configures [Ordered] or [Shared].
type SourceOption func(*sourceSettings)

type sourceSettings struct {
	subject   string
	latest    bool
	stopAtEnd bool
}

func settingsOf(opts []SourceOption) (s sourceSettings) {
	for _, opt := range opts {
		opt(&s)
	}
	return s
}

// Subject reads only the messages whose subject matches filter, which may hold wildcards.
func Subject(filter string) SourceOption {
	return func(s *sourceSettings) { s.subject = filter }
}

// StartAtLatest passes over the messages that are there when the job first
// starts, or when [Shared] creates its consumer. The default is to start with the oldest.
func StartAtLatest() SourceOption {
	return func(s *sourceSettings) { s.latest = true }
}

// StopAtEnd ends the input: for [Ordered] after the messages that were there at
// the start, and for [Shared] when its consumer has none left. Without it a
// source waits for more.
func StopAtEnd() SourceOption {
	return func(s *sourceSettings) { s.stopAtEnd = true }
}

// A SinkOption configures a [Sink]. There is none yet.
type SinkOption func(*sinkSettings)

type sinkSettings struct{}
