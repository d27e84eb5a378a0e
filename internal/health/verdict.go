// Package health judges snapshots: the verdict of the check command. It is pure.
package health

import (
	"cmp"
	"slices"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
	"github.com/rdmastatd/rdmastatd/validate"
)

// A Severity is the weight of a finding.
type Severity string

// The severities.
const (
	Warning Severity = "warning"
	Unknown Severity = "unknown"
	Fault   Severity = "fault"
)

func (s Severity) rank() int { return slices.Index([]Severity{Warning, Unknown, Fault}, s) }

// A Rule names the kind of a finding.
type Rule string

// The rules. Their names are part of the JSON format.
const (
	RuleNoDevice    Rule = "no-device"
	RuleUnreadable  Rule = "unreadable"
	RuleLayout      Rule = "layout"
	RuleSaturated   Rule = "saturated"
	RuleExpectation Rule = "expectation"
	RuleBaseline    Rule = "baseline"
	RuleDeviceGone  Rule = "device-gone"
	RulePortDown    Rule = "port-down"
	RuleRise        Rule = "rise"
	RuleFailOn      Rule = "fail-on"
)

// A Finding is one thing that is wrong, or might be.
type Finding struct {
	Severity Severity `json:"severity"`
	Rule     Rule     `json:"rule"`
	Device   string   `json:"device,omitempty"`
	Port     uint32   `json:"port,omitempty"`
	// Reason is short enough for the first line. Detail says more.
	Reason  string            `json:"reason"`
	Detail  string            `json:"detail,omitempty"`
	Counter string            `json:"counter,omitempty"`
	Delta   uint64            `json:"delta,omitempty,string"`
	Meaning string            `json:"meaning,omitempty"`
	End     catalog.End       `json:"points_to,omitempty"`
	Remedy  string            `json:"remedy,omitempty"`
	Layout  *validate.Finding `json:"layout,omitempty"`
}

// A Verdict is the findings on a host, the weightiest first.
type Verdict struct {
	Devices, Ports int
	Demo           bool
	Findings       []Finding
}

// Criteria are what the operator asks for beyond the default rules.
type Criteria struct {
	Expect []Expectation
	FailOn []Threshold
}

// Judge judges a snapshot and, given a baseline, what has changed since then.
func Judge(now snapshot.Snapshot, baseline *Baseline, criteria Criteria) Verdict {
	v := Verdict{Devices: len(now.Readings), Demo: now.Demo}
	if len(now.Readings) == 0 {
		v.Add(Finding{Severity: Unknown, Rule: RuleNoDevice, Reason: "no RDMA device",
			Remedy: "Load the driver, and check the device filters and the network namespace."})
	}
	for i := range now.Readings {
		v.Ports += len(now.Readings[i].Ports)
		v.judgePresent(new(counters.Ledger).Apply(&now.Readings[i]))
	}
	v.judgeExpectations(now.Readings, criteria.Expect)
	if baseline != nil {
		v.judgeChanges(baseline, now, criteria.FailOn)
	}
	return v
}

// Unread is the verdict when there is no snapshot to judge. A host that could
// not be read meets no expectation; a file that could not says nothing of them.
func Unread(err error, criteria Criteria, ofHost bool) Verdict {
	f := Finding{Severity: Unknown, Rule: RuleUnreadable, Reason: "cannot read the snapshot: " + cause(err), Detail: err.Error()}
	var v Verdict
	if ofHost {
		f.Reason = "cannot read the host: " + cause(err)
		v.judgeExpectations(nil, criteria.Expect)
	}
	v.Add(f)
	return v
}

// Add adds a finding after the others of its weight.
func (v *Verdict) Add(f Finding) {
	i, _ := slices.BinarySearchFunc(v.Findings, f, func(listed, f Finding) int {
		return cmp.Or(cmp.Compare(f.Severity.rank(), listed.Severity.rank()), -1)
	})
	v.Findings = slices.Insert(v.Findings, i, f)
}

// A Status is the outcome of a check, and its exit code.
type Status int

// The statuses. Warnings leave a host Healthy, and a fault outranks unknown.
const (
	Healthy Status = iota
	Faulty
	Undecided
)

func (s Status) String() string { return [...]string{"healthy", "faulty", "unknown"}[s] }

// Status returns the outcome.
func (v Verdict) Status() Status {
	switch {
	case len(v.Findings) == 0 || v.Findings[0].Severity == Warning:
		return Healthy
	case v.Findings[0].Severity == Fault:
		return Faulty
	}
	return Undecided
}
