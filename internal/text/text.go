// Package text makes bytes from the kernel or a process safe to show.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Escape returns s as printable UTF-8, with each other byte written as \xNN.
// Distinct inputs stay distinct, so the result can serve as a key or a label.
func Escape(s string) string { return Printable(strings.ReplaceAll(s, `\x`, `\x5cx`)) }

// Printable is Escape for display. It leaves escaped text as it is.
func Printable(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r == utf8.RuneError || !unicode.IsPrint(r) }) {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if unicode.IsPrint(r) && (r != utf8.RuneError || size > 1) {
			b.WriteString(s[:size])
		} else {
			for _, c := range []byte(s[:size]) {
				fmt.Fprintf(&b, `\x%02x`, c)
			}
		}
		s = s[size:]
	}
	return b.String()
}

// Count returns a number with its noun: "1 port", "2 ports".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Bytes returns a size in decimal units: "512 B", "1.50 GB".
func Bytes(n uint64) string {
	size, prefixes := float64(n), "kMGTPE"
	if size < 1000 {
		return fmt.Sprintf("%d B", n)
	}
	for size /= 1000; size >= 999.995; size /= 1000 {
		prefixes = prefixes[1:]
	}
	return fmt.Sprintf("%.2f %cB", size, prefixes[0])
}
