// Package fakekernel stands in for the kernels and adapters that the lab cannot
// boot: it answers RDMA netlink and ethtool, and lays out a sysfs to match.
package fakekernel

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/internal/devlink"
	"github.com/rdmastatd/rdmastatd/internal/ethtool"
	"github.com/rdmastatd/rdmastatd/internal/kernel"
	"github.com/rdmastatd/rdmastatd/internal/owner"
	"github.com/rdmastatd/rdmastatd/internal/release"
	"github.com/rdmastatd/rdmastatd/internal/sysfs"
)

// The names of a small mlx5 port.
var (
	Q    = []string{"rx_write_requests", "packet_seq_err", "out_of_buffer"}
	Wide = []string{"np_cnp_sent", "rx_icrc_encapsulated"}
	// Fixed is Q and then Wide.
	Fixed = slices.Concat(Q, Wide)
)

// A Kernel is a host. Change it only while no read runs, or from a hook.
type Kernel struct {
	// NoStatus refuses STAT_GET_STATUS, as kernels before 5.16 do. NoContexts
	// refuses to list contexts, as those before 5.14 do.
	NoStatus, NoContexts bool
	// Before is called with each request, and Mangle with each reply to one.
	Before func(Request)
	Mangle func(Request, []byte) []byte
	// Statistics are each interface's ethtool counters, in order.
	Statistics map[string][]Statistic
	// Megabits is the speed of every interface.
	Megabits uint32
	// Release is the kernel's version, as of Install.
	Release release.Kernel
	// Sysfs is the root of the files.
	Sysfs string

	t       testing.TB
	devices []*Device

	// mu guards the rest, and makes requests take turns.
	mu       sync.Mutex
	requests []Request
	sockets  int
	overruns int
}

// A Statistic is one ethtool counter.
type Statistic struct {
	Name  string
	Value uint64
}

// A Device is an RDMA device.
type Device struct {
	Name string
	// Driver defaults to mlx5_core, and Address to one of its own.
	Driver, Address string
	Ports           []*Port
	// Switchdev leaves out the ports' GID tables.
	Switchdev bool
	// Threads are those that hold the device.
	Threads []uint32
}

// A Port is one of a Device's.
type Port struct {
	Names, Optional, Enabled []string
	// Default holds the default counter's values.
	Default  map[string]uint64
	Counters []*Counter
	Auto     bool
	// Netdev makes it an Ethernet port.
	Netdev string
	// Fail refuses what needs the firmware. NoFiles leaves out hw_counters/, as
	// another network namespace does.
	Fail, NoFiles bool
}

// A Counter is a dynamic counter.
type Counter struct {
	ID, Thread uint32
	// QPs defaults to 1.
	QPs    int
	Names  []string
	Values map[string]uint64
	// Hidden leaves it out of dumps and gets, as a PID namespace does before
	// Linux 5.5. Skipped leaves it out of dumps, and Repeated sends it twice.
	Hidden, Skipped, Repeated bool
}

// New returns a host with these devices.
func New(t testing.TB, devices ...*Device) *Kernel {
	k := &Kernel{t: t, Sysfs: t.TempDir(), Release: release.Kernel{6, 12}, devices: devices, Statistics: map[string][]Statistic{}}
	for i, d := range devices {
		if d.Driver == "" {
			d.Driver = "mlx5_core"
		}
		if d.Address == "" {
			d.Address = fmt.Sprintf("0000:%02x:00.0", i+1)
		}
		dir := "devices/" + d.Address + "/infiniband/" + d.Name
		k.Link("devices/"+d.Address+"/driver", "drivers/"+d.Driver)
		k.Link(dir+"/device", "devices/"+d.Address)
		k.Link("class/infiniband/"+d.Name, dir)
	}
	k.WritePorts()
	return k
}

// Install makes this the kernel of each Host that is made until the test ends.
func (k *Kernel) Install() {
	running := kernel.Open
	k.t.Cleanup(func() { kernel.Open = running })
	kernel.Open = func() kernel.Interfaces {
		return kernel.Interfaces{
			Sysfs: sysfs.FS(k.Sysfs), Proc: owner.Host, Dial: k.Dial, Ethtool: func() ethtool.Ioctl { return k.Ethtool },
			NetnsMode: func() (string, error) { return "shared", nil },
			Devlink:   func(address string) kernel.Devlink { return health{k, address} }, Release: k.Release,
		}
	}
}

