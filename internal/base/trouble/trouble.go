// Package trouble carries what has gone wrong in a stream step from its pipeline to its report.
// That travels in the context of the stream's events. All its texts are masked and short.
package trouble

import (
	"context"
	"time"
)

// A Report is what has gone wrong so far.
type Report struct {
	BadRows   []BadRow   `json:"bad_rows,omitempty"`
	LastError *CallError `json:"last_error,omitempty"`
}

// A BadRow is one of a step's first. Package workflow documents its fields.
type BadRow struct {
	Place  string `json:"place,omitempty"`
	Stage  string `json:"stage"`
	Reason string `json:"reason"`
	Row    string `json:"row"`
}

// A CallError is a failed call that was to be tried again. Package workflow documents its fields.
type CallError struct {
	Stage    string    `json:"stage"`
	Message  string    `json:"message"`
	Attempt  int       `json:"attempt"`
	Time     time.Time `json:"at"`
	Retrying int       `json:"retrying"`
}

type key struct{}

// With returns a context that carries a report.
func With(ctx context.Context, r Report) context.Context { return context.WithValue(ctx, key{}, r) }

// Of returns the report in a context, or an empty one.
func Of(ctx context.Context) Report {
	r, _ := ctx.Value(key{}).(Report)
	return r
}
