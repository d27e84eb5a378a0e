// Package docs holds the manual, so that the daemon can serve it on a node that has
// no other copy.
package docs

import "embed"

// Pages are the manual's Markdown files.
//
//go:embed *.md
var Pages embed.FS
