// Package pattern matches devices by a regular expression for the whole of their
// name or address.
package pattern

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

// A short expression can repeat itself into megabytes, so both its text and its
// compiled form are limited.
const (
	maxLength       = 2048
	maxInstructions = 4096
)

// A Pattern is a compiled expression. The zero Pattern matches every device.
type Pattern struct {
	source   string
	anchored *regexp.Regexp
}

// Compile returns the Pattern for a regular expression.
func Compile(source string) (Pattern, error) {
	tooLarge := fmt.Errorf("the regular expression %.40q is too large; the limit is %d bytes, with short repeats", source, maxLength)
	if len(source) > maxLength {
		return Pattern{}, tooLarge
	}
	if strings.Contains(source, ",") && !strings.ContainsAny(source, "{[") {
		return Pattern{}, fmt.Errorf("%q is a list; write a|b for several devices", source)
	}
	// Alone first: "a)|(b" is good only within the anchors, and escapes them.
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return Pattern{}, fmt.Errorf("%q is not a regular expression: %w", source, err)
	}
	if program, err := syntax.Compile(parsed.Simplify()); err != nil || len(program.Inst) > maxInstructions || runes(program) > maxInstructions {
		return Pattern{}, tooLarge
	}
	anchored, err := regexp.Compile("^(?:" + source + ")$")
	return Pattern{source, anchored}, err
}

// runes counts the ends of the ranges in a program's character classes. One for
// all letters has over a thousand.
func runes(program *syntax.Prog) (n int) {
	for _, instruction := range program.Inst {
		n += len(instruction.Rune)
	}
	return n
}

// Matches reports whether the pattern names a device.
func (p Pattern) Matches(name, address string) bool {
	return p.anchored == nil || name != "" && p.anchored.MatchString(name) || address != "" && p.anchored.MatchString(address)
}

func (p Pattern) String() string { return p.source }

// MarshalText implements [encoding.TextMarshaler].
func (p Pattern) MarshalText() ([]byte, error) { return []byte(p.source), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	*p, err = Compile(string(text))
	return err
}
