package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/millrace/millrace/internal/app/schedule"
	"github.com/millrace/millrace/internal/app/service"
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

var statuses = map[int][]error{
	http.StatusNotFound:              {workflow.ErrNotFound},
	http.StatusRequestEntityTooLarge: {workflow.ErrTooLarge},
	http.StatusInternalServerError:   {journal.ErrStorage, workflow.ErrDamaged, workflow.ErrNewer},
	http.StatusServiceUnavailable:    {workflow.ErrClosed, journal.ErrFenced, context.Canceled, context.DeadlineExceeded},
	http.StatusConflict: {
		workflow.ErrConflict, workflow.ErrOwned, workflow.ErrFinished, workflow.ErrMismatch, journal.ErrAnswered, schedule.ErrTaken, service.ErrState,
	},
}

// statusOf returns 0 for an error of no known kind.
func statusOf(err error) int {
	if stated, ok := errors.AsType[refusal](err); ok {
		return stated.status
	}
	worst := 0
	for status, kinds := range statuses {
		if slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }) {
			worst = max(worst, status)
		}
	}
	return worst
}

// blame gives every error a status, and logs the server's own faults. The
// engine's refusals have no kind, but neither have the failures of every back
// end. So it is a refusal if a change was asked for, and the journal answers.
func (s *Server) blame(r *http.Request, err error) error {
	status := statusOf(err)
	if status == 0 {
		status = http.StatusInternalServerError
		if !onlyReads(r) && s.readJournal(r.Context()) == nil {
			status = http.StatusBadRequest
		}
	}
	if status == http.StatusInternalServerError && r.Context().Err() == nil {
		s.service.Logger().Error("a request has failed", "route", r.Pattern, "error", err)
	}
	return refusal{status, err}
}

func onlyReads(r *http.Request) bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead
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
	_ = reply(w, cmp.Or(statusOf(err), http.StatusInternalServerError), failureOf(err)) // text and numbers always encode
}
