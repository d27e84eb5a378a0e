package counters

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/rdmanl"
	"github.com/rdmastatd/rdmastatd/validate"
)

// A Reading is what the kernel said of one device. What could not be read is
// absent. Its strings are printable UTF-8, with other bytes written as \xNN.
// Nobody modifies a Reading once it is made, and its JSON form is part of the
// snapshot format.
type Reading struct {
	Device Device `json:"device"`
	// Time is when the read began.
	Time      time.Time `json:"time"`
	Ports     []Port    `json:"ports,omitempty"`
	Resources Values    `json:"resources,omitzero"`
	Adapter   Adapter   `json:"adapter,omitzero"`
	// Holders own the processes that have the device open.
	Holders []Owner  `json:"holders,omitempty"`
	Results []Result `json:"results"`
	// PassedOver says that nothing was read, because of [Options.Lean].
	PassedOver bool `json:"-"`
}

// A Device identifies one registration of an RDMA device.
type Device struct {
	Name string `json:"name"`
	// Registration is the device's sysfs inode. It survives a rename and, within
	// one boot, differs after each reload.
	Registration uint64 `json:"registration,string"`
	// Address is the function's name on its bus, such as a PCI address.
	Address string `json:"address,omitempty"`
	Role    Role   `json:"role"`
	// Parent names the device of a virtual function's physical function, and
	// ParentAddress gives its address. Inside a guest both are empty.
	Parent        string `json:"parent,omitempty"`
	ParentAddress string `json:"parent_address,omitempty"`

	// The rest is empty in a listing, and in a Reading that failed early.
	Driver   string `json:"driver,omitempty"`
	Firmware string `json:"firmware,omitempty"`
	NodeGUID string `json:"node_guid,omitempty"`
	BoardID  string `json:"board_id,omitempty"`
	// SubDevice marks an smi device, which has its parent's address and GUID.
	SubDevice bool `json:"sub_device,omitempty"`
}

func (d Device) roleFacts() role.Facts {
	return role.Facts{SubDevice: d.SubDevice, HasParent: d.ParentAddress != ""}
}

// PortRole returns the role of the device's ports, or of its uplinks if it is in
// switchdev mode.
func (d Device) PortRole() role.Role { return d.roleFacts().Role() }

// IsMLX5 goes by the driver, since a device can have any name.
func (d Device) IsMLX5() bool { return strings.HasPrefix(d.Driver, "mlx5_") }

// A Role says what kind of function a device is.
type Role string

// The roles. A function without SR-IOV has an unknown one.
const (
	Physical    Role = "pf"
	Virtual     Role = "vf"
	UnknownRole Role = "unknown"
)

// An Owner is whoever a thread works for.
type Owner struct {
	Kind OwnerKind `json:"kind"`
	Name string    `json:"name"`
	UID  string    `json:"uid,omitempty"`
}

// An OwnerKind is "slurm", "pbs", "pod", "container", "unit" or "process", or
// else that of [UnknownOwner] or [OtherOwner].
type OwnerKind string

// A Collector is a part of a read that succeeds or fails by itself.
type Collector string

// The collectors.
const (
	CollectHardware  Collector = "hw"
	CollectPort      Collector = "port"
	CollectEthtool   Collector = "ethtool"
	CollectResources Collector = "resources"
	CollectOwners    Collector = "owners"
	CollectAdapter   Collector = "adapter"
)

// A Result is how one collector fared on one device.
type Result struct {
	Collector Collector `json:"collector"`
	// Duration leaves out the time spent waiting for other devices.
	Duration time.Duration `json:"duration_ns"`
	// Error is the first failure, or empty.
	Error string `json:"error,omitempty"`
}

// Failure returns the error of a collector, or "" if it succeeded or is off.
func (r *Reading) Failure(c Collector) string {
	if i := slices.IndexFunc(r.Results, func(result Result) bool { return result.Collector == c }); i >= 0 {
		return r.Results[i].Error
	}
	return ""
}

