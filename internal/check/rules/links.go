package rules

import (
	"fmt"
	"slices"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/text"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// judgeLinks judges which uplinks are there, and their states and rates.
func (ev *evaluation) judgeLinks() {
	gone := ev.judgeGone()
	switch lent := slices.ContainsFunc(ev.now.OtherFunctions, isLent); {
	case lent || gone:
	case len(ev.now.Devices) == 0:
		ev.verdict.Add(Finding{Severity: Unknown, Rule: RuleNoDevice, Reason: "no RDMA device",
			Remedy: "Load the driver, and check the device filters and the network namespace."})
	case len(ev.uplinks) == 0:
		ev.verdict.Add(Finding{Severity: Warning, Rule: RuleNoDevice, Reason: "no uplink is in sight, so no link was judged",
			Meaning: "Only virtual functions or planes are selected.", Remedy: "Run on the host, and include the physical functions."})
	case !slices.ContainsFunc(ev.uplinks, func(u *uplink) bool { return !u.isDown() }):
		ev.addAllDown()
	}
	for _, u := range ev.uplinks {
		link := u.port.Link
		switch {
		case link == nil || link.Lent:
		case u.isDown() && u.known.Seen == SeenActive:
			ev.addToPort(u, wentDown(link.State))
		case slices.ContainsFunc(link.Members, func(m counters.BondMember) bool { return !m.Up }):
			ev.addMembersDown(u)
		case u.isSlower() && len(ev.cableRates(u)) == 0:
			ev.addToPort(u, Finding{Severity: Fault, Rule: RulePortSlower, End: catalog.Link, Remedy: catalog.Carrier.Remedy,
				Reason: fmt.Sprintf("the rate fell from %g to %g Gb/s", gigabits(u.known.BytesPerSecond), gigabits(link.BytesPerSecond))})
		}
	}
}

func isLent(f counters.Function) bool { return f.Status == counters.Lent }

func gigabits(bytesPerSecond float64) float64 { return bytesPerSecond * 8 / 1e9 }

func (u *uplink) isSlower() bool {
	return u.isActive() && u.port.Link.BytesPerSecond > 0 && u.port.Link.BytesPerSecond < u.known.BytesPerSecond
}

func wentDown(to rdmanl.PortState) Finding {
	return Finding{Severity: Fault, Rule: RulePortDown, Reason: fmt.Sprintf("the port went from ACTIVE to %v", to),
		End: catalog.Link, Remedy: remedyFor(to)}
}

func remedyFor(state rdmanl.PortState) string {
	if state > rdmanl.PortDown {
		return "The link is up, and the subnet manager has not made it active. Check that one is running."
	}
	return "Check the cable and the switch port, and that the interface is set up."
}

func (ev *evaluation) addAllDown() {
	u := ev.uplinks[max(0, slices.IndexFunc(ev.uplinks, func(u *uplink) bool { return u.known.Seen == SeenActive }))]
	ev.verdict.Add(Finding{Severity: Fault, Rule: RuleAllPortsDown, Device: u.device().Name, Port: u.port.Number,
		Reason:  fmt.Sprintf("%v; 0 of %s active", u.port.Link.State, text.Count(len(ev.uplinks), "port")),
		Meaning: "This node cannot carry RDMA traffic.", End: catalog.Link, Remedy: remedyFor(u.port.Link.State)})
}

func (ev *evaluation) addMembersDown(u *uplink) {
	for _, m := range u.port.Link.Members {
		if !m.Up {
			ev.addToPort(u, Finding{Severity: Fault, Rule: RuleBondMemberDown, Reason: "bond member " + m.Netdev + " is down", Detail: m.Address,
				Meaning: "The bond has lost bandwidth, or its standby.", End: catalog.Link, Remedy: remedyFor(rdmanl.PortDown)})
		}
	}
}

// judgeGone reports the remembered functions that have gone, and whether there are any.
func (ev *evaluation) judgeGone() (found bool) {
	present := map[string]bool{}
	for _, u := range ev.Memory.uplinksOf(ev.now) {
		present[u.known.Function], present[u.device().Address] = true, true
		if u.port.Link != nil {
			for _, m := range u.port.Link.Members {
				present[m.Address] = true
			}
		}
	}
	for _, f := range ev.now.OtherFunctions {
		present[f.Address] = present[f.Address] || f.Status != counters.NoDevice
	}
	reported := map[string]bool{}
	for _, u := range ev.Memory.Uplinks {
		// A bond's members are out of sight while the bond itself cannot be read.
		unread := slices.ContainsFunc(ev.uplinks, func(now *uplink) bool { return now.device().Registration == u.Registration && now.port.Link == nil })
		if present[u.Function] || reported[u.Function] || unread || !ev.selects(u) {
			continue
		}
		reported[u.Function] = true
		// These are the function's ports, but for those that never had a link.
		used := slices.DeleteFunc(slices.Clone(ev.Memory.Uplinks), func(port *Uplink) bool { return port.Function != u.Function || port.Seen == SeenDown })
		found = found || len(used) > 0
		ev.add(Finding{Severity: Fault, Rule: RuleDeviceGone, Device: u.Device, Reason: "the device went away", Detail: u.Function,
			End: catalog.Host, Remedy: "Look in the kernel log for a PCI or firmware error."},
			slices.ContainsFunc(used, func(port *Uplink) bool { return ev.matters(port, false) }))
	}
	return found
}
