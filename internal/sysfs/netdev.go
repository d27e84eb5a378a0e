package sysfs

import (
	"slices"
	"strings"
)

func (s FS) netdev(name string) string { return string(s) + "/class/net/" + name }

// NetdevFile returns one attribute of a network interface.
func (s FS) NetdevFile(netdev, name string) *File { return &File{path: s.netdev(netdev) + "/" + name} }

// NetdevFunction returns the address of an interface's PCI function, if it has one.
func (s FS) NetdevFunction(netdev string) string { return linkName(s.netdev(netdev) + "/device") }

// Netdevs lists the interfaces that a function of a device's card has in this
// network namespace.
func (s FS) Netdevs(device, address string) []Entry {
	entries, _ := list(s.class() + "/" + device + "/device/../" + address + "/net") // it then has none
	return entries
}

// IPoIB returns the main IP-over-InfiniBand interface of a port, or "".
func (s FS) IPoIB(device string, port uint32) string {
	netdevs, _ := names(s.class() + "/" + device + "/device/net")
	for _, name := range netdevs {
		index, err := s.NetdevFile(name, "dev_port").Uint()
		if err == nil && index+1 == uint64(port) && exists(s.netdev(name)+"/create_child") {
			return name
		}
	}
	return ""
}

// A Member is one interface of a bond.
type Member struct {
	Name string
	// Address is that of its PCI function.
	Address string
	// Up says that its link is up, and Active that the bond sends on it. The
	// standby of an active-backup bond is up and not active.
	Up, Active bool
}

// Bond returns the bond that an interface is or belongs to, or "", with those of
// its members that are not another RDMA device's. Unlike rtnetlink, the files
// that it reads need no RTNL lock.
func (s FS) Bond(device, netdev string) (bond string, members []Member) {
	if bond = linkName(s.netdev(netdev) + "/master"); bond == "" || !exists(s.netdev(bond)+"/bonding") {
		if bond = netdev; !exists(s.netdev(bond) + "/bonding") {
			return "", nil
		}
	}
	entries, _ := names(s.netdev(bond)) // it has just gone
	for _, entry := range entries {
		name, isMember := strings.CutPrefix(entry, "lower_")
		if !isMember {
			continue
		}
		dir := s.netdev(name)
		if devices, _ := names(dir + "/device/infiniband"); len(devices) > 0 && !slices.Contains(devices, device) {
			continue
		}
		m := Member{Name: name, Address: s.NetdevFunction(name), Up: attribute(dir+"/operstate") == "up"}
		m.Active = m.Up && attribute(dir+"/bonding_slave/state") == "active"
		members = append(members, m)
	}
	return bond, members
}
