package counters

import (
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/rdmanl"
	"github.com/rdmastatd/rdmastatd/validate"
)

// A Report is the Totals of each device of a host.
type Report struct {
	Devices []Totals
	// NetnsMode is that of [Host.NetnsMode].
	NetnsMode string
	// OtherFunctions are those of [Host.OtherFunctions].
	OtherFunctions []Function
	// Findings are what is wrong with the host.
	Findings []Finding
	// Only, if it is set, has the collectors that were asked for. Devices may have
	// more, because scrapes share reads.
	Only []Collector
}

// Wants reports whether a collector's values were asked for.
func (r *Report) Wants(c Collector) bool { return r.Only == nil || slices.Contains(r.Only, c) }

// A Finding is a state that the check command would report. It has no Port if it
// is about a whole device, and no Device if it is about the whole host.
type Finding struct {
	Device         string
	Port           uint32
	Rule, Severity string
	// Reason is for people.
	Reason string
}

// Totals are a Reading with what a Ledger made of it.
type Totals struct {
	// Reading is the one that these totals follow.
	Reading *Reading
	// Ports has one entry for each of Reading.Ports.
	Ports []PortTotals
	// Holders are Reading.Holders, with [OtherOwner] for those past the cap.
	Holders []Owner
	// Results are Reading.Results, with a failure of the Ledger as one of hw.
	Results []Result
}

// Completed returns the totals with the rest of their Reading, which the finish
// function of [Reader.ReadInStages] has returned.
func (t Totals) Completed(r *Reading) Totals {
	t.Reading, t.Ports, t.Results = r, slices.Clone(t.Ports), slices.Clone(t.Results)
	for i := range t.Ports {
		t.Ports[i].Port = &r.Ports[i]
	}
	for i, result := range r.Results {
		if result.Collector != CollectHardware {
			t.Results[i] = result
		}
	}
	return t
}

// PortTotals are the totals of one port.
type PortTotals struct {
	*Port
	// Counters are the port's hardware counters, dynamic ones included. On
	// mlx5 they are unwrapped, and only an optional one can start again from 0.
	// Other drivers' pass through.
	Counters Values
	// SetAside says that the port's read could not be used, because a dynamic
	// counter was released during it or left out of it. If there has been no
	// usable read yet, Counters lacks the q names.
	SetAside bool
	// Held names the totals that may lag until a later read: all q names after a
	// read that was set aside, and otherwise any whose sum fell by too little for
	// a wrap.
	Held []string
	// Gap is the time since the last usable read, if a q name has changed since.
	// The longer it is, the likelier that a wrap was missed.
	Gap time.Duration

	// Dynamic counts the dynamic counters of the last dump.
	Dynamic  Census
	Findings []validate.Finding
	// Sums and Owners add up the valid dynamic counters, released ones as last
	// seen. They never fall, and are lower bounds.
	Sums   []TypeSum
	Owners []OwnerSum

	// virtual marks a virtual function, which reads 0 for the physical port's counters.
	virtual bool
}

// newPortTotals returns what one Reading alone says of a port.
func newPortTotals(r *Reading, p *Port) PortTotals {
	t := PortTotals{Port: p, Findings: r.Mismatches(p), virtual: r.Device.Role == Virtual}
	if dumps := p.Hardware.Dumps; len(dumps) > 0 {
		last := &dumps[len(dumps)-1]
		t.Dynamic = Census{Mismatched: len(t.Findings), Unreadable: len(last.Unreadable)}
		if r.Device.IsMLX5() {
			t.Dynamic.Valid = len(last.Counters) - len(t.Findings)
		} else {
			t.Dynamic.Unchecked = len(last.Counters)
		}
	}
	return t
}

// A Census counts dynamic counters by status.
type Census struct {
	Valid, Mismatched, Unreadable int
	// Unchecked are those of other drivers, whose layouts may differ by design.
	Unchecked int
}

// A TypeSum is the sum of the counters of one QP type. Counters that were not
// made by type have an empty one.
type TypeSum struct {
	QPType rdmanl.QPType
	Values
}

// An OwnerSum is the sum of the counters of one owner, whose UID is empty.
type OwnerSum struct {
	Owner Owner
	Values
}
