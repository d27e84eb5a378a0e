package config

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/rdmastatd/rdmastatd/internal/text"
)

// Effective returns the settings that are in effect, as a configuration file. A
// comment gives the origin of each value that is not the default.
func (c *Config) Effective() string {
	var b strings.Builder
	for _, s := range settings {
		values := c.effective[s]
		if s.flagOnly && !s.cumulative || len(values) == 0 {
			continue
		}
		prefix := ""
		if s.flagOnly {
			prefix = "# " // the file cannot have it
		}
		if s.list {
			fmt.Fprintf(&b, "%s%s:\n", prefix, s.name)
			prefix += "  - "
		} else {
			prefix += s.name + ": "
		}
		for _, v := range values {
			b.WriteString(prefix + quote(v.text))
			if v.where != defaultOrigin(s) {
				b.WriteString("  # " + text.Printable(strings.TrimSuffix(v.where, ": "+s.name)))
			}
			b.WriteString("\n")
		}
	}
	return b.String()
}

// quote puts a value in double quotes, unless YAML surely reads it as it is.
func quote(s string) string {
	if s == "" || strings.EqualFold(s, "null") || strings.ContainsAny(s[:1], "=,") || strings.ContainsFunc(s, func(r rune) bool {
		return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && !strings.ContainsRune("_./=,", r)
	}) {
		return strconv.Quote(s)
	}
	return s
}
