package config

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
)

// Read says what to read. It travels to the reading process as JSON.
type Read struct {
	Demo             bool
	Include, Exclude []Pattern
	VFs              bool

	Link, Files, Carrier       bool
	Ethtool, Resources, Owners bool

	OwnerLimits   counters.OwnerLimits
	OwnerInterval time.Duration
	Timeout       time.Duration
	// Repeated says that the host will be read many times.
	Repeated bool
}

// Selects reports whether the filters let a device through.
func (r Read) Selects(d counters.Device) bool {
	matches := func(p Pattern) bool { return p.Matches(d) }
	return (r.VFs || d.Role != counters.Virtual) &&
		(len(r.Include) == 0 || slices.ContainsFunc(r.Include, matches)) &&
		!slices.ContainsFunc(r.Exclude, matches)
}

// NoteIdleExclusions adds a notice for each exclusion that misses all of a
// host's devices.
func (c *Config) NoteIdleExclusions(devices []counters.Device) {
	for _, pattern := range c.Read.Exclude {
		if len(devices) > 0 && !slices.ContainsFunc(devices, pattern.Matches) {
			c.Notices = append(c.Notices, fmt.Sprintf("the exclusion %q matches no device's whole name or address", pattern))
		}
	}
}

// Options returns the settings in the form that a [counters.Host] takes.
func (r Read) Options() counters.Options {
	return counters.Options{
		Select: r.Selects, Link: r.Link, Files: r.Files, Carrier: r.Carrier,
		Ethtool: r.Ethtool, Resources: r.Resources, Owners: r.Owners, KeepOpen: r.Repeated,
	}
}

// Limits returns the limits for a Ledger, which gives no owner unless asked.
func (r Read) Limits() counters.OwnerLimits {
	if !r.Owners {
		return counters.OwnerLimits{}
	}
	return r.OwnerLimits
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
