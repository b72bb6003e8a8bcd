// Package actions gathers the built-in actions, other than the workflow.* ones,
// which need the run itself and so belong to the loader. Package mcptools adds
// the tools of MCP servers.
package actions

import (
	"slices"

	"github.com/millrace/millrace/internal/action"
	"github.com/millrace/millrace/internal/actions/assert"
	"github.com/millrace/millrace/internal/actions/crypto"
	"github.com/millrace/millrace/internal/actions/database"
	"github.com/millrace/millrace/internal/actions/eval"
	"github.com/millrace/millrace/internal/actions/fs"
	"github.com/millrace/millrace/internal/actions/shell"
	"github.com/millrace/millrace/internal/actions/web"
)

// Builtin returns the actions. It is called once for each loader, so they may
// share connections and circuit breakers.
func Builtin() []action.Action {
	return slices.Concat(web.Actions(), shell.Actions(), fs.Actions(), crypto.Actions(), assert.Actions(), eval.Actions(), database.Actions())
}
