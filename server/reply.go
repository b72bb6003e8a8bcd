package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/workflow"
)

// reply returns an error only if it has written nothing.
func reply[T any](w http.ResponseWriter, status int, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return refuse(http.StatusInternalServerError, "the answer cannot be written as JSON: %v", err)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(data, '\n')) // the client has gone
	return nil
}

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

type failure struct {
	Message  string         `json:"message"`
	Problems yamlnode.Error `json:"problems,omitempty"`
}

func failureOf(err error) map[string]failure {
	problems, _ := errors.AsType[yamlnode.Error](err)
	return map[string]failure{"error": {err.Error(), problems}}
}

func fail(w http.ResponseWriter, err error) {
	_ = reply(w, statusOf(err), failureOf(err)) // text and numbers always encode
}
