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
	t := &evaluation{Judge: j, now: now, uplinks: j.Memory.uplinksOf(now)}
	if j.Cable != nil {
		t.uplinks = slices.DeleteFunc(t.uplinks, func(u *uplink) bool { return !j.Cable.names(u) })
	}
	t.count()
	t.judgeExpectations()
	t.judgeLinks()
	for i := range now.Devices {
		t.judgeReadability(&now.Devices[i])
		t.judgeAdapter(now.Devices[i].Reading)
	}
	t.judgeOtherFunctions()
	if since != nil {
		t.judgeChanges(since)
		t.judgeCables(since)
	}
	j.Memory.forgetEvents()
	return t.verdict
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

func (t *evaluation) count() {
	var last *counters.Reading
	for _, u := range t.uplinks {
		if u.reading != last {
			t.verdict.Devices, last = t.verdict.Devices+1, u.reading
		}
		if u.port.Number > 0 {
			t.verdict.Ports++
		}
		if u.isActive() {
			t.verdict.Active++
		}
	}
}

// matters reports whether an uplink can fail the node. Once there are expectations,
// it must fit one of them, and not be a spare that is out of use.
func (t *evaluation) matters(u *Uplink, inUse bool) bool {
	return len(t.Expect) == 0 || t.Cable != nil ||
		slices.ContainsFunc(t.Expect, func(e Expectation) bool { return e.fits(u) }) && (inUse || !t.allMet)
}

// add adds a finding, as a warning if what it is about does not matter.
func (t *evaluation) add(f Finding, matters bool) {
	if !matters {
		f.Severity = Warning
	}
	t.verdict.Add(f)
}

// addToPort adds a finding on an uplink.
func (t *evaluation) addToPort(u *uplink, f Finding) {
	f.Device, f.Port = u.device().Name, u.port.Number
	t.add(f, t.matters(u.known, !u.isDown()))
}

// addToDevice adds a finding on a device, which matters if one of its uplinks does.
func (t *evaluation) addToDevice(r *counters.Reading, f Finding) {
	f.Device = r.Device.Name
	t.add(f, slices.ContainsFunc(t.uplinks, func(u *uplink) bool { return u.reading == r && t.matters(u.known, !u.isDown()) }))
}

// addToFunction adds a finding on a PCI function, which may have no device now.
func (t *evaluation) addToFunction(function string, f Finding) {
	if i := slices.IndexFunc(t.uplinks, func(u *uplink) bool { return u.known.Function == function }); i >= 0 {
		t.addToDevice(t.uplinks[i].reading, f)
		return
	}
	known := &Uplink{Function: function, Device: function}
	if i := slices.IndexFunc(t.Memory.Uplinks, func(u *Uplink) bool { return u.Function == function }); i >= 0 {
		known = t.Memory.Uplinks[i]
	}
	if f.Device = known.Device; t.selects(known) {
		t.add(f, t.matters(known, false))
	}
}

func (t *evaluation) selects(u *Uplink) bool {
	return t.Selects == nil || t.Selects(counters.Device{Name: u.Device, Address: u.Function, Role: u.Role})
}

// uplinkOf returns the uplink that a port is, or nil.
func (t *evaluation) uplinkOf(p *counters.PortTotals) *uplink {
	if i := slices.IndexFunc(t.uplinks, func(u *uplink) bool { return u.port.Port == p.Port }); i >= 0 && p.Role == role.Uplink {
		return t.uplinks[i]
	}
	return nil
}
