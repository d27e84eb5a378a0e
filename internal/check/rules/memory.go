package rules

import (
	"cmp"
	"slices"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// A Memory is what a Judge knows of the past, within one boot. Its JSON form is
// part of a baseline's format, and of the daemon's state.
type Memory struct {
	Uplinks []*Uplink `json:"uplinks,omitempty"`
	// Reporters has the last count of each health reporter, by function.
	Reporters map[string]map[string]uint64 `json:"reporters,omitempty"`
	Held      []HeldEvent                  `json:"held,omitempty"`

	// reporterRises are the events of the reporters since the last verdict.
	reporterRises []reporterRise
}

// An Uplink is what is remembered of one cable.
type Uplink struct {
	// Function and Index identify it through renames, reloads and changes of the
	// eswitch mode. Function is its PCI address, or the GUID of a device with none.
	Function string `json:"function"`
	Index    uint32 `json:"index"`

	// These are as they were last seen.
	Device       string        `json:"device"`
	Role         counters.Role `json:"role,omitempty"`
	Registration uint64        `json:"registration,string"`
	Layer        string        `json:"layer,omitempty"`

	Seen Seen `json:"seen,omitempty"`
	// BytesPerSecond is its highest rate while it has had this many bond members.
	BytesPerSecond float64 `json:"bytes_per_second,omitempty"`
	Members        int     `json:"members,omitempty"`

	// These say what was observed since the last verdict.
	reloaded bool
	fellTo   rdmanl.PortState
}

// Seen is the best state that an uplink has been seen in. It is empty while that
// is unknown, and after the uplink has been lent, since it comes back down.
type Seen string

// The states.
const (
	SeenDown   Seen = "down"
	SeenActive Seen = "active"
)

type reporterRise struct {
	function, reporter string
	rise               uint64
}

func functionOf(d counters.Device) string { return cmp.Or(d.Address, d.NodeGUID, d.Name) }

// uplink returns the entry for a cable, which it makes if there is none.
func (m *Memory) uplink(function string, index uint32) *Uplink {
	i := slices.IndexFunc(m.Uplinks, func(u *Uplink) bool { return u.Function == function && u.Index == index })
	if i < 0 {
		i, m.Uplinks = len(m.Uplinks), append(m.Uplinks, &Uplink{Function: function, Index: index})
	}
	return m.Uplinks[i]
}

// uplinksOf joins the uplinks of a read with their entries.
func (m *Memory) uplinksOf(now counters.Report) (uplinks []*uplink) {
	for _, d := range now.Devices {
		device := d.Reading.Device
		if len(d.Ports) == 0 && device.PortRole() == role.Uplink {
			uplinks = append(uplinks, &uplink{d.Reading, counters.PortTotals{Port: &counters.Port{}}, m.recall(device)})
		}
		for _, p := range d.Ports {
			switch {
			case p.Role != role.Uplink:
			case p.Function != "": // in switchdev mode, where the port's number says nothing
				uplinks = append(uplinks, &uplink{d.Reading, p, m.uplink(p.Function, 1)})
			default:
				uplinks = append(uplinks, &uplink{d.Reading, p, m.uplink(functionOf(device), p.Number)})
			}
		}
	}
	return uplinks
}

// recall returns an entry for a device that did not answer. It makes no new one,
// since such a device has not said what it is.
func (m *Memory) recall(d counters.Device) *Uplink {
	if i := slices.IndexFunc(m.Uplinks, func(u *Uplink) bool {
		return u.Function == d.Address || u.Registration == d.Registration
	}); i >= 0 {
		return m.Uplinks[i]
	}
	return &Uplink{Function: functionOf(d), Device: d.Name}
}

func (m *Memory) observe(now counters.Report) {
	for _, u := range m.uplinksOf(now) {
		if u.port.Number > 0 {
			u.known.observe(u.device(), u.port.Link)
			m.observeMembers(u)
		}
	}
	for _, d := range now.Devices {
		m.observeReporters(d.Reading.Device.Address, d.Reading.Adapter.Reporters)
	}
	for _, f := range now.OtherFunctions {
		m.observeReporters(f.Address, f.Reporters)
		for _, u := range m.Uplinks {
			if u.Function == f.Address && (f.Status == counters.Lent || f.Status == counters.OtherDriver) {
				u.Seen, u.BytesPerSecond = "", 0
			}
		}
	}
}

func (u *Uplink) observe(d counters.Device, link *counters.Link) {
	u.reloaded = u.reloaded || u.Device != "" && u.Registration != d.Registration
	u.Device, u.Role, u.Registration = d.Name, d.Role, d.Registration
	if link == nil {
		return
	}
	if link.Layer != u.Layer || len(link.Members) != u.Members {
		u.Layer, u.Members, u.BytesPerSecond = link.Layer, len(link.Members), 0
	}
	switch {
	case link.Lent:
		u.Seen = ""
	case link.IsActive():
		u.Seen, u.BytesPerSecond = SeenActive, max(u.BytesPerSecond, link.BytesPerSecond)
	case u.Seen == SeenActive:
		u.fellTo = link.State
	default:
		u.Seen = SeenDown
	}
}

// observeMembers remembers the other functions of a bond, which have no device.
func (m *Memory) observeMembers(bond *uplink) {
	if bond.port.Link == nil {
		return
	}
	for _, member := range bond.port.Link.Members {
		if member.Address != "" && member.Address != bond.known.Function {
			u := m.uplink(member.Address, 1)
			u.Device, u.Registration, u.Layer = bond.known.Device, bond.known.Registration, counters.Ethernet
			if member.Up {
				u.Seen = SeenActive
			}
		}
	}
}

func (m *Memory) observeReporters(function string, reporters []counters.Reporter) {
	if len(reporters) == 0 {
		return
	}
	if m.Reporters == nil {
		m.Reporters = map[string]map[string]uint64{}
	}
	if m.Reporters[function] == nil {
		m.Reporters[function] = map[string]uint64{}
	}
	for _, r := range reporters {
		before, known := m.Reporters[function][r.Name]
		if r.Errors < before { // the driver was bound anew
			before = 0
		}
		if m.Reporters[function][r.Name] = r.Errors; known && r.Errors > before {
			m.reporterRises = append(m.reporterRises, reporterRise{function, r.Name, r.Errors - before})
		}
	}
}

func (m *Memory) forgetEvents() {
	m.reporterRises = nil
	for _, u := range m.Uplinks {
		u.reloaded, u.fellTo = false, 0
	}
}
