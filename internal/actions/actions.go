// Package actions gathers the built-in actions, other than the workflow.* ones,
// which need the run itself and so belong to the loader.
package actions

import (
	"slices"

	"github.com/millrace/millrace/internal/action"
	"github.com/millrace/millrace/internal/actions/fs"
)

// Builtin returns the actions. It is called once for each loader, so they may
// share connections and circuit breakers.
func Builtin() []action.Action {
	return slices.Concat(fs.Actions())
}
