package snapshot

import (
	"slices"
	"strings"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/counters/role"
)

// inferRoles gives the ports of a snapshot from release 0.1.0, which has no roles,
// the best that its contents allow.
func (s *Snapshot) inferRoles() {
	for i := range s.Readings {
		r := &s.Readings[i]
		if len(r.Ports) == 0 || r.Ports[0].Role != "" {
			continue
		}
		// Only a sub-device has an older device's address and no hardware counters.
		r.Device.SubDevice = r.Device.Address != "" && r.Ports[0].Hardware.Path == "" && slices.ContainsFunc(s.Readings, func(parent counters.Reading) bool {
			return parent.Device.Address == r.Device.Address && parent.Device.Registration < r.Device.Registration
		})
		facts := role.Facts{SubDevice: r.Device.SubDevice, HasParent: r.Device.ParentAddress != "", Switchdev: isSwitchdev(r)}
		for j := range r.Ports {
			facts.Physical = j == len(r.Ports)-1 // the driver puts the uplink last
			if r.Ports[j].Role = facts.Role(); facts.Switchdev && facts.Physical {
				r.Ports[j].Function = r.Device.Address
			}
		}
	}
}

// isSwitchdev reports whether a device has several Ethernet ports whose hardware
// counters are a representor's, or none.
func isSwitchdev(r *counters.Reading) bool {
	return r.Device.IsMLX5() && len(r.Ports) > 1 && !slices.ContainsFunc(r.Ports, func(p counters.Port) bool {
		names := p.Hardware.Layout.Names
		return p.Link != nil && p.Link.Layer != counters.Ethernet || p.Hardware.Error != "" ||
			len(names) > 0 && !strings.HasPrefix(names[0], catalog.RepresentorPrefix)
	})
}
