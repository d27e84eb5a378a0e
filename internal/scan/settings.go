package scan

import (
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/pattern"
)

// Settings say what to read. They travel to the reading process as JSON.
type Settings struct {
	Demo             bool
	Include, Exclude []pattern.Pattern
	VFs              bool
	// Only, if it is set, is the name or address of the one device to read.
	Only string

	Link, Files, Carrier       bool
	Ethtool, Resources, Owners bool
	Adapter                    bool

	// These are the [counters.Options] of the same names.
	ConfirmEthtool, IPoIB, LayoutsOnly, UplinksOnly, Lean bool
	JournalDir                                            string

	OwnerLimits   counters.OwnerLimits
	OwnerInterval time.Duration
	Timeout       time.Duration
	// StatesOfSlow has the reading process ask a slow device for its ports' states alone.
	StatesOfSlow bool
	// Repeated says that the host will be read many times.
	Repeated bool
}

// Selects reports whether the filters let a device through.
func (s Settings) Selects(d counters.Device) bool {
	matches := func(p pattern.Pattern) bool { return p.Matches(d.Name, d.Address) }
	return (s.Only == "" || s.Only == d.Name || s.Only == d.Address) && (s.VFs || d.Role != counters.Virtual) &&
		(len(s.Include) == 0 || slices.ContainsFunc(s.Include, matches)) &&
		!slices.ContainsFunc(s.Exclude, matches)
}

// Options returns the settings in the form that a [counters.Host] takes.
func (s Settings) Options() counters.Options {
	return counters.Options{
		Select: s.Selects, Link: s.Link, Files: s.Files, Carrier: s.Carrier,
		Ethtool: s.Ethtool, Resources: s.Resources && !s.Lean, Lean: s.Lean, Owners: s.Owners, KeepOpen: s.Repeated,
		Adapter: s.Adapter, IPoIB: s.IPoIB, LayoutsOnly: s.LayoutsOnly, UplinksOnly: s.UplinksOnly,
		ConfirmEthtool: s.ConfirmEthtool, JournalDir: s.JournalDir,
	}
}

// ForComparing returns the settings for reads whose changes are to be judged. They have
// every counter that can show a flap, and no count of resources.
func (s Settings) ForComparing() Settings {
	s.Link, s.Carrier, s.IPoIB, s.ConfirmEthtool, s.Resources = true, true, true, true, false
	return s
}

// Limits returns the limits for a Ledger, which gives no owner unless asked.
func (s Settings) Limits() counters.OwnerLimits {
	if !s.Owners {
		return counters.OwnerLimits{}
	}
	return s.OwnerLimits
}
