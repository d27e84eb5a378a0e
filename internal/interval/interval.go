// Package interval adds up what a host's counters gain over a series of
// snapshots. It is pure.
package interval

import (
	"cmp"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
)

// An Interval follows the snapshots of one boot. The zero value is ready to use.
type Interval struct {
	Owners counters.OwnerLimits

	devices map[uint64]*device
}

type device struct {
	ledger counters.Ledger
	ports  map[uint32]*Port
}

// A Port is what happened on one port.
type Port struct {
	// First is the port as the interval began.
	First counters.PortTotals
	// Changes has each counter that two snapshots had, with all that it rose by.
	Changes []counters.Change
	// Duration is the time from the port's first read to its last.
	Duration time.Duration

	// known has each value as it was last read, so that what rose while it could
	// not be read is counted afterwards.
	known counters.PortTotals
	read  time.Time
}

// Add takes the next snapshot, and returns its totals. A device that has been
// reloaded begins anew.
func (in *Interval) Add(s snapshot.Snapshot) counters.Report {
	report := counters.Report{NetnsMode: s.NetnsMode, OtherFunctions: s.OtherFunctions}
	earlier := in.devices
	in.devices = make(map[uint64]*device, len(s.Readings))
	for i := range s.Readings {
		r := &s.Readings[i]
		d := earlier[r.Device.Registration]
		if d == nil {
			d = &device{ledger: counters.Ledger{Owners: in.Owners}, ports: map[uint32]*Port{}}
		}
		totals := d.ledger.Apply(r)
		for _, now := range totals.Ports {
			if p := d.ports[now.Number]; p != nil {
				p.add(now, r.Time)
			} else {
				d.ports[now.Number] = &Port{First: now, known: now, read: r.Time}
			}
		}
		in.devices[r.Device.Registration], report.Devices = d, append(report.Devices, totals)
	}
	return report
}

// Restart begins a new interval at the last snapshot. The Ports of the old one stay
// as they are.
func (in *Interval) Restart() {
	for _, d := range in.devices {
		for number, p := range d.ports {
			d.ports[number] = &Port{First: p.known, known: p.known, read: p.read}
		}
	}
}

// Port returns what happened on a port, or nil if it has been read only once.
func (in *Interval) Port(d counters.Device, number uint32) *Port {
	if d := in.devices[d.Registration]; d != nil && d.ports[number] != nil && d.ports[number].Changes != nil {
		return d.ports[number]
	}
	return nil
}

// Traffic returns the bytes that the port sent and received. Each is nil if it could
// not be read.
func (p *Port) Traffic() (sent, received *uint64) {
	for _, c := range p.Changes {
		switch c.Name {
		case catalog.XmitData:
			sent = new(c.Rise * catalog.WordSize)
		case catalog.RcvData:
			received = new(c.Rise * catalog.WordSize)
		}
	}
	return sent, received
}

func (p *Port) add(now counters.PortTotals, at time.Time) {
	changes := counters.Changes(p.known, now)
	if p.Changes == nil {
		p.Changes = changes
	} else {
		p.merge(changes)
	}
	p.Duration, p.read = p.Duration+at.Sub(p.read), at

	now.Port = new(FillGaps(*now.Port, p.known.Port))
	now.Counters = union(now.Counters, p.known.Counters)
	p.known = now
}

func (p *Port) merge(changes []counters.Change) {
	for i, c := range changes {
		same := func(other counters.Change) bool { return other.Name == c.Name && other.Netdev == c.Netdev }
		if i >= len(p.Changes) || !same(p.Changes[i]) {
			i = slices.IndexFunc(p.Changes, same)
		}
		if i < 0 {
			p.Changes = append(p.Changes, c)
			continue
		}
		sum := &p.Changes[i]
		sum.Value, sum.Rise, sum.Cleared = c.Value, sum.Rise+c.Rise, sum.Cleared || c.Cleared
	}
}

// FillGaps returns a port with the earlier link, files and ethtool counters in
// place of those that could not be read.
func FillGaps(now counters.Port, earlier *counters.Port) counters.Port {
	now.Link, now.Files = cmp.Or(now.Link, earlier.Link), union(now.Files, earlier.Files)
	now.Netdevs = slices.Clone(now.Netdevs)
	for _, n := range earlier.Netdevs {
		i := slices.IndexFunc(now.Netdevs, func(other counters.Netdev) bool { return other.Name == n.Name })
		switch {
		case i >= 0:
			now.Netdevs[i].Values = union(now.Netdevs[i].Values, n.Values)
		case hasInterface(now.Link, n.Name):
			now.Netdevs = append(now.Netdevs, n)
		}
	}
	return now
}

// hasInterface reports whether a port may still have an interface. The values of one
// that was renamed or has left a bond are of no more use.
func hasInterface(link *counters.Link, name string) bool {
	return link == nil || link.Netdev == "" || link.Netdev == name ||
		slices.ContainsFunc(link.Members, func(m counters.BondMember) bool { return m.Netdev == name })
}

// union returns now with the names that only earlier has.
func union(now, earlier counters.Values) counters.Values {
	if slices.Equal(now.Names, earlier.Names) {
		return now
	}
	now.Names, now.Numbers = slices.Clip(now.Names), slices.Clip(now.Numbers)
	for name, value := range earlier.All() {
		if !slices.Contains(now.Names, name) {
			now.Names, now.Numbers = append(now.Names, name), append(now.Numbers, value)
		}
	}
	return now
}
