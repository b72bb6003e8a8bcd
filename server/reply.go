package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/millrace/millrace/internal/doc"
	"github.com/millrace/millrace/internal/journal"
	"github.com/millrace/millrace/internal/schedule"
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

func refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Errorf(format, args...)}
}

var errClosing = refuse(http.StatusServiceUnavailable, "the server is shutting down; its runs go on when it is back")

var statuses = map[int][]error{
	http.StatusNotFound:              {workflow.ErrNotFound},
	http.StatusRequestEntityTooLarge: {workflow.ErrTooLarge},
	http.StatusInternalServerError:   {journal.ErrStorage, workflow.ErrDamaged, workflow.ErrNewer},
	http.StatusServiceUnavailable:    {workflow.ErrClosed, context.Canceled, context.DeadlineExceeded},
	http.StatusConflict: {
		workflow.ErrConflict, workflow.ErrOwned, workflow.ErrFinished, workflow.ErrMismatch, journal.ErrAnswered, schedule.ErrTaken,
	},
}

// statusOf takes an error of no known kind for a refusal of what was asked.
func statusOf(err error) int {
	if stated, ok := errors.AsType[refusal](err); ok {
		return stated.status
	}
	worst := http.StatusBadRequest
	for status, kinds := range statuses {
		if slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }) {
			worst = max(worst, status)
		}
	}
	return worst
}

type failure struct {
	Message  string    `json:"message"`
	Problems doc.Error `json:"problems,omitempty"`
}

func failureOf(err error) map[string]failure {
	problems, _ := errors.AsType[doc.Error](err)
	return map[string]failure{"error": {err.Error(), problems}}
}

func fail(w http.ResponseWriter, err error) {
	_ = reply(w, statusOf(err), failureOf(err)) // text and numbers always encode
}
