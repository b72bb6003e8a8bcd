// Package builtin gathers the built-in actions, other than the workflow.* ones,
// which need the run itself and so belong to the loader. Package mcptools adds
// the tools of MCP servers.
package builtin

import (
	"slices"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/action/assert"
	"github.com/millrace/millrace/internal/spec/action/crypto"
	"github.com/millrace/millrace/internal/spec/action/database"
	"github.com/millrace/millrace/internal/spec/action/eval"
	"github.com/millrace/millrace/internal/spec/action/fs"
	"github.com/millrace/millrace/internal/spec/action/shell"
	"github.com/millrace/millrace/internal/spec/action/web"
)

// Builtin returns the actions. It is called once for each loader, so they may
// share connections and circuit breakers.
func Builtin() []action.Action {
	return slices.Concat(
		web.Actions(), shell.Actions(), fs.Actions(), crypto.Actions(), assert.Actions(),
		eval.Actions(), database.Actions(),
	)
}