type health struct {
	k       *Kernel
	address string
}

func (health) Close() {}

func (h health) Reporters(...string) ([]devlink.Reporter, error) {
	h.k.note(Request{Op: Health, Address: h.address})
	return []devlink.Reporter{{Name: "fw_fatal", Healthy: true}}, nil
}

// WritePorts brings the ports' files up to date.
func (k *Kernel) WritePorts() {
	for _, d := range k.devices {
		for i, p := range d.Ports {
			dir := fmt.Sprintf("class/infiniband/%s/ports/%d/", d.Name, i+1)
			k.Write(dir+"rate", "100 Gb/sec (4X EDR)")
			k.Write(dir+"link_layer", "InfiniBand")
			if !p.NoFiles {
				k.must(os.MkdirAll(filepath.Join(k.Sysfs, dir, "counters"), 0o755))
			}
			if !d.Switchdev {
				k.Write(dir+"gids/0", "")
			}
			if p.Netdev != "" || d.Switchdev {
				k.Write(dir+"link_layer", "Ethernet")
				k.Write(dir+"gid_attrs/ndevs/0", p.Netdev)
			}
			for _, name := range p.Names {
				if !p.NoFiles {
					k.Write(dir+"hw_counters/lifespan", "10")
					k.Write(dir+"hw_counters/"+name, strconv.FormatUint(p.sum(name), 10))
				}
			}
		}
	}
}

// Write writes a file below Sysfs.
func (k *Kernel) Write(path, text string) {
	k.must(os.WriteFile(k.prepare(path), []byte(text+"\n"), 0o644))
}

// Link makes a link from one path below Sysfs to another.
func (k *Kernel) Link(path, target string) {
	k.must(os.Symlink(filepath.Join(k.Sysfs, target), k.prepare(path)))
}

func (k *Kernel) prepare(path string) string {
	path = filepath.Join(k.Sysfs, path)
	k.must(os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

func (k *Kernel) must(err error) {
	if err != nil {
		k.t.Fatal(err)
	}
}

func (p *Port) sum(name string) uint64 {
	sum := p.Default[name]
	for _, c := range p.Counters {
		sum += c.Values[name]
	}
	return sum
}

// Requests returns the requests since the last call.
func (k *Kernel) Requests() []Request {
	k.mu.Lock()
	defer k.mu.Unlock()
	requests := k.requests
	k.requests = nil
	return requests
}

// Sockets returns the number that are open.
func (k *Kernel) Sockets() int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.sockets
}

// Overruns returns the number of port reads that met a short counter.
func (k *Kernel) Overruns() int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.overruns
}

// Ethtool answers the ioctl.
func (k *Kernel) Ethtool(netdev string, request []uint32) ([]byte, error) {
	switch request[0] {
	case unix.ETHTOOL_GMSGLVL:
		return nil, nil
	case unix.ETHTOOL_GSET:
		k.note(Request{Op: Speed, Netdev: netdev})
		request[3], request[7] = k.Megabits&0xffff, k.Megabits>>16
		return binary.Append(nil, binary.NativeEndian, request)
	case unix.ETHTOOL_GSTATS:
		k.note(Request{Op: Ethtool, Netdev: netdev})
	default:
		k.note(Request{Op: EthtoolNames, Netdev: netdev})
	}
	statistics, ok := k.Statistics[netdev]
	if !ok {
		return nil, unix.EOPNOTSUPP
	}
	request[len(request)-1] = uint32(len(statistics))
	reply, err := binary.Append(nil, binary.NativeEndian, request)
	for _, s := range statistics {
		if request[0] == unix.ETHTOOL_GSTATS {
			reply = binary.NativeEndian.AppendUint64(reply, s.Value)
		} else {
			reply = append(reply, (s.Name + string(make([]byte, 32)))[:32]...)
		}
	}
	return reply, err
}

func (k *Kernel) note(r Request) {
	if k.Before != nil {
		k.Before(r)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.requests = append(k.requests, r)
}