// Mismatches returns the dynamic counters in a port's last dump whose layouts are
// not the default's. Only mlx5's must be.
func (r *Reading) Mismatches(p *Port) []validate.Finding {
	h := &p.Hardware
	if len(h.Dumps) == 0 || !r.Device.IsMLX5() {
		return nil
	}
	return h.Dumps[len(h.Dumps)-1].findings(r.Device.Name, p.Number, h.Layout)
}

// Busy returns how long the read kept the device busy.
func (r *Reading) Busy() (busy time.Duration) {
	for _, result := range r.Results {
		busy += result.Duration
	}
	return busy
}

// NoAnswer is the error of a device whose read has not ended.
const NoAnswer = "the device did not answer in time"

// Unread returns the Reading of a device on which every collector has failed.
func Unread(device Device, at time.Time, collectors []Collector, cause string) Reading {
	r := Reading{Device: device, Time: at}
	for _, c := range collectors {
		r.Results = append(r.Results, Result{Collector: c, Error: cause})
	}
	return r
}

// A Port is what the kernel said of one port.
type Port struct {
	Number uint32    `json:"number"`
	Role   role.Role `json:"role,omitempty"`
	// Function is set for an uplink in switchdev mode. It is the address of the PCI
	// function with the cable, since one device can have the uplinks of several.
	Function string `json:"function,omitempty"`
	// Hidden says that the port was read from another network namespace than its
	// device's, where it has no counters/.
	Hidden bool `json:"hidden,omitempty"`
	// MTU is that of the port's interface, or 0.
	MTU      uint32   `json:"mtu,omitempty"`
	Hardware Hardware `json:"hardware"`
	Link     *Link    `json:"link,omitempty"`
	// Files are the values in counters/, and Refused the files that gave none.
	Files   Values   `json:"files,omitzero"`
	Refused []string `json:"refused,omitempty"`
	// Netdevs has one entry, or one for each member of a bond.
	Netdevs []Netdev `json:"netdevs,omitempty"`
}

// A Link is the state of a port.
type Link struct {
	// Layer is "InfiniBand" or [Ethernet].
	Layer         string               `json:"layer"`
	State         rdmanl.PortState     `json:"state"`
	PhysicalState rdmanl.PhysicalState `json:"physical_state"`
	// Speed is the rate as the kernel spells it, and Width its lanes, as "4X". A
	// port that is down or whose rate is unknown has no Speed and no BytesPerSecond.
	Speed          string  `json:"speed,omitempty"`
	BytesPerSecond float64 `json:"bytes_per_second,omitempty"`
	Width          string  `json:"width,omitempty"`
	Netdev         string  `json:"netdev,omitempty"`
	// Lent says that the port's interface is in another network namespace.
	Lent bool `json:"lent,omitempty"`
	// Members are set for a bond. Its rate is that of the members that carry traffic.
	Members []BondMember `json:"members,omitempty"`
	// CarrierDowns counts the times that Netdev lost its carrier.
	CarrierDowns *uint32 `json:"carrier_downs,omitempty"`
}

// IsActive reports whether the port can carry traffic.
func (l *Link) IsActive() bool { return l != nil && l.State >= rdmanl.PortActive }

// A BondMember is one cable of a bond.
type BondMember struct {
	Netdev string `json:"netdev"`
	// Address is that of its PCI function.
	Address string `json:"address,omitempty"`
	Up      bool   `json:"up"`
}

// Ethernet is the link layer of RoCE and iWARP.
const Ethernet = "Ethernet"

// A Netdev is the ethtool statistics of one interface.
type Netdev struct {
	Name string `json:"name"`
	Values
}

// A Path is the way in which a port's hardware counters were read.
type Path string

