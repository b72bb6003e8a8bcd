// Package engine is the embedded engine.
package engine

import (
	"context"
	"errors"

	"github.com/millrace/millrace/internal/flow"
	"github.com/millrace/millrace/internal/journal"
)

// Backend returns a back end whose engines each have a store from connect.
func Backend(connect func(context.Context) (journal.Store, error)) *flow.Backend {
	return flow.NewBackend(func(context.Context, *flow.Config) (flow.Driver, error) { return nil, errors.ErrUnsupported })
}
