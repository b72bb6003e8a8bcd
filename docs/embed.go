// Package docs embeds the pages of the manual that the MCP server gives to
// agents. It has no API.
package docs

import (
	"embed"

	"github.com/millrace/millrace/internal/app/mcp/manual"
)

//go:embed workflow-files.md tables.md reports.md expressions.md calls.md incremental.md actions.md
//go:embed recipes/sync-an-api.md recipes/load-a-drop-folder.md
var pages embed.FS

func init() { manual.Pages = pages }
