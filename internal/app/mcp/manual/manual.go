// Package manual hands over the pages that package docs embeds. Only a package
// in their folder can embed them, and what that exported would be public API.
package manual

import "embed"

// Pages holds Markdown files under their names, once package docs is imported.
var Pages embed.FS
