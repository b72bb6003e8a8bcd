package server

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/spec/yamlnode"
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

type failure struct {
	Message  string         `json:"message"`
	Problems yamlnode.Error `json:"problems,omitempty"`
	// Reasons and From are those of a refused update.
	Reasons []string `json:"reasons,omitempty"`
	From    []string `json:"from,omitempty"`
}

func failureOf(err error) map[string]failure {
	problems, _ := errors.AsType[yamlnode.Error](err)
	described := failure{Message: err.Error(), Problems: problems}
	if edit, ok := errors.AsType[*service.EditError](err); ok {
		described.Reasons, described.From = edit.Reasons, edit.From
	}
	return map[string]failure{"error": described}
}

func fail(w http.ResponseWriter, err error) {
	_ = reply(w, statusOf(err), failureOf(err)) // text and numbers always encode
}
