// Package role says what a port is to its host. Not every port has a cable, and
// those that have none must not be judged or summed like those that do.
//
// A role follows from what the kernel says of a port, and never from a name that
// an administrator can choose.
package role

import "regexp"

// A Role is what a port is to its host.
type Role string

// The roles.
const (
	// Uplink is a port with a cable, a bond, or a virtual function whose parent is
	// not on this machine. Only uplinks are judged in full.
	Uplink Role = "uplink"
	// VF is a virtual function or subfunction of a card in this machine. It comes
	// and goes with the pod or guest that uses it.
	VF Role = "vf"
	// Representor is the switch's end of a function's link, in switchdev mode.
	Representor Role = "representor"
	// Plane is a part of another device's port, as an smi sub-device shows it.
	Plane Role = "plane"
)

// Facts are what decides a port's role.
type Facts struct {
	// SubDevice says that netlink calls the device an smi sub-device.
	SubDevice bool
	// HasParent says that the device is a function of another in this machine.
	HasParent bool
	// Switchdev says that the device has a port for every function of its card,
	// and Physical that this port is one of those with a cable.
	Switchdev, Physical bool
}

// Role returns the role of a port with these facts.
func (f Facts) Role() Role {
	switch {
	case f.SubDevice:
		return Plane
	case f.HasParent:
		return VF
	case f.Switchdev && !f.Physical:
		return Representor
	}
	return Uplink
}

var physicalName = regexp.MustCompile(`^p\d+(s\d+)?$`)

// IsPhysical reports whether an interface's phys_port_name is that of a port with
// a cable. The kernel makes it up: p0 for such a port, and pf0vf1 for a function.
func IsPhysical(physPortName string) bool { return physicalName.MatchString(physPortName) }
