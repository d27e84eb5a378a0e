// Package rules judges a host, for check, top, report and the daemon's
// rdma_finding alike. It makes no system call and reads no clock.
//
// A [Judge] observes each read of the host and remembers which uplinks it has
// seen active. Its verdict on the last read has the states that hold then and,
// given an interval, the events that happened in it.
package rules

import (
	"slices"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/internal/interval"
)

// Criteria are what the operator asks for beyond the default rules.
type Criteria struct {
	Expect []Expectation
	FailOn []Threshold
	// Cable, if it is set, is the one link to judge.
	Cable *Cable
}

// A Judge judges one boot of a host. It is not safe for concurrent use.
type Judge struct {
	Criteria
	Memory Memory
	// Selects, if it is set, reports whether a remembered device is still to be
	// read. One that is not has not gone away.
	Selects func(counters.Device) bool
}

// Observe takes the next read of the host.
func (j *Judge) Observe(now counters.Report) { j.Memory.observe(now) }

// Verdict judges the read that was observed last. With an interval, it adds the
// events since the last Verdict.
func (j *Judge) Verdict(now counters.Report, since *interval.Interval) Verdict {
	ev := &evaluation{Judge: j, now: now, uplinks: j.Memory.uplinksOf(now)}
	if j.Cable != nil {
		ev.uplinks = slices.DeleteFunc(ev.uplinks, func(u *uplink) bool { return !j.Cable.names(u) })
	}
	ev.count()
	ev.judgeExpectations()
	ev.judgeLinks()
	for i := range now.Devices {
		ev.judgeReadability(&now.Devices[i])
		ev.judgeAdapter(now.Devices[i].Reading)
	}
	ev.judgeOtherFunctions()
	if since != nil {
		ev.judgeChanges(since)
		ev.judgeCables(since)
	}
	j.Memory.forgetEvents()
	return ev.verdict
}

// An evaluation is one call of [Judge.Verdict].
type evaluation struct {
	*Judge
	now     counters.Report
	uplinks []*uplink
	// allMet says that there are expectations, and that ports in sight meet them all.
	allMet  bool
	verdict Verdict
}

// An uplink is a port to be judged, or a device whose ports could not be listed.
type uplink struct {
	reading *counters.Reading
	// port has no Number, and nothing else, if the ports could not be listed.
	port counters.PortTotals
	// known is what is remembered of it.
	known *Uplink
}

func (u *uplink) device() counters.Device { return u.reading.Device }
func (u *uplink) isActive() bool          { return u.port.Link.IsActive() }
func (u *uplink) isLent() bool            { return u.port.Link != nil && u.port.Link.Lent }

// isDown is false for a port whose state is unknown, or is up to a pod.
func (u *uplink) isDown() bool { return u.port.Link != nil && !u.isActive() && !u.isLent() }

func (ev *evaluation) count() {
	var last *counters.Reading
	for _, u := range ev.uplinks {
		if u.reading != last {
			ev.verdict.Devices, last = ev.verdict.Devices+1, u.reading
		}
		if u.port.Number > 0 {
			ev.verdict.Ports++
		}
		if u.isActive() {
			ev.verdict.Active++
		}
	}
}

// matters reports whether an uplink can fail the node. Once there are expectations,
// it must fit one of them, and not be a spare that is out of use.
func (ev *evaluation) matters(u *Uplink, inUse bool) bool {
	return len(ev.Expect) == 0 || ev.Cable != nil ||
		slices.ContainsFunc(ev.Expect, func(e Expectation) bool { return e.fits(u) }) && (inUse || !ev.allMet)
}

// add adds a finding, as a warning if what it is about does not matter.
func (ev *evaluation) add(f Finding, matters bool) {
	if !matters {
		f.Severity = Warning
	}
	ev.verdict.Add(f)
}

// addToPort adds a finding on an uplink.
func (ev *evaluation) addToPort(u *uplink, f Finding) {
	f.Device, f.Port = u.device().Name, u.port.Number
	ev.add(f, ev.matters(u.known, !u.isDown()))
}

// addToDevice adds a finding on a device, which matters if one of its uplinks does.
func (ev *evaluation) addToDevice(r *counters.Reading, f Finding) {
	f.Device = r.Device.Name
	ev.add(f, slices.ContainsFunc(ev.uplinks, func(u *uplink) bool { return u.reading == r && ev.matters(u.known, !u.isDown()) }))
}

// addToFunction adds a finding on a PCI function, which may have no device now.
func (ev *evaluation) addToFunction(function string, f Finding) {
	if i := slices.IndexFunc(ev.uplinks, func(u *uplink) bool { return u.known.Function == function }); i >= 0 {
		ev.addToDevice(ev.uplinks[i].reading, f)
		return
	}
	known := &Uplink{Function: function, Device: function}
	if i := slices.IndexFunc(ev.Memory.Uplinks, func(u *Uplink) bool { return u.Function == function }); i >= 0 {
		known = ev.Memory.Uplinks[i]
	}
	if f.Device = known.Device; ev.selects(known) {
		ev.add(f, ev.matters(known, false))
	}
}

func (ev *evaluation) selects(u *Uplink) bool {
	return ev.Selects == nil || ev.Selects(counters.Device{Name: u.Device, Address: u.Function, Role: u.Role})
}

// uplinkOf returns the uplink that a port is, or nil.
func (ev *evaluation) uplinkOf(p *counters.PortTotals) *uplink {
	if i := slices.IndexFunc(ev.uplinks, func(u *uplink) bool { return u.port.Port == p.Port }); i >= 0 && p.Role == role.Uplink {
		return ev.uplinks[i]
	}
	return nil
}
