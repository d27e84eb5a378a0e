package rules

import (
	"fmt"
	"slices"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/interval"
)

// TakeNewBaseline is the remedy for a baseline that no longer applies.
const TakeNewBaseline = "Take a new one, or use --advance."

// judgeChanges judges the events of an interval, and what it could not show.
func (ev *evaluation) judgeChanges(since *interval.Interval) {
	for _, r := range ev.Memory.reporterRises {
		ev.addToFunction(r.function, r.finding())
	}
	var reloaded *counters.Reading
	for _, u := range ev.uplinks {
		if u.known.reloaded && u.reading != reloaded {
			reloaded = u.reading
			ev.addToDevice(u.reading, Finding{Severity: Warning, Rule: RuleBaseline, Event: true,
				Reason: "reloaded: the baseline no longer applies", Detail: "Its counters were not compared.", Remedy: TakeNewBaseline})
		}
		if p := since.Port(u.device(), u.port.Number); p != nil {
			ev.judgeFlaps(u, p)
			ev.judgeRises(u, p)
			ev.judgeBlindSpots(u, p)
		}
	}
	for _, threshold := range ev.FailOn {
		if cause := ev.whyUnread(threshold); cause != "" {
			ev.verdict.Add(Finding{Severity: Unknown, Rule: RuleFailOn, Counter: threshold.Name,
				Reason: "no port gave a value for " + threshold.Name, Detail: cause, Remedy: "Turn it on, or take the name out of fail-on."})
		}
	}
}

func (r reporterRise) finding() Finding {
	f := Finding{Severity: Warning, Rule: RuleFirmware, Event: true, Counter: r.reporter, Delta: r.rise,
		Reason: fmt.Sprintf("the %s health reporter's count rose by %d", r.reporter, r.rise), End: catalog.Host, Remedy: saveFirmwareDump}
	if r.reporter == counters.FatalReporter {
		f.Severity, f.Reason, f.Meaning = Fault, "the firmware crashed", "The card was reset, which ended every queue pair on it."
	}
	return f
}

func rose(c counters.Change, u *uplink) Finding {
	f := Finding{Severity: Warning, Rule: RuleRise, Event: true, Counter: c.Name, Delta: c.Rise,
		Reason: fmt.Sprintf("%s rose by %d", c.Name, c.Rise), Meaning: c.Entry.Meaning, End: c.Entry.End, Remedy: c.Entry.Remedy}
	if c.Netdev != "" && len(u.port.Netdevs) > 1 {
		f.Reason += " on " + c.Netdev
	}
	if c.Cleared {
		f.Detail = "It was cleared since the baseline, so it may have risen by more."
	}
	return f
}

// judgeFlaps gives one finding for a port's flaps, however many counters show them.
func (ev *evaluation) judgeFlaps(u *uplink, p *interval.Port) {
	flaps := slices.DeleteFunc(slices.Clone(p.Changes), func(c counters.Change) bool { return c.Entry.Class != catalog.Flap })
	flapped := slices.IndexFunc(flaps, func(c counters.Change) bool { return c.Rise > 0 })
	usable := slices.ContainsFunc(flaps, func(c counters.Change) bool { return !catalog.Saturated(c.Name, c.Value, u.port.Files.Names) })
	// An Ethernet port is also down for a moment when its MTU or rings change, so
	// the wire's counters have the last word there.
	if u.known.fellTo != 0 && u.isActive() && (flapped >= 0 || !usable || u.known.Layer != counters.Ethernet) {
		f := wentDown(u.known.fellTo)
		f.Event, f.Detail = true, "It is active again."
		ev.addToPort(u, f)
	}
	blind := Finding{Severity: Unknown, Meaning: "No other counter of this port shows a flap."}
	switch {
	case flapped >= 0:
		f := rose(flaps[flapped], u)
		f.Severity, f.Reason = Fault, "link flap: "+f.Reason
		ev.addToPort(u, f)
	case usable:
	case len(flaps) > 0:
		blind.Rule, blind.Counter, blind.Remedy = RuleSaturated, flaps[0].Name, clearCounters
		blind.Reason = flaps[0].Name + " is saturated, so flaps cannot be seen"
		ev.addToPort(u, blind)
	case u.port.Hidden:
		blind.Rule, blind.Reason, blind.Remedy = RuleUnreadable, "flaps cannot be seen from this network namespace", runOnHost
		ev.addToPort(u, blind)
	}
}

