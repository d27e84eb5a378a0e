package health

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
)

const takeNewBaseline = "Take a new one, or use --advance."

func (v *Verdict) judgeChanges(baseline *Baseline, now snapshot.Snapshot, thresholds []Threshold) {
	if baseline.BootID != now.BootID {
		v.Add(Finding{Severity: Warning, Rule: RuleBaseline, Reason: "rebooted: the baseline no longer applies", Remedy: takeNewBaseline})
		return
	}
	for i := range baseline.Readings {
		then := &baseline.Readings[i]
		switch r := Find(now.Readings, then.Device); {
		case r == nil && !baseline.Selects(then.Device):
		case r == nil:
			v.addGone(then.Device, now.NetnsMode)
		case r.Device.Registration != then.Device.Registration:
			v.Add(Finding{Severity: Warning, Rule: RuleBaseline, Device: r.Device.Name,
				Reason: "reloaded: the baseline no longer applies", Remedy: takeNewBaseline})
			t := newTrail(then)
			t.follow(r)
			v.addPortsDown(Warning, r, t) // a link takes a while to come back
		default:
			t := baseline.trail(then)
			ports := t.follow(r)
			v.addPortsDown(Fault, r, t)
			for _, port := range ports {
				v.judgePort(r.Device.Name, t.before(port.Number), port, thresholds)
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

func (v *Verdict) addPortsDown(severity Severity, r *counters.Reading, t *trail) {
	for _, port := range slices.Sorted(maps.Keys(t.fellTo)) {
		v.Add(Finding{Severity: severity, Rule: RulePortDown, Device: r.Device.Name, Port: port,
			Reason: fmt.Sprintf("the port went from ACTIVE to %v", t.fellTo[port]), End: catalog.Link, Remedy: catalog.Carrier.Remedy})
	}
}

func (v *Verdict) judgePort(device string, before, now counters.PortTotals, thresholds []Threshold) {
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
	v.judgeBlindSpots(device, before, now, thresholds)
}

// judgeBlindSpots reports the counters that matter and whose rise cannot be seen.
func (v *Verdict) judgeBlindSpots(device string, before, now counters.PortTotals, thresholds []Threshold) {
	asked := func(name string) bool {
		return slices.ContainsFunc(thresholds, func(t Threshold) bool { return t.names(name) })
	}
	decisive := func(name string) bool {
		entry, _ := catalog.Lookup(name)
		return asked(name) || entry.Class == catalog.Flap || entry.Class == catalog.Fault
	}
	add := func(unknown bool, rule Rule, name, reason, remedy string) {
		entry, _ := catalog.Lookup(name)
		f := Finding{Severity: Warning, Rule: rule, Device: device, Port: now.Number, Counter: name, Reason: reason, Meaning: entry.Meaning, Remedy: remedy}
		if unknown {
			f.Severity = Unknown
		}
		v.Add(f)
	}

	for name := range before.Files.All() {
		if value, _ := now.Files.Get(name); asked(name) && catalog.Saturated(name, value, now.Files.Names) {
			add(true, RuleSaturated, name, name+" is saturated, so its rise is unknown", clearCounters)
		} else if decisive(name) && slices.Contains(now.Refused, name) {
			add(true, RuleUnreadable, name, name+" can no longer be read", checkKernelLog)
		}
	}
	for _, name := range now.Held {
		// A read that was set aside is normal at the end of a job.
		if asked(name) || isError(name) && !now.SetAside {
			add(asked(name), RuleUnreadable, name, "the rise of "+name+" is not known yet",
				"Dynamic counters are being released, or the firmware fails their queries. Check again.")
		}
	}
	lacking := slices.DeleteFunc(counterNames(now), func(name string) bool { return !decisive(name) })
	known := counterNames(before)
	if lacking = slices.DeleteFunc(lacking, func(name string) bool { return slices.Contains(known, name) }); len(lacking) > 0 {
		name := lacking[max(slices.IndexFunc(lacking, asked), 0)]
		add(asked(name), RuleBaseline, name, "the baseline has no value for "+name, takeNewBaseline)
	}
}

func counterNames(p counters.PortTotals) []string {
	names := slices.Concat(p.Counters.Names, p.Files.Names)
	for _, n := range p.Netdevs {
		names = append(names, n.Names...)
	}
	return names
}

// FlapsUnseen is the finding for a comparison that was made without the
// counters/ files.
func FlapsUnseen() Finding {
	return Finding{Severity: Warning, Rule: RuleUnreadable, Reason: "the port collector is off, so a flap can go unseen",
		Meaning: "It reads link_downed, and the counters of link integrity errors and buffer overruns.", Remedy: "Add --collector.port."}
}
