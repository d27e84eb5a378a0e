package health

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/text"
	"github.com/rdmastatd/rdmastatd/validate"
)

const (
	checkKernelLog = "Look in the kernel log for firmware errors, and reset the adapter if it stays so."
	clearCounters  = "Note the value, then clear the port's counters (perfquery -R)."
)

// judgePresent judges what needs no baseline: layouts and readability.
func (v *Verdict) judgePresent(t counters.Totals) {
	device := t.Reading.Device.Name
	for _, p := range t.Ports {
		v.judgeLayout(device, p)
		v.judgeFiles(device, p.Port)
	}
	for _, r := range t.Results {
		f := Finding{Severity: Unknown, Rule: RuleUnreadable, Device: device, Detail: r.Error, Remedy: checkKernelLog}
		switch {
		case r.Error == "":
			continue
		case r.Collector == counters.CollectHardware:
			f.Reason = "cannot read the hardware counters"
			if i := slices.IndexFunc(t.Ports, func(p counters.PortTotals) bool { return p.Hardware.Error != "" }); i >= 0 {
				f.Port = t.Ports[i].Number
			}
			v.Add(f)
			return // the other collectors fail with it
		case r.Collector == counters.CollectPort:
			i := slices.IndexFunc(t.Ports, func(p counters.PortTotals) bool { return p.Link == nil })
			if i < 0 {
				continue // only files, which have their own finding
			}
			f.Port, f.Reason = t.Ports[i].Number, "cannot read the port's state"
		default:
			f.Severity, f.Reason, f.Remedy = Warning, fmt.Sprintf("the %s collector failed", r.Collector), ""
		}
		v.Add(f)
	}
}

func (v *Verdict) judgeLayout(device string, p counters.PortTotals) {
	mismatch := Finding{Severity: Fault, Rule: RuleLayout, Device: device, Port: p.Number, Remedy: validate.KernelFix,
		Reason:  "layout mismatch in a dynamic counter",
		Meaning: "The kernel reads out of bounds when any program reads this port's counters."}
	for _, layout := range p.Findings {
		f := mismatch
		f.Reason = fmt.Sprintf("layout mismatch: counter %d has %d names, not %d", layout.CounterID, layout.Length, layout.DefaultLength)
		if layout.Length == layout.DefaultLength {
			f.Reason = fmt.Sprintf("layout mismatch: counter %d has its names out of place", layout.CounterID)
		}
		f.Detail, f.Layout = layout.String(), &layout
		v.Add(f)
	}
	if p.Hardware.Path == counters.SafeAfterMismatch && len(p.Findings) == 0 {
		v.Add(mismatch) // the counter went during the read, or is unreadable
	}
	if p.Hardware.Path == counters.SafeUntilProven {
		v.Add(Finding{Severity: Warning, Rule: RuleLayout, Device: device, Port: p.Number, Reason: "no dynamic counter to check yet",
			Meaning: "This kernel is old enough to have short counters, so only the q names were read."})
	}
	if n := p.Dynamic.Unreadable; n > 0 {
		v.Add(Finding{Severity: Unknown, Rule: RuleUnreadable, Device: device, Port: p.Number,
			Reason:  text.Count(n, "dynamic counter") + " unreadable",
			Meaning: "The kernel cannot send a counter with thousands of queue pairs, so its layout is unknown.",
			Remedy:  "Bind by PID as well as by type (rdmastatd qp-counters on), which makes smaller counters."})
	}
}

func (v *Verdict) judgeFiles(device string, p *counters.Port) {
	if len(p.Refused) > 0 {
		v.Add(Finding{Severity: Warning, Rule: RuleUnreadable, Device: device, Port: p.Number,
			Reason: text.Count(len(p.Refused), "port counter") + " refused", Detail: strings.Join(p.Refused, ", "),
			Meaning: "Some functions may not read these. Each try writes to the kernel log.",
			Remedy:  "Exclude the device if it carries no jobs."})
	}
	for name, value := range p.Files.All() {
		if catalog.Saturated(name, value, p.Files.Names) {
			entry, _ := catalog.Lookup(name)
			v.Add(Finding{Severity: Warning, Rule: RuleSaturated, Device: device, Port: p.Number, Counter: name,
				Reason: fmt.Sprintf("%s is saturated at %d", name, value), Detail: "Further events cannot be seen.",
				Meaning: entry.Meaning, End: entry.End, Remedy: clearCounters})
		}
	}
}
