// Package text prepares text for people. It makes bytes from the kernel or a process
// safe to show, formats numbers, and finds the name nearest to a misspelled one.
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
