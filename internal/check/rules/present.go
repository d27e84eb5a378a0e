package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/internal/text"
	"github.com/rdmastatd/rdmastatd/validate"
)

const (
	checkKernelLog = "Look in the kernel log for firmware errors, and reset the adapter if it stays so."
	clearCounters  = "Note the value, then clear the port's counters (perfquery -R)."
	runOnHost      = "Run in the host's network namespace (hostNetwork: true)."
)

// judgeReadability judges a device's layouts, and what could not be read of it.
func (ev *evaluation) judgeReadability(d *counters.Totals) {
	for i := range d.Ports {
		p := &d.Ports[i]
		if u := ev.uplinkOf(p); u != nil {
			for _, f := range slices.Concat(layoutFindings(p), fileFindings(p.Port)) {
				ev.addToPort(u, f)
			}
		} else if p.Role == role.VF {
			for _, f := range layoutFindings(p) {
				f.Device, f.Port = d.Reading.Device.Name, p.Number
				ev.verdict.Add(f)
			}
		}
	}
	if d.Reading.Device.PortRole() != role.Uplink {
		return // it comes and goes with its user, and its card is judged at the uplink
	}
	for _, r := range d.Results {
		if r.Error == "" {
			continue
		}
		f := Finding{Severity: Unknown, Rule: RuleUnreadable, Detail: r.Error, Remedy: checkKernelLog}
		switch r.Collector {
		case counters.CollectHardware:
			if slices.ContainsFunc(d.Ports, func(p counters.PortTotals) bool { return p.Hardware.Withheld != "" }) {
				continue // by choice, and the port has no layout to check
			}
			f.Reason = "cannot read the hardware counters"
			if i := slices.IndexFunc(d.Ports, func(p counters.PortTotals) bool { return p.Hardware.Error != "" }); i >= 0 {
				f.Port = d.Ports[i].Number
			}
			ev.addToDevice(d.Reading, f)
			return // the other collectors fail with it
		case counters.CollectPort:
			i := slices.IndexFunc(d.Ports, func(p counters.PortTotals) bool { return p.Link == nil && p.Role == role.Uplink })
			switch f.Reason = "cannot read the port's state"; {
			case i >= 0:
				f.Port = d.Ports[i].Number
			case slices.ContainsFunc(d.Ports, func(p counters.PortTotals) bool { return len(p.Refused) > 0 }):
				continue // those files have their own finding
			case len(d.Ports) > 0:
				f.Severity, f.Reason = Warning, "cannot read the port's counters/"
			}
		default:
			f.Severity, f.Reason, f.Remedy = Warning, fmt.Sprintf("the %s collector failed", r.Collector), ""
		}
		ev.addToDevice(d.Reading, f)
	}
}

func layoutFindings(p *counters.PortTotals) (findings []Finding) {
	mismatch := Finding{Severity: Fault, Rule: RuleLayout, Remedy: validate.KernelFix,
		Reason:  "layout mismatch in a dynamic counter",
		Meaning: "The kernel reads out of bounds when any program reads this port's counters."}
	for _, layout := range p.Findings {
		f := mismatch
		f.Reason = fmt.Sprintf("layout mismatch: counter %d has %d names, not %d", layout.CounterID, layout.Length, layout.DefaultLength)
		if layout.Length == layout.DefaultLength {
			f.Reason = fmt.Sprintf("layout mismatch: counter %d has its names out of place", layout.CounterID)
		}
		f.Detail, f.Layout = layout.String(), &layout
		findings = append(findings, f)
	}
	switch path := p.Hardware.Path; {
	case path == counters.SafeAfterMismatch && len(findings) == 0:
		return []Finding{mismatch} // the counter went during the read, or is unreadable
	case path == counters.SafeUntilProven && p.Dynamic.Unreadable > 0:
		return []Finding{{Severity: Unknown, Rule: RuleUnreadable, Reason: text.Count(p.Dynamic.Unreadable, "dynamic counter") + " unreadable",
			Meaning: "The kernel cannot send a counter with thousands of queue pairs, and is old enough to have short counters.",
			Remedy:  validate.KernelFix}}
	case path == counters.SafeUntilProven:
		return []Finding{{Severity: Warning, Rule: RuleLayout, Reason: "no dynamic counter to check yet",
			Meaning: "This kernel is old enough to have short counters, so only the q names were read."}}
	}
	return findings
}

func fileFindings(p *counters.Port) (findings []Finding) {
	if p.Hidden {
		findings = append(findings, Finding{Severity: Warning, Rule: RuleUnreadable, Reason: "this network namespace hides the port's counters/",
			Meaning: "They count traffic, flaps and link errors.", Remedy: runOnHost})
	}
	if len(p.Refused) > 0 {
		findings = append(findings, Finding{Severity: Warning, Rule: RuleUnreadable,
			Reason: text.Count(len(p.Refused), "port counter") + " refused", Detail: strings.Join(p.Refused, ", "),
			Meaning: "Some functions may not read these. Each try writes to the kernel log.",
			Remedy:  "Exclude the device if it carries no jobs."})
	}
	for name, value := range p.Files.All() {
		// Any busy port fills port_xmit_wait, and that hides no error.
		if name != catalog.XmitWait && catalog.Saturated(name, value, p.Files.Names) {
			entry, _ := catalog.Lookup(name)
			findings = append(findings, Finding{Severity: Warning, Rule: RuleSaturated, Counter: name,
				Reason: fmt.Sprintf("%s is saturated at %d", name, value), Detail: "Further events cannot be seen.",
				Meaning: entry.Meaning, End: entry.End, Remedy: clearCounters})
		}
	}
	return findings
}
