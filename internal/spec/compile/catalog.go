package compile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/millrace/millrace/internal/spec/action"
)

// Actions lists the actions by name, without the tools of MCP servers.
func (l *Loader) Actions() []*action.Action {
	return slices.SortedFunc(maps.Values(l.actions), func(a, b *action.Action) int { return cmp.Compare(a.Name, b.Name) })
}

// Servers names the MCP servers whose tools are actions.
func (l *Loader) Servers() []string { return l.servers.Names() }
