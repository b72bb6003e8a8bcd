package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/workflow"
)

// A refusal is an error that states its own status.
type refusal struct {
	status int
	error
}

func (r refusal) Unwrap() error { return r.error }

func refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Errorf(format, args...)}
}

func badRequest(format string, args ...any) error {
	return refuse(http.StatusBadRequest, format, args...)
}

var errClosing = refuse(http.StatusServiceUnavailable, "the server is shutting down; its runs go on when it is back")

// statusByError and statusByKind give the status of an error. If several fit, the highest counts.
var (
	statusByError = map[error]int{
		workflow.ErrNotFound:     http.StatusNotFound,
		workflow.ErrConflict:     http.StatusConflict,
		workflow.ErrOwned:        http.StatusConflict,
		workflow.ErrFinished:     http.StatusConflict,
		workflow.ErrMismatch:     http.StatusConflict,
		journal.ErrAnswered:      http.StatusConflict,
		workflow.ErrTooLarge:     http.StatusRequestEntityTooLarge,
		journal.ErrStorage:       http.StatusInternalServerError,
		workflow.ErrDamaged:      http.StatusInternalServerError,
		workflow.ErrNewer:        http.StatusInternalServerError,
		workflow.ErrClosed:       http.StatusServiceUnavailable,
		journal.ErrFenced:        http.StatusServiceUnavailable,
		context.Canceled:         http.StatusServiceUnavailable,
		context.DeadlineExceeded: http.StatusServiceUnavailable,
	}
	statusByKind = map[fault.Kind]int{
		fault.Invalid:  http.StatusBadRequest,
		fault.Conflict: http.StatusConflict,
	}
)

// statusOf takes an error that nobody has classed for a failure of the server.
func statusOf(err error) int {
	if stated, ok := errors.AsType[refusal](err); ok {
		return stated.status
	}
	highest := statusByKind[fault.KindOf(err)]
	for known, status := range statusByError {
		if errors.Is(err, known) {
			highest = max(highest, status)
		}
	}
	return cmp.Or(highest, http.StatusInternalServerError)
}

// logFailure logs an error if it is the server's own.
func (s *Server) logFailure(r *http.Request, err error) {
	if statusOf(err) == http.StatusInternalServerError && r.Context().Err() == nil {
		s.service.Logger().Error("a request has failed", "route", r.Pattern, "error", err)
	}
}
