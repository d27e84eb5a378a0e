package health

import (
	"fmt"
	"slices"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

const takeNewBaseline = "Take a new one, or use --advance."

func (v *Verdict) judgeChanges(baseline, now snapshot.Snapshot, thresholds []Threshold) {
	if baseline.BootID != now.BootID {
		v.Add(Finding{Severity: Warning, Rule: RuleBaseline, Reason: "rebooted: the baseline no longer applies", Remedy: takeNewBaseline})
		return
	}
	for i := range baseline.Readings {
		then := &baseline.Readings[i]
		switch r := find(now.Readings, then.Device); {
		case r == nil:
			v.addGone(then.Device, now.NetnsMode)
		case r.Device.Registration != then.Device.Registration:
			v.Add(Finding{Severity: Warning, Rule: RuleBaseline, Device: r.Device.Name,
				Reason: "reloaded: the baseline no longer applies", Remedy: takeNewBaseline})
		default:
			if then.Failure(counters.CollectHardware) != "" {
				v.Add(Finding{Severity: Warning, Rule: RuleBaseline, Device: r.Device.Name,
					Reason: "the baseline lacks some of its values", Detail: then.Failure(counters.CollectHardware), Remedy: takeNewBaseline})
			}
			var ledger counters.Ledger
			before := ledger.Apply(then)
			for _, port := range ledger.Apply(r).Ports {
				if j := slices.IndexFunc(before.Ports, func(p counters.PortTotals) bool { return p.Number == port.Number }); j >= 0 {
					v.judgePort(r.Device.Name, before.Ports[j], port, thresholds)
				}
			}
		}
	}
	for _, t := range thresholds {
		if !t.isIn(now) {
			v.Add(Finding{Severity: Unknown, Rule: RuleFailOn, Counter: t.Name, Reason: "no port gave a value for " + t.Name,
				Remedy: "Check the name, and that its collector is on."})
		}
	}
}

func (v *Verdict) addGone(d counters.Device, netnsMode string) {
	f := Finding{Severity: Fault, Rule: RuleDeviceGone, Device: d.Name, Reason: "the device went away", Detail: d.Address,
		End: catalog.Host, Remedy: "Look in the kernel log for a PCI or firmware error."}
	if d.Role == counters.Virtual && netnsMode == "exclusive" {
		f.Severity, f.Reason, f.End, f.Remedy = Warning, "the virtual function left this network namespace", "", ""
	}
	v.Add(f)
}

func (v *Verdict) judgePort(device string, before, now counters.PortTotals, thresholds []Threshold) {
	if before.Link != nil && now.Link != nil && before.Link.State == rdmanl.PortActive && now.Link.State != rdmanl.PortActive {
		v.Add(Finding{Severity: Fault, Rule: RulePortDown, Device: device, Port: now.Number,
			Reason: fmt.Sprintf("the port went from ACTIVE to %v", now.Link.State), End: catalog.Link, Remedy: catalog.Carrier.Remedy})
	}
	for _, c := range counters.Changes(before, now) {
		if c.Rise == 0 {
			continue
		}
		f := Finding{Severity: Warning, Rule: RuleRise, Device: device, Port: now.Number, Counter: c.Name, Delta: c.Rise,
			Reason: fmt.Sprintf("%s rose by %d", c.Name, c.Rise), Meaning: c.Entry.Meaning, End: c.Entry.End, Remedy: c.Entry.Remedy}
		if c.Cleared {
			f.Detail = "It was cleared since the baseline, so it may have risen by more."
		}
		switch {
		case c.Entry.Class == catalog.Flap:
			f.Severity, f.Reason = Fault, "link flap: "+f.Reason
		case c.Entry.Class == catalog.Fault:
			f.Severity = Fault
		case slices.ContainsFunc(thresholds, func(t Threshold) bool { return t.names(c.Name) && c.Rise >= t.Rise }):
			f.Severity, f.Rule = Fault, RuleFailOn
		case !c.Entry.Class.IsError():
			continue
		}
		v.Add(f)
	}
	v.judgeBlindSpots(device, before.Port, now.Port, thresholds)
}

// judgeBlindSpots reports the files whose rise would be a fault and cannot be seen.
func (v *Verdict) judgeBlindSpots(device string, before, now *counters.Port, thresholds []Threshold) {
	for name := range before.Files.All() {
		entry, _ := catalog.Lookup(name)
		asked := slices.ContainsFunc(thresholds, func(t Threshold) bool { return t.names(name) })
		decisive := asked || entry.Class == catalog.Flap || entry.Class == catalog.Fault
		f := Finding{Severity: Unknown, Device: device, Port: now.Number, Counter: name, Meaning: entry.Meaning}
		if value, _ := now.Files.Get(name); asked && catalog.Saturated(name, value, now.Files.Names) {
			f.Rule, f.Reason = RuleSaturated, name+" is saturated, so its rise is unknown"
			v.Add(f)
		} else if decisive && slices.Contains(now.Refused, name) {
			f.Rule, f.Reason, f.Remedy = RuleUnreadable, name+" can no longer be read", checkKernelLog
			v.Add(f)
		}
	}
}