func (ev *evaluation) judgeRises(u *uplink, p *interval.Port) {
	for _, c := range p.Changes {
		if c.Rise == 0 || c.Entry.Class == catalog.Flap {
			continue
		}
		f := rose(c, u)
		switch {
		case c.Entry.Class == catalog.Fault:
			f.Severity = Fault
		case ev.Cable != nil && isCableError(c.Entry):
			f.Severity, f.Rule = Fault, RuleCable
		case slices.ContainsFunc(ev.FailOn, func(threshold Threshold) bool { return threshold.names(c.Name) && c.Rise >= threshold.Rise }):
			f.Severity, f.Rule = Fault, RuleFailOn
		case !c.Entry.Class.IsError():
			continue
		}
		ev.addToPort(u, f)
	}
}

// isAsked reports whether the operator has made a fault of a counter's rise.
func (ev *evaluation) isAsked(name string) bool {
	return ev.Cable != nil && isCableError(catalog.Describe(name)) ||
		slices.ContainsFunc(ev.FailOn, func(threshold Threshold) bool { return threshold.names(name) })
}

// decides reports whether a counter's rise is a fault.
func (ev *evaluation) decides(name string) bool {
	class := catalog.Describe(name).Class
	return class == catalog.Flap || class == catalog.Fault || ev.isAsked(name)
}

// judgeBlindSpots reports the counters that matter and whose rise cannot be seen.
func (ev *evaluation) judgeBlindSpots(u *uplink, p *interval.Port) {
	add := func(unknown bool, rule Rule, name, reason, remedy string) {
		f := Finding{Severity: Warning, Rule: rule, Counter: name, Reason: reason, Meaning: catalog.Describe(name).Meaning, Remedy: remedy}
		if unknown {
			f.Severity = Unknown
		}
		ev.addToPort(u, f)
	}

	now, filesFailed := &u.port, u.reading.Failure(counters.CollectPort) != ""
	for name := range p.First.Files.All() {
		if value, read := now.Files.Get(name); catalog.Saturated(name, value, now.Files.Names) && ev.isAsked(name) {
			add(true, RuleSaturated, name, name+" is saturated, so its rise is unknown", clearCounters)
		} else if !read && filesFailed && ev.decides(name) {
			add(true, RuleUnreadable, name, name+" can no longer be read", checkKernelLog)
		}
	}
	for _, name := range now.Held {
		// A read that was set aside is normal at the end of a job.
		if ev.isAsked(name) || catalog.Describe(name).Class.IsError() && !now.SetAside {
			add(ev.isAsked(name), RuleUnreadable, name, "the rise of "+name+" is not known yet",
				"Dynamic counters are being released, or the firmware fails their queries. Check again.")
		}
	}
	known := counterNames(&p.First)
	lacking := slices.DeleteFunc(counterNames(now), func(name string) bool { return !ev.decides(name) || slices.Contains(known, name) })
	if len(lacking) > 0 {
		name := lacking[max(slices.IndexFunc(lacking, ev.isAsked), 0)]
		add(ev.isAsked(name), RuleBaseline, name, "the baseline has no value for "+name, TakeNewBaseline)
	}
}

func counterNames(p *counters.PortTotals) []string {
	names := slices.Concat(p.Counters.Names, p.Files.Names)
	for _, n := range p.Netdevs {
		names = append(names, n.Names...)
	}
	return names
}
