package rules

import (
	"cmp"
	"slices"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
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

// A Rule names the kind of a finding.
type Rule string

// The rules. Their names are part of the JSON format, and labels of rdma_finding.
const (
	RuleFirmware       Rule = "firmware"
	RuleDeviceGone     Rule = "device-gone"
	RuleTemperature    Rule = "temperature"
	RuleAllPortsDown   Rule = "all-ports-down"
	RulePortDown       Rule = "port-down"
	RuleBondMemberDown Rule = "bond-member-down"
	RulePortSlower     Rule = "port-slower"
	RulePCIe           Rule = "pcie"
	RuleLayout         Rule = "layout"
	RuleExpectation    Rule = "expectation"
	RuleCable          Rule = "cable"
	RuleRise           Rule = "rise"
	RuleFailOn         Rule = "fail-on"
	RuleConfiguration  Rule = "configuration"
	RuleNoDevice       Rule = "no-device"
	RuleUnreadable     Rule = "unreadable"
	RuleBaseline       Rule = "baseline"
	RuleSaturated      Rule = "saturated"
)

// Findings are sorted by severity, and then by rule. A cause comes before what
// follows from it, so that the first line names the cause.
var (
	severityOrder = []Severity{Fault, Unknown, Warning}
	ruleOrder     = []Rule{
		RuleFirmware, RuleDeviceGone, RuleTemperature, RuleAllPortsDown, RulePortDown, RuleBondMemberDown, RulePortSlower, RulePCIe,
		RuleLayout, RuleExpectation, RuleCable, RuleRise, RuleFailOn, RuleConfiguration, RuleNoDevice, RuleUnreadable, RuleBaseline, RuleSaturated,
	}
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
	// Event marks something that happened. Any other finding is a state, and is
	// reported for as long as it lasts.
	Event bool `json:"event,omitempty"`
}

// A Verdict is the findings on a host, the weightiest first.
type Verdict struct {
	// Ports counts the uplinks, Active those that are, and Devices their devices.
	Devices, Ports, Active int
	Demo                   bool
	Findings               []Finding
	// Cables are the links that [Criteria.Cable] asked for.
	Cables []CableTest
}

// Add adds a finding after the others of its severity and rule.
func (v *Verdict) Add(f Finding) {
	i, _ := slices.BinarySearchFunc(v.Findings, f, func(listed, f Finding) int {
		return cmp.Or(
			slices.Index(severityOrder, listed.Severity)-slices.Index(severityOrder, f.Severity),
			slices.Index(ruleOrder, listed.Rule)-slices.Index(ruleOrder, f.Rule),
			listed.remoteness()-f.remoteness(), -1)
	})
	v.Findings = slices.Insert(v.Findings, i, f)
}

// remoteness puts the rises that point to this node's cable or adapter before the
// lost packets and timeouts that follow from them.
func (f Finding) remoteness() int {
	if f.Rule == RuleRise && f.End != catalog.Link && f.End != catalog.Host {
		return 1
	}
	return 0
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
