// Package kernel gathers the interfaces through which a host is read.
package kernel

import (
	"github.com/rdmastatd/rdmastatd/internal/devlink"
	"github.com/rdmastatd/rdmastatd/internal/ethtool"
	"github.com/rdmastatd/rdmastatd/internal/owner"
	"github.com/rdmastatd/rdmastatd/internal/release"
	"github.com/rdmastatd/rdmastatd/internal/sysfs"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// Interfaces are the ways into one kernel.
type Interfaces struct {
	Sysfs     sysfs.FS
	Proc      owner.Proc
	Dial      func() (rdmanl.Conn, error)
	NetnsMode func() (string, error)
	Ethtool   func() ethtool.Ioctl
	// Devlink returns a client for a PCI address.
	Devlink func(address string) Devlink
	Release release.Kernel
}

// A Devlink reads one function's health; see [devlink.Client].
type Devlink interface {
	Reporters(names ...string) ([]devlink.Reporter, error)
	Close()
}

// Open returns the running kernel's interfaces. A test may replace it.
var Open = func() Interfaces {
	return Interfaces{
		Sysfs: sysfs.Host, Proc: owner.Host, Dial: rdmanl.DialKernel, NetnsMode: rdmanl.NetnsMode, Ethtool: ethtool.Kernel,
		Devlink: func(address string) Devlink { return devlink.New(address) }, Release: release.Running(),
	}
}