// The paths. The safe ones read only the q names, from sysfs.
const (
	// PortRead is the netlink read of all names.
	PortRead Path = "port"
	// SafeAfterMismatch follows a dynamic counter with the wrong layout.
	SafeAfterMismatch Path = "safe-mismatch"
	// SafeUntilProven is for a kernel old enough to have short counters, until
	// it has shown a valid one.
	SafeUntilProven Path = "safe-unproven"
	// DeviceFiles is for an uplink in switchdev mode, whose counters are in the
	// device's own hw_counters/.
	DeviceFiles Path = "device"
)

// Hardware is a port's hardware counters. A port without any has no Path.
type Hardware struct {
	Path   Path            `json:"path,omitempty"`
	Layout validate.Layout `json:"layout,omitzero"`
	// Enabled are the optional names that are switched on.
	Enabled []string       `json:"enabled,omitempty"`
	Binding rdmanl.Binding `json:"binding"`
	Mask    rdmanl.Mask    `json:"mask"`
	// Samples are reads of the port: more than one if a dynamic counter may have
	// been released during the first or left out of it, or to confirm a fall.
	// Dumps[i] was taken before Samples[i], and Dumps[i+1], if any, after it.
	Samples []Values `json:"samples,omitempty"`
	Dumps   []Dump   `json:"dumps,omitempty"`
	// Error says why there are no Samples.
	Error string `json:"error,omitempty"`
	// Withheld says why none was asked for, if that would not have been safe.
	Withheld string `json:"withheld,omitempty"`
}

// A Dump is a port's dynamic counters at one moment, in order of id.
type Dump struct {
	Counters []Dynamic `json:"counters,omitempty"`
	// Unreadable are the ids of the counters that the kernel cannot send.
	Unreadable []uint32 `json:"unreadable,omitempty"`

	// found is the result of the Reader's check of the layouts, if checked is set.
	checked bool
	found   []validate.Finding
}

func (d *Dump) empty() bool { return len(d.Counters)+len(d.Unreadable) == 0 }

// find returns the counter with an id, or nil.
func (d *Dump) find(id uint32) *Dynamic {
	if i, found := slices.BinarySearchFunc(d.Counters, id, func(c Dynamic, id uint32) int { return cmp.Compare(c.ID, id) }); found {
		return &d.Counters[i]
	}
	return nil
}

// findings returns the counters whose layouts are not the default's. A dump from
// a file has not been checked yet.
func (d *Dump) findings(device string, port uint32, layout validate.Layout) []validate.Finding {
	if d.checked {
		return d.found
	}
	return d.compare(device, port, layout)
}

func (d *Dump) compare(device string, port uint32, layout validate.Layout) []validate.Finding {
	layouts := make([]validate.Counter, len(d.Counters))
	for i, c := range d.Counters {
		layouts[i] = validate.Counter{ID: c.ID, Names: c.Names}
	}
	return validate.Port(device, port, layout, layouts)
}

// A Dynamic is one dynamic counter; see [rdmanl.DynamicCounter].
type Dynamic struct {
	Identity
	QPs int `json:"qps"`
	Values
}

// An Identity is what tells a dynamic counter from another with its id.
type Identity struct {
	ID     uint32        `json:"id"`
	QPType rdmanl.QPType `json:"qp_type,omitempty"`
	Thread uint32        `json:"thread,omitempty"`
	// Started and Owner are those of Thread, if owners are collected. Started is
	// in clock ticks since boot.
	Started uint64 `json:"started,omitempty"`
	Owner   Owner  `json:"owner,omitzero"`
}

// continues reports whether c can be the counter that earlier was. A thread
// id that only vanishes is no change.
func (c Identity) continues(earlier Identity) bool {
	return c.ID == earlier.ID && c.QPType == earlier.QPType &&
		sameIfKnown(c.Thread, earlier.Thread) && sameIfKnown(c.Started, earlier.Started)
}

func sameIfKnown[T ~uint32 | ~uint64](a, b T) bool { return a == b || a == 0 || b == 0 }
