package scan

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
)

// Settings say what to read. They travel to the reading process as JSON.
type Settings struct {
	Demo             bool
	Include, Exclude []Pattern
	VFs              bool

	Link, Files, Carrier       bool
	Ethtool, Resources, Owners bool

	// ConfirmEthtool and JournalDir are those of [counters.Options].
	ConfirmEthtool bool
	JournalDir     string

	OwnerLimits   counters.OwnerLimits
	OwnerInterval time.Duration
	Timeout       time.Duration
	// Repeated says that the host will be read many times.
	Repeated bool
}

// Selects reports whether the filters let a device through.
func (s Settings) Selects(d counters.Device) bool {
	matches := func(p Pattern) bool { return p.Matches(d) }
	return (s.VFs || d.Role != counters.Virtual) &&
		(len(s.Include) == 0 || slices.ContainsFunc(s.Include, matches)) &&
		!slices.ContainsFunc(s.Exclude, matches)
}

// Options returns the settings in the form that a [counters.Host] takes.
func (s Settings) Options() counters.Options {
	return counters.Options{
		Select: s.Selects, Link: s.Link, Files: s.Files, Carrier: s.Carrier,
		Ethtool: s.Ethtool, Resources: s.Resources, Owners: s.Owners, KeepOpen: s.Repeated,
		ConfirmEthtool: s.ConfirmEthtool, JournalDir: s.JournalDir,
	}
}

// Limits returns the limits for a Ledger, which gives no owner unless asked.
func (s Settings) Limits() counters.OwnerLimits {
	if !s.Owners {
		return counters.OwnerLimits{}
	}
	return s.OwnerLimits
}

// A Pattern is a regular expression for the whole of a device's name or address.
type Pattern struct {
	source   string
	anchored *regexp.Regexp
}

// Matches reports whether the pattern names a device.
func (p Pattern) Matches(d counters.Device) bool {
	return p.anchored.MatchString(d.Name) || d.Address != "" && p.anchored.MatchString(d.Address)
}

func (p Pattern) String() string { return p.source }

// MarshalText implements [encoding.TextMarshaler].
func (p Pattern) MarshalText() ([]byte, error) { return []byte(p.source), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Pattern) UnmarshalText(text []byte) error {
	// Alone first: "a)|(b" is good only within the anchors, and escapes them.
	_, err := regexp.Compile(string(text))
	if err == nil {
		p.anchored, err = regexp.Compile("^(?:" + string(text) + ")$")
	}
	if err != nil {
		return fmt.Errorf("%q is not a regular expression: %w", text, err)
	}
	p.source = string(text)
	return nil
}
