package backend

import (
	"errors"

	"github.com/millrace/millrace/internal/run/steplog"
)

// A LogKeeper is a [Driver] that keeps what steps print and log.
type LogKeeper interface {
	// Log returns the log to which a run writes, or says why there is no place for it.
	Log(run string) (steplog.Log, error)
}

// A LoggingEnv is an [Env] whose call has a log.
type LoggingEnv interface {
	// LogWriter makes the call's writer on first use. That is closed before the call's result is recorded.
	LogWriter() *steplog.Writer
}

// Log is that of a [LogKeeper].
func (e *Engine) Log(run string) (steplog.Log, error) {
	if keeper, ok := e.driver.(LogKeeper); ok {
		return keeper.Log(run)
	}
	return nil, errors.New("this back end keeps no logs")
}

// LogWriter returns the writer of a call. If it has no log that is nil, which drops what it is given.
func LogWriter(env Env) *steplog.Writer {
	if logging, ok := env.(LoggingEnv); ok {
		return logging.LogWriter()
	}
	return nil
}
