// Package docs embeds the pages of the manual that the MCP server gives to agents.
package docs

import "embed"

// Pages holds Markdown files, under their names in this folder.
//
//go:embed workflow-files.md tables.md actions.md
var Pages embed.FS
