package rdmanl

import (
	"cmp"
	"strconv"
)

// A Device is a registered RDMA device.
type Device struct {
	// Index names the device in requests. It survives a rename; 0 is valid.
	Index uint32
	Name  string
	// LastPort is the highest port number. Adapters count from 1.
	LastPort uint32
	Firmware string
	NodeGUID uint64
	// SubDevice marks a device that was made from another, such as an smi device.
	SubDevice bool
}

// A PortID names a port by its device's index and its own number.
type PortID struct{ Device, Port uint32 }

func (p PortID) args(more ...arg) []arg {
	return append([]arg{{attrDevIndex, p.Device}, {attrPortIndex, p.Port}}, more...)
}

// A Port is the state of a link.
type Port struct {
	State         PortState
	PhysicalState PhysicalState
	// Netdev is empty if the port has no interface in this network namespace.
	Netdev      string
	NetdevIndex uint32
}

// A PortState is a port's logical state.
type PortState uint8

// The states that callers branch on. Only an active port carries traffic.
const (
	PortDown   PortState = 1
	PortActive PortState = 4
)

func (s PortState) String() string {
	return enumName(uint8(s), "NOP", "DOWN", "INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER")
}

// A PhysicalState is the state of a port's physical layer.
type PhysicalState uint8

func (s PhysicalState) String() string {
	return enumName(uint8(s), "", "SLEEP", "POLLING", "DISABLED", "PORT_CONFIGURATION_TRAINING",
		"LINK_UP", "LINK_ERROR_RECOVERY", "PHY_TEST")
}

func enumName(value uint8, names ...string) string {
	if int(value) < len(names) && names[value] != "" {
		return names[value]
	}
	return strconv.Itoa(int(value))
}

// Devices lists the devices without a firmware command. While another device
// is being removed, the kernel may leave one out. A malformed entry gives an
// error, and the other devices with it.
func (c *Client) Devices() ([]Device, error) {
	var malformed error
	devices, err := dump(c, cmdGet, func(message []byte) ([]Device, error) {
		device, err := parseDevice(message)
		if err != nil {
			malformed = err
			return nil, nil
		}
		return []Device{device}, nil
	}, func(d Device) uint32 { return d.Index })
	return devices, describe("list devices", cmp.Or(err, malformed))
}

// Port asks the firmware for a port's state. Some Ethernet drivers, though
// not mlx5, take the RTNL lock to answer.
func (c *Client) Port(id PortID) (Port, error) {
	port, err := get(c, cmdPortGet, parsePort, id.args()...)
	return port, describe("read port state", err)
}

func parseDevice(message []byte) (Device, error) {
	var d Device
	w := walker{rest: message}
	for w.next() {
		switch w.typ {
		case attrDevIndex:
			d.Index = w.uint32()
		case attrDevName:
			d.Name = string(w.name(deviceNameSize))
		case attrPortIndex:
			d.LastPort = w.uint32()
		case attrFirmware:
			d.Firmware = string(w.name(firmwareSize))
		case attrDevType:
			d.SubDevice = w.uint8() != 0
		case attrNodeGUID:
			d.NodeGUID = w.uint64()
		}
	}
	return d, w.finish(attrDevIndex, attrDevName, attrPortIndex)
}

func parsePort(message []byte) (Port, error) {
	var p Port
	w := walker{rest: message}
	for w.next() {
		switch w.typ {
		case attrPortState:
			p.State = PortState(w.uint8())
		case attrPortPhysState:
			p.PhysicalState = PhysicalState(w.uint8())
		case attrNetdevIndex:
			p.NetdevIndex = w.uint32()
		case attrNetdevName:
			p.Netdev = string(w.name(netdevNameSize))
		}
	}
	return p, w.finish(attrPortState, attrPortPhysState)
}
